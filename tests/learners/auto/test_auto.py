"""The default method on tables made from a known concept, and the written text run by the engine."""

import os
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell import model as m
from kbshell.language.writer import write_condition


def letters(rows, columns, values="pqrs", seed=0):
    cells = np.random.default_rng(seed).choice(list(values), (rows, columns))
    return pd.DataFrame(cells).add_prefix("c")


def labelled(cases, truth, noise=0.0):
    wrong = np.random.default_rng(9).random(len(cases)) < noise
    return cases.assign(verdict=np.where(truth ^ wrong, "accept", "reject"))


def learn(table, **options):
    return kbshell.parse(kbshell.learn(table, "verdict", **options).text)


def conditions(kb):
    return {write_condition(rule.condition) for rule in kb.model.rules if rule.condition}


def accuracy(kb, table):
    return (kb.run_table(table.drop(columns="verdict"))["verdict"].astype(str) == table["verdict"]).mean()


@pytest.mark.parametrize("rows", [1500, 20_000])
def test_the_true_rules_are_found_under_noise(rows):
    t = letters(rows, 8)
    truth = (t.c0 == "p") & (t.c1 == "q") | (t.c2 == "r") & (t.c3 != "s") & (t.c4 == "p")
    assert conditions(learn(labelled(t, truth, 0.05))) == {"c0 = p and c1 = q", "c2 = r and c3 != s and c4 = p"}


def test_a_rule_too_rare_for_the_sample_is_found_in_the_whole_table():
    t = letters(60_000, 8)
    truth = (t.c0 == "p") | (t.iloc[:, 1:6] == "q").all(axis=1)
    found = conditions(learn(labelled(t, truth, 0.02)))
    assert found == {"c0 = p", "c1 = q and c2 = q and c3 = q and c4 = q and c5 = q"}


def test_the_rules_describe_the_commoner_class_if_that_is_shorter():
    t = letters(1000, 8, "pq")
    truth = (t.c0 == "p") & (t.c1 == "p") | (t.c2 == "p") & (t.c3 == "p") | (t.c4 == "p") & (t.c5 == "p")
    assert conditions(learn(labelled(t, truth))) == {"c0 = p and c1 = p", "c2 = p and c3 = p", "c4 = p and c5 = p"}


def test_a_count_of_signs_is_one_rule():
    t = letters(600, 9, "pqr")
    kb = learn(labelled(t, (t.iloc[:, :6] == "p").sum(axis=1) >= 3))
    assert conditions(kb) == {"at least 3 of (c0 = p, c1 = p, c2 = p, c3 = p, c4 = p, c5 = p)"}


def test_values_of_one_column_are_gathered_into_a_set():
    t = letters(1500, 3, "abcdefghij")
    table = labelled(t, t.c0.isin(list("beh")) & t.c1.isin(list("acdj")))
    kb = learn(table)
    sets = kb.model.rules[0].condition.operands
    assert [set(among.values) for among in sets] == [set("beh"), set("acdj")]
    assert accuracy(kb, table) == 1


def test_thresholds_are_exact_and_round():
    random = np.random.default_rng(0)
    t = pd.DataFrame({"income": random.lognormal(10.5, 0.6, 2000).round(2), "age": random.integers(18, 80, 2000)})
    kb = learn(labelled(t, (t.income > 52_000) & (t.age < 41)))
    assert conditions(kb) == {"income > 52000 and age <= 40.5"}


def test_a_rare_class_in_a_narrow_band_is_found():
    t = pd.DataFrame(np.random.default_rng(0).random((4000, 3))).add_prefix("c")
    table = labelled(t, t.c1.between(0.41, 0.415))
    kb = learn(table)
    assert len(conditions(kb)) == 1
    assert accuracy(kb, table) == 1


def test_many_weak_signs_are_added_up():
    random = np.random.default_rng(0)
    truth = random.random(5400) < 0.5
    table = labelled(pd.DataFrame(random.normal(0.8 * truth[:, None], size=(5400, 10))).add_prefix("c"), truth)
    kb = learn(table[:400])
    assert any(isinstance(rule.condition, m.AtLeast) for rule in kb.model.rules)
    assert accuracy(kb, table[400:]) > accuracy(learn(table[:400], method="id3", prune=True), table[400:]) + 0.05


def test_a_missing_value_can_be_the_sign():
    t = letters(200, 3).assign(reading=np.random.default_rng(1).random(200))
    t["reading"] = t.reading.mask(t.reading < 0.3)
    assert conditions(learn(labelled(t, t.reading.isna() & (t.c0 != "p")))) == {"c0 != p and reading is unknown"}


def test_many_classes():
    t = letters(800, 5)
    table = t.assign(verdict=t.c0 + t.c3)
    kb = learn(table)
    assert accuracy(kb, table) == 1
    assert len(kb.model.rules) == 16


def test_noise_gives_no_rule_and_a_note():
    t = letters(400, 6)
    kb = kbshell.learn(labelled(t, np.zeros(400, bool), 0.5), "verdict")
    assert not conditions(kb)
    assert any("No rule held up" in note for note in kb.notes)


def test_no_number_falls_between_three_lone_rows():
    kb = learn(pd.DataFrame({"size": [1, 2, 3], "verdict": list("ABC")}), keep="size")
    assert list(kb.run_table(pd.DataFrame({"size": [0, 2, 99]}))["verdict"]) == list("ABC")


def test_a_table_with_one_row_for_each_class_is_followed_exactly():
    table = pd.DataFrame(product("pqr", repeat=3)).add_prefix("c")
    table["verdict"] = table.c0 + table.c1 + table.c2
    assert accuracy(learn(table), table) == 1


def test_a_small_table_is_followed_even_where_no_few_columns_tell_anything():
    t = pd.DataFrame(product("pq", repeat=4)).add_prefix("c")
    table = labelled(t, (t == "p").sum(axis=1) % 2 == 0)
    assert accuracy(learn(table), table) == 1


def test_the_working_and_the_progress_are_told():
    t = letters(100, 3)
    steps, shares = [], []
    learn(
        labelled(t, t.c0 == "p"), trace=steps.append, progress=lambda _, done, total: shares.append(done / (total or 1))
    )
    assert "100 held-out rows" in steps[1]
    assert "if c0 = p then verdict = accept" in steps[-1]
    assert shares == sorted(shares)
    assert 0.5 < shares[-1] <= 1


def test_the_text_is_the_same_in_another_process(tmp_path):
    t = letters(150, 4).assign(size=np.random.default_rng(2).random(150).round(2))
    labelled(t, (t.c0 == "p") | (t["size"] > 0.7), 0.15).to_csv(tmp_path / "cases.csv", index=False)
    script = "import kbshell; print(kbshell.learn('cases.csv', 'verdict').text, end='')"
    environment = os.environ | {"PYTHONHASHSEED": "7", "OPENBLAS_NUM_THREADS": "2"}
    text = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert text == kbshell.learn(tmp_path / "cases.csv", "verdict").text
