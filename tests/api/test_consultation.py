import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbshell
from kbshell import Answer, KBError, KnowledgeBase
from kbshell.api.bundled import locate
from kbshell.authoring.testing import run_tests
from tests.random_bases import random_case, random_model

FLAT = {"signs": "clicking", "engine": "silent", "volts": 9}


@pytest.fixture
def car(tmp_path):
    path = tmp_path / "car.kb"
    path.write_bytes(locate("car").read_bytes())
    return path


def test_a_wrong_answer_changes_nothing():
    consultation = kbshell.load("car").consult()
    question = consultation.next_question()
    assert question.choices == {"smoke": "smoke", "clicking": "clicking", "leak": "leak"}
    with pytest.raises(KBError, match="not one of"):
        consultation.answer(question.attribute, "fog")
    assert (consultation.answers, consultation.next_question()) == ({}, question)


def test_undo_takes_back_changes_as_well_as_answers():
    consultation = kbshell.load("car").consult(FLAT)
    consultation.answer("Engine", "starts")
    assert (consultation.result["fault"], list(consultation.answers)) == ("none", list(FLAT))
    assert (consultation.undo(), consultation.result["fault"]) == ("engine", "battery")
    assert (consultation.undo(), consultation.next_question().attribute) == ("volts", "volts")
    consultation.restart()
    assert (consultation.undo(), consultation.answers) == (None, {})


def test_what_if_and_finish_leave_the_answers_alone():
    consultation = kbshell.load("car").consult({"signs": (), "engine": "silent"})
    assert consultation.what_if({"ENGINE": "starts"})["fault"] == "none"
    consultation.finish()
    assert (consultation.next_question(), consultation.is_settled) == (None, False)
    assert consultation.result.missing == ("lights_dim", "volts")


def test_why_leads_to_the_goal_and_facts_say_where_each_came_from():
    consultation = kbshell.load("car").consult({"signs": (), "engine": "silent"})
    assert consultation.why().rules == ("weak", "flat_battery")
    consultation.answer("volts", None)
    consultation.answer("lights_dim", "yes")
    assert [(fact.attribute, fact.status) for fact in consultation.facts()][1:5] == [
        ("engine", "answer"),
        ("volts", "nothing"),
        ("lights_dim", "answer"),
        ("weak_supply", "rules"),
    ]


def test_saved_answers_come_back_as_they_were(tmp_path):
    kb = kbshell.load("loan")
    answers = {"income": Answer(0.1 + 0.2, 0.7), "born": date(2000, 2, 29), "guaranteed": None, "has_partner": False}
    kb.consult(answers).save(tmp_path / "saved")
    resumed = kb.consult({"today": "2020-01-01"})
    assert resumed.resume(tmp_path / "saved") == ()
    assert list(resumed.answers.items()) == list(answers.items())


def test_the_first_version_of_the_format_is_read_and_a_later_one_is_refused(tmp_path):
    answers = [{"attribute": "signs", "value": ["leak"], "certainty": 0.5}, {"attribute": "gone", "value": 1}]
    saved, consultation = tmp_path / "saved.json", kbshell.load("car").consult()
    saved.write_text(json.dumps({"format": "kbshell consultation", "version": 1, "answers": answers}))
    assert "gone" in consultation.resume(saved)[0]
    assert consultation.answers == {"signs": Answer(frozenset(["leak"]), 0.5)}
    saved.write_text(json.dumps({"format": "kbshell consultation", "version": 2}))
    with pytest.raises(KBError, match="later version"):
        consultation.resume(saved)


@pytest.mark.parametrize(
    "text", ["", "[1]", "notes", '{"format": "kbshell consultation", "version": 1, "answers": [1]}']
)
def test_another_file_is_neither_resumed_nor_replaced(tmp_path, text):
    other, consultation = tmp_path / "other", kbshell.load("car").consult(FLAT)
    other.write_text(text)
    for action in (consultation.resume, consultation.save):
        with pytest.raises(KBError, match="not a saved consultation"):
            action(other)
    assert (other.read_text(), list(consultation.answers)) == (text, list(FLAT))


def test_reloading_keeps_the_answers_that_still_fit_and_survives_a_mistake(car):
    consultation, text = kbshell.load(car).consult(FLAT), car.read_text()
    car.write_text(text + "rule broken\n")
    with pytest.raises(KBError):
        consultation.reload()
    assert consultation.result["fault"] == "battery"
    car.write_text(text[: text.index('test "')].replace("0..16", "10..16"))
    (note,) = consultation.reload()
    assert "volts" in note
    assert (list(consultation.answers), consultation.next_question().attribute) == (["signs", "engine"], "volts")


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_keeping_adds_a_test_that_fails_only_where_the_expert_disagrees(car, encoding, line_end):
    old = car.read_text().rstrip().replace("\n", line_end).encode(encoding)
    car.write_bytes(old)
    consultation = kbshell.load(car).consult(FLAT)
    consultation.keep()
    consultation.keep(corrections={"fault": "starter"})
    assert car.read_bytes().startswith(old)
    agreed, corrected = run_tests(kbshell.load(car))[-2:]
    assert (agreed.test.name, agreed.failures) == ("consultation 1", ())
    assert ["fault = starter" in failure.message for failure in corrected.failures] == [True]


def test_a_test_is_kept_neither_in_a_bundled_base_nor_in_a_file_that_it_would_break(car):
    with pytest.raises(KBError, match="ships with kbshell"):
        kbshell.load("car").consult(FLAT).keep()
    consultation = kbshell.load(car).consult(FLAT)
    car.write_text("attribute other: boolean\n")
    with pytest.raises(KBError, match="reload first"):
        consultation.keep()
    assert car.read_text() == "attribute other: boolean\n"


@given(st.randoms(use_true_random=True))
def test_any_consultation_passes_its_own_test(rng):
    kb = KnowledgeBase(random_model(rng))
    case = {name: Answer(*answer) for name, answer in random_case(kb.model, rng, doubted=0.3).items()}
    (outcome,) = run_tests(kbshell.parse(kb.text + kb.consult(case).as_test()))
    assert outcome.failures == ()
