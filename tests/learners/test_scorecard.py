import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell import model as m
from kbshell.language.writer import write_condition
from tests.learners.tables import tables


def patients(rows=6000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.random(rows) < 0.4 for name in ("smokes", "fever", "active", "tall")})
    frame["age"] = random.integers(20, 90, rows)
    points = 3 * (frame["age"] > 60) + 2 * frame["smokes"] + frame["fever"] + ~frame["active"]
    return frame.assign(ill=random.random(rows) < 1 / (1 + np.exp(4.5 - points)))


def bills(rows=1000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(18, 65, rows), "bmi": random.normal(30, 6, rows).round(1)})
    frame["smoker"] = random.choice(["yes", "no"], rows)
    heavy = (frame["smoker"] == "yes") & (frame["bmi"] > 32.5)
    return frame.assign(bill=250 * frame["age"] + 20_000 * heavy + random.normal(0, 300, rows))


def items(kb):
    return {
        write_condition(rule.condition): rule.conclusions[0].expression.value
        for rule in kb.model.rules
        if isinstance(rule.conclusions[0], m.Add)
    }


@pytest.fixture(scope="module")
def card():
    return kbshell.parse(kbshell.learn(patients(), "ill", "scorecard", max_conditions=4).text)


def test_the_points_that_made_the_rows_come_back(card):
    assert items(card) == {"smokes": 2, "fever": 1, "not active": 1, "age > 60": 3}


def test_the_probabilities_are_true_of_new_rows(card):
    bins = kbshell.score(card, patients(20_000, seed=1))["ill"].calibration
    assert len(bins) > 4
    assert [it.predicted for it in bins] == pytest.approx([it.observed for it in bins], abs=0.03)


@pytest.mark.parametrize(("age", "smokes", "verdict"), [(30, False, False), (70, True, True)])
def test_a_consultation_stops_once_the_remaining_points_cannot_matter(card, age, smokes, verdict):
    consultation = card.consult({"age": age})
    asked = []
    while question := consultation.next_question():
        asked.append(question.attribute)
        consultation.answer(question.attribute, smokes != (question.attribute == "active"))
    assert len(asked) < 3
    assert (consultation.result["ill"], consultation.result["ill_points"]) == (verdict, None)


def test_it_is_checked_laid_out_and_proved_like_any_base(card, kbshell_cli, tmp_path):
    (path := tmp_path / "card.kb").write_text(card.text)
    outcomes = [kbshell_cli(*command, str(path)) for command in (["check"], ["fmt", "--check"], ["verify"])]
    assert [(outcome.exit_code, "warning" in outcome.output) for outcome in outcomes] == [(0, False)] * 3


def test_learning_again_replaces_the_whole_card_and_keeps_what_was_written():
    written = (
        "attribute age: integer\nattribute ill: boolean\n\n# Ours.\nrule young\n    if age < 25\n    then not ill\n"
    )
    first = kbshell.learn(patients(), "ill", "scorecard", into=kbshell.parse(written))
    assert first.text.startswith(written)
    assert kbshell.learn(patients(), "ill", "scorecard", into=first).text == first.text
    assert "ill_p" not in kbshell.learn(patients(300), "ill", "bayes", into=first).text
    with pytest.raises(kbshell.KBError, match="written rules use ill_points"):
        kbshell.learn(patients(), "ill", into=kbshell.parse(first.text + "rule mine\n    then ill_points += 1\n"))


def test_a_name_that_is_taken_is_refused():
    with pytest.raises(kbshell.KBError, match="ill_points, which is taken"):
        kbshell.learn(patients().rename(columns={"tall": "ill_points"}), "ill", "scorecard")


def test_an_amount_becomes_a_short_sum():
    kb = kbshell.learn(bills(), "bill", folds=3)
    assert kb.validation.errors.r2 > 0.99
    assert kb.run({"age": 50, "bmi": 33, "smoker": "yes"})["bill"] == pytest.approx(32_500, abs=100)
    assert len(kb.model.rules) == 3


def test_ten_rows_are_enough_for_a_straight_line():
    frame = pd.DataFrame({"area": [30, 45, 50, 62, 70, 85, 90, 104, 120, 130]})
    kb = kbshell.learn(frame.assign(rent=[61, 88, 103, 120, 141, 172, 178, 210, 239, 262]), "rent")
    assert (len(kb.learned), kb.run({"area": 200})["rent"]) == (2, pytest.approx(400, abs=10))


def test_columns_of_noise_get_no_points():
    frame = patients().join(pd.DataFrame(np.random.default_rng(0).random((6000, 8))).add_prefix("x"))
    assert set(items(kbshell.learn(frame, "ill", "scorecard"))) == {"smokes", "fever", "not active", "age > 60"}


def test_an_amount_keeps_to_its_declared_type_and_range():
    base = kbshell.parse("attribute bill: integer 0..40000")
    kb = kbshell.learn(bills().round({"bill": 0}), "bill", into=base)
    assert [kb.run({"age": age, "bmi": 20, "smoker": "no"})["bill"] for age in (-50, 500)] == [0, 40_000]


def test_few_numbers_are_classes_and_other_methods_refuse_amounts():
    frame = bills().assign(bill=lambda rows: rows["age"] // 10)
    assert kbshell.learn(frame, "bill", "scorecard", numbers="bill").model.attribute["bill"].kind is m.Kind.NUMBER
    with pytest.raises(kbshell.KBError, match="two classes apart, and bill has 6"):
        kbshell.learn(frame, "bill", "scorecard")
    with pytest.raises(kbshell.KBError, match="only auto and scorecard"):
        kbshell.learn(bills(), "bill", "id3")


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(tables(most_rows=40), st.booleans())
def test_any_table_gives_a_sum_that_the_engine_runs_as_recorded(frame, is_amount):
    frame["class"] = frame["class"].map({"A": 0, "B": 1, "C": 7.5 if is_amount else 1})
    learned = kbshell.learn(frame, "class", "scorecard", numbers=["class"] * is_amount, folds=2)
    kb = kbshell.parse(learned.text)
    scores = kbshell.score(kb, frame)
    assert (kb.model, scores.problems, scores["class"].undecided) == (learned.model, (), 0)
    if not is_amount:
        assert {it.rule: it.rows for it in scores["class"].rules} == {
            it.name: it.learned.decided for it in learned.learned
        }
