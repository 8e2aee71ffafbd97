import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell import KBError
from kbshell import model as m
from kbshell.learners.methods import METHODS
from tests.learners.tables import table, tables

VERSION_SPACES = ("specific-to-general", "general-to-specific", "candidate-elimination")
WITH_FALLBACK = [method for method in METHODS if method not in VERSION_SPACES]


def reloaded(frame, method, **options):
    return kbshell.parse(kbshell.learn(frame, "y", method, **options).text)


@pytest.mark.parametrize("method", WITH_FALLBACK)
def test_a_value_never_seen_is_a_problem_and_leaves_only_a_prior(method):
    kb = reloaded(table("colour,y" + " red,A" * 6 + " blue,B" * 5), method)
    row = kb.run_table(pd.DataFrame({"colour": ["green"]})).iloc[0]
    assert row["y"] == "A" if method == "bayes" else pd.isna(row["y"])
    assert "'green' is not one of red, blue" in row["problems"]


@pytest.mark.parametrize("method", ["auto", "id3", "ila"])
def test_a_missing_answer_is_passed_over_only_where_the_examples_had_gaps(method):
    rows = "colour,y" + " red,A" * 6 + " blue,B" * 5
    assert reloaded(table(rows), method).run({}).missing == ("colour",)
    assert reloaded(table(rows + " ?,B" * 3), method).run({})["y"] == "B"


@pytest.mark.parametrize("method", METHODS)
def test_classes_0_and_1_are_spelt_as_in_the_table(method):
    frame = pd.DataFrame({"a": list("pq") * 6, "y": [0, 1] * 6})
    assert reloaded(frame, method).run_table(frame)["y"].tolist() == ["0", "1"] * 6


@pytest.mark.parametrize("method", WITH_FALLBACK)
def test_awkward_values_reload_and_predict_the_same(method):
    values = ["O'Neil", 'a "b"', "if", "yes", "y", "back\\slash\nand line"]
    frame = pd.DataFrame({"the `rule`": values * 8, "y": ["then", "no", "then", "no", "y", "y"] * 8})
    frame = frame[frame["y"] != "no"] if method == "scorecard" else frame
    assert reloaded(frame, method).run_table(frame)["y"].tolist() == frame["y"].tolist()


@pytest.mark.parametrize("method", ["auto", "id3", "quinlan", "ila", "classifier-system", "bayes"])
def test_no_number_falls_between_bins(method):
    kb = reloaded(table("x,y 1,A 2,B 3,C"), method)
    assert [kb.run({"x": x})["y"] for x in (0, 2, 99)] == ["A", "B", "C"]


def test_the_first_example_may_be_negative():
    steps = []
    kbshell.learn(table("size,colour,y big,red,no small,red,yes"), "y", "candidate-elimination", trace=steps.append)
    assert "S: (small, red)\n  G: (small, any)" in "\n".join(steps)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_ends_on_a_clash_and_reports_it(method):
    kb = kbshell.learn(table("a,y p,yes q,no p,no q,no"), "y", method)
    assert "Rows 0 and 2 clash: they are alike but for y, which is yes and no." in kb.notes
    assert not kb.run({"a": "p"}).conflicts


@pytest.mark.parametrize("method", WITH_FALLBACK)
def test_a_table_of_one_class_gives_that_class(method):
    assert reloaded(table("a,y p,A q,A"), method).run({"a": "p"})["y"] == "A"


def test_clashes_are_found_in_wide_tables_and_cut_short():
    rows = np.random.default_rng(0).integers(5, size=(6, 80))
    frame = pd.DataFrame(np.vstack((rows, rows))).assign(y=["A"] * 6 + ["B"] * 5 + ["A"])
    notes = kbshell.learn(frame, "y", "id3").notes
    assert notes[0].startswith("Rows 0 and 6 clash")
    assert notes[3:] == ("Another 4 rows clash, in 2 sets.",)


@settings(max_examples=60)
@given(tables(), st.sampled_from(["id3", "quinlan", "ila", "bayes", "auto"]), st.booleans())
def test_the_engine_confirms_each_record_from_the_text(frame, method, prune):
    learned = kbshell.learn(frame, "class", method, prune=prune and method in ("id3", "quinlan"))
    kb = kbshell.parse(learned.text)
    assert kb.model == learned.model
    cases = frame[list(kb.inputs)]
    verdicts = kb.run_table(cases)
    assert not any(verdicts["problems"])

    # With each rule concluding its own name, the engine tells which one decided a row.
    named = [replace(rule, conclusions=(m.Assign("class", m.Constant(rule.name)),)) for rule in kb.model.rules]
    names = m.Attribute("class", m.Kind.CHOICE, (*"ABC", *kb.model.rule))
    probe = replace(kb.model, attributes=(*kb.model.attributes[:-1], names), rules=tuple(named))
    deciders = kbshell.KnowledgeBase(probe).run_table(cases)["class"]
    for statement in (*kb.model.rules, *kb.model.hypotheses):
        decided = deciders == (statement.name if isinstance(statement, m.Rule) else statement.value)
        right = decided & (verdicts["class"] == frame["class"])
        assert replace(statement.learned, skips=()) == m.Learned(method, right.sum(), decided.sum())


def test_a_longer_record_gives_more_certainty():
    kb = reloaded(table("a,y p,A" + " q,B" * 7 + " q,A"), "id3")
    assert [kb.run({"a": a}).certainty("y") for a in "pq"] == [0.67, 0.8]


def test_a_boolean_target_stays_boolean():
    frame = pd.DataFrame({"a": list("pqpq"), "y": [True, False] * 2})
    for method in ("id3", "bayes", "candidate-elimination"):
        assert reloaded(frame, method).run({"a": "q"})["y"] is False


def test_the_text_does_not_depend_on_the_hash_seed():
    script = "import kbshell\nfor m in ('id3', 'bayes'): print(kbshell.learn('credit', 'Риск', m).text)"
    environments = (os.environ | {"PYTHONHASHSEED": seed, "PYTHONUTF8": "1"} for seed in "12")
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=env) for env in environments)
    assert first == second != b""


def test_the_frame_is_unchanged_and_the_result_can_be_pickled():
    frame = table("a,y p,A Q,B q,B")
    kb = pickle.loads(pickle.dumps(kbshell.learn(frame, "y", "id3", case="merge", folds=3)))
    assert frame.equals(table("a,y p,A Q,B q,B"))
    assert (kb.run({"a": "p"})["y"], kb.validation.rows, len(kb.notes)) == ("A", 3, 1)


def test_cross_validation_scores_rows_that_were_held_out():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.random(300), "y": random.choice(["A", "A", "B"], 300)})
    kb = kbshell.learn(frame, "y", "id3", folds=5)
    assert kbshell.score(kb, frame)["y"].accuracy == 1
    assert kb.validation.baseline == (frame["y"] == "A").mean()
    assert 0.4 < kb.validation.accuracy < kb.validation.baseline


def test_cross_validation_stops_when_its_time_is_spent_and_says_so():
    validation = kbshell.learn("weather", "play", "id3", folds=7, validation_seconds=-1).validation
    assert (validation.run, validation.rows) == (1, 2)
    assert "1 of 7 folds" in str(validation)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "id4"}, "did you mean 'id3'"),
        ({"method": "ila", "prune": True}, "prune is for id3 and quinlan"),
        ({"method": "ila", "penalty": -1}, "above 0"),
        ({"method": "candidate-elimination", "positive": "maybe"}, "not one of no, yes"),
        ({"method": "candidate-elimination", "balance": True}, "balance is for auto, scorecard"),
        ({"method": "id3", "max_conditions": 3}, "max_conditions is for auto and scorecard"),
        ({"max_conditions": 0}, "1 or more"),
        ({"costs": {"maybe": 2}}, "not one of no, yes"),
        ({"costs": {"yes": -2}}, "above 0"),
        ({"costs": [2]}, "costs go by class"),
        ({"weight": "outlook"}, "A2: outlook holds the weights"),
        ({"weight": "play"}, "both the target and the weight"),
        ({"revise": True}, "needs a base"),
        ({"into": "order"}, "a base with lists"),
        ({"folds": 1}, "2 folds or more"),
        ({"seed": -1}, "the seed must be"),
        ({"seed": None}, "the seed must be"),
        ({"seed": 0.5}, "the seed must be"),
        ({"folds": None}, "2 folds or more"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(KBError, match=message):
        kbshell.learn("weather", "play", **options)


def test_totals_are_not_learned_from_and_dots_beside_semicolons_are_queried(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("sold;good\n1;no\n2;no\n70;yes\n80;yes\n153;Total\n")
    assert "Left out the totals under the table, in row 6." in kbshell.learn(path, "good", method="id3").notes
    path.write_text("sold;good\n800;no\n1.250;yes\n")
    with pytest.raises(kbshell.KBError, match=r"A3: sold: '1.250' could be 1.25 or 1250"):
        kbshell.learn(path, "good", method="id3")
