import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbshell
from kbshell import KBError
from kbshell.authoring.testing import run_tests
from tests.ui.web.bases import PRESCRIPTION

ORDER = kbshell.load("order")
A = {"sku": "A", "quantity": 1, "price": 5.0, "extras": [{"price": 1.0}, {"price": 2.0}]}
B = {"sku": "B", "quantity": 2, "price": 7.0, "extras": []}


def test_it_asks_how_many_and_then_only_what_matters_of_each():
    consultation, asked = kbshell.parse(PRESCRIPTION).consult(), []
    for answer in (2, "aspirin", "paracetamol", 500):
        question = consultation.next_question()
        asked.append(str(question))
        consultation.answer(question.attribute, answer)
    assert asked[1:] == ["Which is drug 1?", "Which is drug 2?", "What is the daily dose of paracetamol?"]
    assert consultation.next_question() is None
    assert consultation.question("drugs[1].name").text == "Which is drug 1?"
    assert [thing.title for thing in consultation.things("drugs")] == ["Drug 1 (aspirin)", "Drug 2 (paracetamol)"]


def test_a_question_that_does_not_name_its_things_is_put_after_them():
    question = ORDER.consult({"lines": [B, A]}).question("lines[2].extras[1].price")
    assert str(question) == "Line 2 · Extra 1: What does extra 1 cost?"
    bare = kbshell.parse("list pets of pet\nattribute pet.age: integer\ngoal pet.age").consult({"pets": 1})
    assert (str(bare.question("pets")), str(bare.next_question())) == ("number of pets?", "Pet 1: age?")


@given(st.lists(st.sampled_from([A, B, {}, {"sku": "C"}]), min_size=1, max_size=4), st.data())
def test_removing_a_thing_is_as_if_it_had_never_been_given(lines, data):
    gone = data.draw(st.integers(1, len(lines)))
    consultation = ORDER.consult({"lines": lines})
    before = consultation.answers
    consultation.remove(f"lines[{gone}]")
    assert consultation.answers == ORDER.consult({"lines": lines[: gone - 1] + lines[gone:]}).answers
    consultation.undo()
    assert consultation.answers == before


def test_a_thing_that_is_added_where_one_was_removed_starts_blank():
    consultation = ORDER.consult({"customer.tier": "gold", "lines": [B, A]})
    consultation.remove("lines[2].extras[1]")
    assert consultation.add("lines[2].extras").path == "lines[2].extras[2]"
    assert consultation.answers["lines[2].extras[1].price"] == 2
    assert consultation.next_question().attribute == "lines[2].extras[2].price"


@pytest.mark.parametrize("path", ["lines", "lines[0]", "lines[2]", "customer.tier[1]", "notices[1]", "line[1]"])
def test_what_is_no_thing_cannot_be_removed(path):
    with pytest.raises(KBError):
        ORDER.consult({"lines": [A]}).remove(path)


def test_things_and_rows_are_saved_and_kept(tmp_path):
    text = (
        ORDER.text
        + "relation banned(sku)\nattribute stop: boolean\ngoal stop\nrule ban then stop = any(banned(line.sku))\n"
    )
    consultation = kbshell.parse(text).consult({"lines": [A, B | {"price": None}], "banned": ["B"]})
    consultation.save(tmp_path / "saved.json")
    resumed = consultation.kb.consult()
    assert resumed.resume(tmp_path / "saved.json") == () and resumed.answers == consultation.answers
    kept = resumed.as_test()
    assert "expect stop" in kept and "notices[1].code" not in kept
    assert [outcome.failures for outcome in run_tests(kbshell.parse(text + kept))][-1] == ()


def test_a_fault_in_one_thing_is_kept_under_its_rule():
    text = "list pets of pet\nattribute pet.age: integer\nattribute pet.x: number\ngoal pet.x\n"
    text += "rule r then pet.x = 1 / pet.age\n"
    kept = kbshell.parse(text).consult({"pets": [{"age": 0}, {"age": 0}]}).as_test()
    assert kept.count("problem in r") == 1 and run_tests(kbshell.parse(text + kept))[0].failures == ()


def test_a_removal_outlasts_a_reload(tmp_path):
    (tmp_path / "order.kb").write_text(ORDER.text, "utf-8")
    consultation = kbshell.load(tmp_path / "order.kb").consult({"lines[1].sku": "A", "lines[2].price": 5})
    consultation.remove("lines[1]")
    assert consultation.reload() == () and consultation.answers == {"lines": 1, "lines[1].price": 5}


def test_the_reason_for_a_lookup_over_a_list_is_the_fact_that_it_found():
    reasons = kbshell.parse(PRESCRIPTION).consult({"drugs": [{"name": "warfarin"}, {"name": "aspirin"}]}).reasons()
    assert "“warfarin”, “aspirin”, severity 3" in str(reasons) and "[s]" not in str(reasons)


def test_a_consultation_that_was_saved_before_lists_still_opens(tmp_path):
    entries = [{"attribute": "signs", "value": ["leak"]}, {"attribute": "volts", "value": 9, "certainty": 0.5}]
    (tmp_path / "old.json").write_text(json.dumps({"format": "kbshell consultation", "version": 1, "answers": entries}))
    consultation = kbshell.load("car").consult()
    consultation.resume(tmp_path / "old.json")
    assert consultation.answers == {"signs": {"leak"}, "volts": kbshell.Answer(9, 0.5)}
