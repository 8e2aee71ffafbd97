from collections import Counter
from math import log2

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell.learners.dataset import threshold_between
from kbshell.learners.encoding import encode
from kbshell.learners.methods import SILENT, Options
from kbshell.learners.rules import covered, deciders
from kbshell.learners.trees import id3, quinlan
from tests.learners.tables import rules_of, table, tables


def trace_of(*arguments, **options):
    steps = []
    kbshell.learn(*arguments, trace=steps.append, **options)
    return steps


@pytest.mark.parametrize("method", ["quinlan", "id3"])
def test_fruit_gives_the_six_rules_of_the_textbook(method):
    assert rules_of(kbshell.learn("fruit", "Độc", method)) == {
        "Màu = Nâu": ("Không", 3),
        "Màu = Xanh and `Kích thước` = Lớn": ("Không", 2),
        "Màu = Xanh and `Kích thước` = Nhỏ": ("Có", 4),
        "Màu = Đỏ and `Kích thước` = Nhỏ": ("Không", 4),
        "Màu = Đỏ and `Kích thước` = Lớn and Vỏ = Nhẵn": ("Có", 2),
        'Màu = Đỏ and `Kích thước` = Lớn and Vỏ = "Có gai"': ("Không", 1),
    }


def test_the_trace_of_fruit_shows_vectors_and_entropies():
    root = trace_of("fruit", "Độc", "quinlan")[0]
    for shown in ("Nâu (1, 0)", "Xanh (2/6, 4/6)", "Đỏ (5/7, 2/7)", "Màu: 1 unit vector", "Split on Màu"):
        assert shown in root
    root = trace_of("fruit", "Độc", "id3")[0]
    for name, left in (("Vỏ", 0.906), ("Màu", 0.722), ("Bên trong", 0.926), ("Kích thước", 0.935)):
        assert f"{name}: entropy left {left}" in root


def test_credit_gives_the_gains_and_eight_rules():
    root = trace_of("credit", "Риск", "id3")[0]
    assert all(figure in root for figure in ("1.531 bits", "gain 0.966", "gain 0.266", "gain 0.206", "gain 0.048"))
    kb = kbshell.learn("credit", "Риск", "id3")
    assert len(rules_of(kb)) == 8
    assert all(condition.startswith("`Доход, $` = ") for condition in rules_of(kb))
    assert kbshell.score(kb, "credit")["Риск"].right == 14


def textbook_leaves(rows, data, by_units):
    """The rows of each leaf, by plain recursion."""

    def spread(part):
        return -sum(n * log2(n / len(part)) for n in Counter(data.labels[part].tolist()).values())

    def left(parts):
        return round(sum(map(spread, parts)), 6)

    def grouped(key):
        return [[row for row in rows if key(row) == value] for value in dict.fromkeys(map(key, rows))]

    def split(feature):
        cells = feature.data
        if not feature.numeric:
            return grouped(lambda row: cells[row])
        cuts = sorted({cells[row] for row in rows if feature.known[row]})[:-1] or [np.inf]
        return min((grouped(lambda row, cut=cut: (feature.known[row], cells[row] > cut)) for cut in cuts), key=left)

    def rank(parts):
        units = [part for part in parts if by_units and spread(part) == 0]
        return -len(units), -sum(map(len, units)), left(parts)

    splits = [parts for parts in map(split, data.features) if len(parts) > 1]
    if spread(rows) == 0 or not splits:
        return [rows]
    return [leaf for part in min(splits, key=rank) for leaf in textbook_leaves(part, data, by_units)]


@settings(max_examples=150)
@given(tables(), st.booleans())
def test_the_tree_is_that_of_plain_recursion(frame, by_units):
    data = encode(frame, "class")
    rules = (quinlan if by_units else id3)(data, Options(), SILENT).rules
    places = deciders(rules, data)
    leaves = [np.flatnonzero(places == place).tolist() for place in set(places.tolist())]
    assert sorted(leaves) == sorted(textbook_leaves(list(range(len(data))), data, by_units))


def test_columns_that_gain_nothing_alone_are_still_split():
    kb = kbshell.learn(table("a,b,y p,p,no p,q,yes q,p,yes q,q,no"), "y", "id3")
    assert len(rules_of(kb)) == 4


def test_a_value_that_no_row_brought_to_a_node_gets_the_class_of_that_node():
    frame = table("a,b,y p,x,A p,x,A p,z,B q,x,C q,w,C q,z,C q,x,C")
    assert kbshell.learn(frame, "y", "id3").run({"a": "p", "b": "w"})["y"] == "A"


def test_a_tie_in_a_leaf_goes_to_its_earlier_row():
    assert kbshell.learn(table("a,y p,A q,B q,A"), "y", "id3").run({"a": "q"})["y"] == "B"


def test_cuts_in_a_row_on_one_column_become_intervals():
    kb = kbshell.learn(pd.DataFrame({"x": [10, 20, 30, 40], "y": list("ABCD")}), "y", "id3")
    assert list(rules_of(kb)) == ["x <= 15", "x <= 25 and x > 15", "x > 25 and x <= 35", "x > 35"]


def test_a_mark_that_is_there_or_not_can_be_learned():
    kb = kbshell.learn(table("paid,y 1,A ,B 1,A ,B"), "y", "id3")
    assert rules_of(kb) == {"paid is known": ("A", 2), "paid is unknown": ("B", 2)}


def test_a_very_deep_tree_needs_no_recursion():
    frame = pd.DataFrame({"x": np.arange(1200) / 2, "y": ["A", "B"] * 600})
    assert len(rules_of(kbshell.learn(frame, "y", "id3"))) == 1200


@pytest.mark.parametrize("method", ["quinlan", "id3"])
def test_pruning_drops_noise_and_merges_branches(method):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(list("pqrst"), 3000) for name in "abc"} | {"x": random.random(3000)})
    wanted = frame["a"].isin(["p", "q"]) & (frame["b"] != "r")
    frame["y"] = np.where(wanted ^ (random.random(3000) < 0.05), "yes", "no")
    kb = kbshell.learn(frame, "y", method, prune=True)
    assert len(rules_of(kb)) == 3
    assert (kb.run_table(frame)["y"] == np.where(wanted, "yes", "no")).all()


@pytest.mark.parametrize("seed", range(5))
def test_merged_branches_still_part_the_cases_and_keep_the_concept(seed):
    random = np.random.default_rng(seed)
    grid = np.indices((5, 5, 5)).reshape(3, -1).T
    boxes = [[random.choice(5, random.integers(1, 5), replace=False) for _ in range(3)] for _ in range(4)]
    classes = sum(np.all([np.isin(grid[:, n], box[n]) for n in range(3)], axis=0) for box in boxes)
    frame = pd.DataFrame(grid).astype("category").assign(y=classes)
    data = encode(pd.concat([frame] * 8), "y")
    rules = id3(data, Options(prune=True), SILENT).rules
    fired = np.array([covered(rule.tests, data) for rule in rules])
    assert (fired.sum(axis=0) == 1).all()
    assert fired.any(axis=1).all()
    assert (np.array([rule.label for rule in rules]) @ fired == data.labels).all()


def test_the_trace_tells_what_was_pruned():
    frame = table("a,b,y" + " p,x,A" * 4 + " p,x,B" * 3 + " p,z,A" * 4 + " p,z,B" * 2 + " q,x,B" * 9)
    assert trace_of(frame, "y", "id3", prune=True)[-1].startswith("Prune. Rows where a = p:")


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(allow_nan=False, allow_infinity=False))
def test_a_threshold_parts_its_neighbours(one, other):
    low, high = sorted((one, other))
    assert low == high or low <= threshold_between(low, high) < high


def test_a_threshold_is_short():
    assert [threshold_between(*pair) for pair in ((1, 2), (0.1, 0.2), (1234, 5000), (-1, 1))] == [1.5, 0.15, 3000, 0]
