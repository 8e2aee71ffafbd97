"""The thresholds and values from which ILA, the version spaces and the classifier system build their rules."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell.learners import vocabulary
from kbshell.learners.dataset import Feature
from kbshell.model import Kind

SETTINGS = [
    {"method": "ila"},
    {"method": "ila", "penalty": 2},
    {"method": "specific-to-general"},
    {"method": "general-to-specific"},
    {"method": "candidate-elimination"},
    {"method": "classifier-system"},
    {"method": "classifier-system", "fitness": "strength"},
]
each_setting = pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: "-".join(map(str, setting.values())))


def test_cuts_fall_only_where_the_class_changes():
    feature = Feature("x", Kind.NUMBER, np.array([1, 2, 3, 3, 4, np.nan, 5, 6]))
    assert vocabulary.class_changes(feature, np.array([0, 0, 0, 1, 1, 0, 1, 0])) == [2.5, 3.5, 5.5]


@each_setting
def test_no_number_falls_between_the_bands_of_three_classes(setting):
    kb = kbshell.learn(pd.DataFrame({"x": [1, 2, 3], "y": list("ABC")}), "y", **setting)
    assert [kb.run({"x": x})["y"] for x in (0, 2, 99)] == list("ABC")


@each_setting
def test_gaps_do_not_hide_the_concept(setting):
    colours, sizes = ["red", "red", "blue", "red", "blue", None] * 3, [1.5, None, 1.5, 7, None, 7] * 3
    table = pd.DataFrame({"colour": colours, "size": sizes, "y": ["yes", "yes", "no", "yes", "no", "no"] * 3})
    kb = kbshell.learn(table, "y", **setting)
    assert [kb.run({"colour": colour, "size": 1.5})["y"] for colour in ("red", "blue")] == ["yes", "no"]


def test_too_many_distinct_values_are_refused(monkeypatch):
    monkeypatch.setattr(vocabulary, "MOST_CELLS", 7)
    with pytest.raises(kbshell.KBError, match="the table has 4 × 2"):
        kbshell.learn(pd.DataFrame({"x": list("aabb"), "y": list("ppqq")}), "y", "ila")


def test_the_text_does_not_depend_on_the_hash_seed():
    script = f"""
import importlib.resources, kbshell
fruit = importlib.resources.files("kbshell.knowledge") / "fruit.csv"
for setting in {SETTINGS}:
    print(ascii(kbshell.learn(fruit, "\\u0110\\u1ed9c", **setting).text))
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert b"learned ila" in first
    assert first == second
