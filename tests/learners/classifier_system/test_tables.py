from importlib.resources import files
from itertools import product

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell.learners.classifier_system.tasks import taught_class
from kbshell.model import Ref, walk

WEATHER = files("kbshell.knowledge") / "weather.csv"


def conditions(kb):
    return sum(isinstance(node, Ref) for rule in kb.model.rules if rule.condition for node in walk(rule.condition))


def mistakes(kb, table, target):
    return (kbshell.parse(kb.text).run_table(table)[target] != table[target]).sum()


@pytest.fixture(scope="module")
def taught():
    table = pd.DataFrame(product("12345", repeat=6), dtype="category").add_prefix("p")
    return table.assign(kind=list(map(taught_class, table.to_numpy())))


@pytest.mark.parametrize("seed", range(3))
def test_the_11_bit_multiplexer_is_learned_and_compacted(seed):
    bits = np.array(list(product((0, 1), repeat=11)))
    table = pd.DataFrame(bits).add_prefix("b")
    table["out"] = bits[np.arange(len(bits)), 3 + bits[:, :3] @ (4, 2, 1)].astype(str)
    kb = kbshell.learn(table, "out", "classifier-system", seed=seed)
    assert mistakes(kb, table, "out") == 0
    assert conditions(kb) <= 80


@pytest.mark.parametrize("fitness", ["accuracy", "strength"])
def test_the_taught_task_comes_out_as_its_two_patterns(taught, fitness):
    kb = kbshell.learn(taught.sample(3_000, random_state=0), "kind", "classifier-system", fitness=fitness)
    assert mistakes(kb, taught, "kind") == 0
    assert conditions(kb) == 4


def test_wrong_labels_are_not_learned(taught):
    noisy = taught.sample(1_000, random_state=0)
    noisy.iloc[::20, -1] = noisy.kind.iloc[::20].map({"A1": "A2", "A2": "A1"})
    assert mistakes(kbshell.learn(noisy, "kind", "classifier-system"), taught, "kind") < 0.005 * len(taught)


@pytest.mark.parametrize("fitness", ["accuracy", "strength"])
def test_the_trace_shows_bids_and_crossovers_and_changes_nothing(fitness):
    steps = []
    kb = kbshell.learn(WEATHER, "play", "classifier-system", fitness=fitness, trace=steps.append)
    assert all(any(word in step for step in steps) for word in ("bids", "Crossover", "Compacting"))
    assert kb.text == kbshell.learn(WEATHER, "play", "classifier-system", fitness=fitness).text


def test_the_seed_steers_the_search():
    first, second = [], []
    kbshell.learn(WEATHER, "play", "classifier-system", seed=1, trace=first.append)
    kbshell.learn(WEATHER, "play", "classifier-system", seed=2, trace=second.append)
    assert first != second


def test_an_unknown_fitness_is_refused():
    with pytest.raises(kbshell.KBError, match="accuracy or strength"):
        kbshell.learn(WEATHER, "play", "classifier-system", fitness="speed")


def test_patterns_are_spelt_like_the_rows_even_when_every_place_is_one_letter():
    table = pd.DataFrame(product("LR", ("on", "off"), ("on", "off")), columns=["switch", "left", "right"])
    steps = []
    table["lamp"] = table.left.where(table.switch == "L", table.right)
    kbshell.learn(table, "lamp", "classifier-system", trace=steps.append)
    assert any("(L, #, #)" in step for step in steps)
    assert not any("##" in step for step in steps)
