"""Rare classes, costs, weights and budgets."""

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell import model as m
from tests.learners.tables import rules_of, table

MIXED = "colour,y" + " red,bad" * 30 + " red,good" * 70 + " blue,good" * 295 + " blue,bad" * 5
WEIGHING = ["auto", "scorecard", "id3", "quinlan", "bayes", "classifier-system", "neural"]


def noise(rows, columns=4, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((rows, columns)).round(3)).add_prefix("x")


def conditions(kb):
    nodes = [node for rule in kb.model.rules if rule.condition for node in m.walk(rule.condition)]
    return sum(isinstance(node, m.Compare) for node in nodes)


@pytest.mark.parametrize("rows", [4000, 30_000])
def test_a_sign_of_a_rare_risk_gets_a_rule(rows):
    random = np.random.default_rng(1)
    sign = random.random(rows) < 0.01
    frame = noise(rows).assign(sign=sign, ill=random.random(rows) < np.where(sign, 0.4, 0.001))
    kb = kbshell.learn(frame, "ill")
    assert rules_of(kb) == {"sign": (True, sign.sum())}
    assert kb.run(frame.iloc[sign.argmax(), :-1].to_dict()).certainty("ill") == pytest.approx(0.4, abs=0.12)
    assert "classes balanced" in kb.notes[-1]


@pytest.mark.parametrize("method", ["auto", "scorecard"])
def test_rare_noise_gets_no_rule_and_the_command_says_so(method, kbshell_cli):
    noise(600).assign(y=np.random.default_rng(2).random(600) < 0.1).to_csv("noise.csv", index=False)
    outcome = kbshell_cli("learn", "noise.csv", "-t", "y", "-m", method, "--folds", "0")
    assert (outcome.exit_code, outcome.stdout.count("rule y_")) == (1, 1)


@pytest.mark.parametrize("method", WEIGHING)
@pytest.mark.parametrize("stakes", [{"balance": True}, {"costs": {"Bad": 5}}, {"weight": "w"}])
def test_a_costly_class_is_concluded_where_it_is_a_minority(method, stakes):
    frame = table(MIXED)
    if "weight" in stakes:
        frame["w"] = np.where(frame["y"] == "bad", 5.5, 1)
    kb = kbshell.learn(frame, "y", method, **stakes)
    assert [kb.run({"colour": colour})["y"] for colour in ("red", "blue")] == ["bad", "good"]
    assert kb.inputs == ("colour",)


@pytest.mark.parametrize("method", ["auto", "scorecard", "id3"])
def test_costs_leave_the_certainty_honest(method):
    kb = kbshell.learn(table(MIXED), "y", method, costs={"bad": 5})
    assert kb.run({"colour": "red"}).certainty("y") == 0.3


def test_weights_of_many_sizes_outvote_the_number_of_rows():
    frame = noise(800).assign(w=np.random.default_rng(3).uniform(1, 2, 800))
    heavy = np.arange(800) < 200
    frame["y"] = np.where(heavy, frame["x0"], frame["x1"]) > 0.5
    frame.loc[heavy, "w"] *= 100
    assert kbshell.score(kbshell.learn(frame, "y", weight="w"), frame[heavy])["y"].accuracy > 0.97


@pytest.mark.parametrize("budget", [1, 2, 5])
def test_the_budget_is_kept_and_spent_on_what_matters_most(budget):
    frame = noise(600, 6)
    frame["y"] = (
        (frame["x0"] > 0.6) | (frame[["x1", "x2"]].min(axis=1) > 0.6) | (frame[["x3", "x4", "x5"]].max(axis=1) < 0.5)
    )
    kb = kbshell.learn(frame, "y", max_conditions=budget)
    assert 0 < conditions(kb) <= budget
    assert "x0" in "".join(rules_of(kb))


@pytest.mark.parametrize("symbols", [False, True])
def test_copies_stay_in_one_fold(symbols):
    frame = noise(380, 6).assign(y=["rare"] * 20 + ["usual"] * 360)
    if symbols:
        frame = frame.map(lambda cell: "abcd"[int(cell * 3.99)] if isinstance(cell, float) else cell)
    frame = pd.concat([frame, *[frame[:20]] * 17], ignore_index=True)
    validation = kbshell.learn(frame, "y", "id3", folds=10).validation
    assert validation.accuracy < 0.6
    assert "copied rows" in str(validation)
    assert rules_of(kbshell.learn(frame, "y")) == {}


def test_rows_that_are_alike_by_nature_are_no_copies():
    frame = (noise(2000, 3) * 4).astype(int).astype(str).assign(y=lambda rows: rows["x0"] == rows["x1"])
    validation = kbshell.learn(frame, "y", "id3", folds=5).validation
    assert (validation.copies, validation.accuracy > 0.99) == (0, True)
