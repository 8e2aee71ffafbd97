from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell.language.writer import write_condition
from kbshell.sheets.answer_log import append_to_log
from tests.learners.tables import table


def triples(kb, value):
    (hypothesis,) = (hypothesis for hypothesis in kb.model.hypotheses if hypothesis.value == value)
    return hypothesis.prior, {write_condition(triple.evidence): (triple.py, triple.pn) for triple in hypothesis.triples}


def test_priors_and_triples_are_smoothed_shares():
    kb = kbshell.learn(table("cough,y no,cold yes,flu yes,flu yes,flu no,flu ,flu"), "y", "bayes")
    assert triples(kb, "flu") == (0.75, {"cough = yes": (0.6667, 0.3333)})
    assert kb.run({"cough": "yes"}).probabilities("y")["flu"] == pytest.approx(6 / 7, abs=1e-4)


def test_numbers_become_bands():
    frame = pd.DataFrame({"x": np.arange(90) / 10, "y": ["low"] * 30 + ["middle"] * 30 + ["high"] * 30})
    kb = kbshell.learn(frame, "y", "bayes")
    assert list(triples(kb, "low")[1]) == ["x <= 2.95", "x > 2.95 and x <= 5.95", "x > 5.95"]
    assert kbshell.score(kb, frame)["y"].accuracy == 1


def test_the_fallback_speaks_only_without_evidence():
    kb = kbshell.learn(table("a,y p,A p,A p,A q,B q,B"), "y", "bayes")
    assert (kb.run({})["y"], kb.run({"a": "q"})["y"]) == ("A", "B")


def test_no_chance_is_rounded_to_certainty():
    frame = pd.DataFrame({"a": ["p", "q"] * 50_000, "y": ["A", "B"] * 50_000})
    ((py, pn),) = triples(kbshell.learn(frame, "y", "bayes"), "A")[1].values()
    assert 0 < pn < py < 1


def test_a_log_teaches_only_through_its_answers(tmp_path):
    hybrid, log = kbshell.load("hybrid"), tmp_path / "log.csv"
    for celsius, vibrates in ((95, True), (40, True), (99, False), (30, True)):
        answers = {"celsius": celsius, "vibrates": kbshell.Answer(vibrates, certainty=0.9)}
        append_to_log(log, hybrid.run(answers), answers, who="operator")
    assert kbshell.learn(log, "cause", "bayes").inputs == ("celsius", "vibrates")


@pytest.mark.parametrize("name", ["log.csv", "log.xlsx"])
def test_a_row_that_was_corrected_teaches_nothing(tmp_path, name):
    hybrid, log, start = kbshell.load("hybrid"), tmp_path / name, datetime(2020, 1, 1)
    for minute, (celsius, vibrates) in enumerate(((95, True), (40, True), (99, False), (30, True))):
        answers, when = {"celsius": celsius, "vibrates": vibrates}, start + timedelta(minutes=minute)
        append_to_log(log, hybrid.run(answers), answers, "operator", when, start if minute == 3 else None)
    learned = kbshell.learn(log, "cause", "bayes")
    assert "Left out 1 of the rows, which later ones replace." in learned.notes


def test_a_log_kept_by_hand_loses_its_names_and_dates():
    days = [date(2020, 1, 1) + timedelta(day) for day in range(4)]
    frame = pd.DataFrame({"Имя": list("aabb"), "1 вопрос": ["да", "нет"] * 2, "Дата": days, "Результат": list("XYXY")})
    assert kbshell.learn(frame, "Результат", "bayes").inputs == ("1 вопрос",)
    assert "Дата" in kbshell.learn(frame, "Результат", "bayes", keep="Дата").inputs


def test_an_answer_counts_once():
    rows = (
        "colour,y" + " red,bad" * 600 + " red,good" * 400 + " green,bad blue,bad" * 200 + " green,good blue,good" * 800
    )
    kb = kbshell.parse(kbshell.learn(table(rows), "y", "bayes").text)
    assert kb.run({"colour": "red"}).probabilities("y")["bad"] == pytest.approx(0.6, abs=0.001)


def test_it_is_naive_bayes_with_1_added_to_every_count():
    case = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": "true"}
    kb = kbshell.learn("weather", "play", "bayes")
    assert kb.run(case).probabilities("play")["no"] == pytest.approx(0.735, abs=0.001)


def test_a_column_that_echoes_another_is_left_out_unless_kept():
    frame = table("a,y" + " p,A q,B" * 400 + " p,B q,A" * 100).assign(b=lambda rows: rows["a"])
    kb = kbshell.learn(frame, "y", "bayes")
    assert kb.run({"a": "p", "b": "p"}).probabilities("y")["A"] == pytest.approx(0.8, abs=0.01)
    assert kb.notes[-1].startswith("Left out b:")
    assert len(triples(kbshell.learn(frame, "y", "bayes", keep="b"), "A")[1]) == 2
