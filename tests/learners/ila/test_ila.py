from importlib.resources import files
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbshell
from kbshell.learners import ila
from kbshell.learners.dataset import MISSING, Dataset, Feature
from kbshell.learners.ila import search
from kbshell.learners.methods import SILENT, Options
from kbshell.learners.rules import predict
from kbshell.model import Kind, Ref, walk


def learn(table, target, **options):
    return kbshell.learn(files("kbshell.knowledge") / f"{table}.csv", target, "ila", **options)


def dataset(rows):
    *columns, labels = np.array(rows, np.int8).T
    features = tuple(Feature(f"c{place}", Kind.CHOICE, codes, tuple("abc")) for place, codes in enumerate(columns))
    return Dataset(features, Feature("class", Kind.CHOICE, labels, tuple("xyz")), np.arange(1, len(rows) + 1))


def textbook(rows, penalty):
    """Every combination of every size, in the order of the columns and then the rows."""
    width, rules = len(rows[0]) - 1, []
    for label in dict.fromkeys(row[-1] for row in rows):
        unmarked, others = [row for row in rows if row[-1] == label], [row for row in rows if row[-1] != label]

        def covered(tests, among):
            return [row for row in among if all(row[column] == code for column, code in tests)]

        size = 1
        while unmarked and size <= width:
            offers = [
                [(column, row[column]) for column in columns]
                for columns in combinations(range(width), size)
                for row in unmarked
                if all(row[column] != MISSING for column in columns)
            ]
            scores = [len(covered(tests, unmarked)) - penalty * len(covered(tests, others)) for tests in offers]
            if max(scores, default=0) > 0:
                best = offers[scores.index(max(scores))]
                rules.append((best, label))
                unmarked = [row for row in unmarked if row not in covered(best, unmarked)]
            else:
                size += 1
    return rules


def plain(rule_list):
    return [([(test.column, test.codes[0]) for test in rule.tests], rule.label) for rule in rule_list.rules]


def test_the_objects_give_the_five_rules_of_the_paper_in_order():
    steps = []
    learn("objects", "decision", trace=steps.append)
    assert [step.splitlines()[0].strip() for step in steps if "Rule" in step] == [
        "Rule 1: if colour = green then decision = yes",
        "Rule 2: if size = medium then decision = yes",
        "Rule 3: if shape = sphere then decision = yes",
        "Rule 4: if shape = wedge then decision = no",
        "Rule 5: if size = large and colour = red then decision = no",
    ]
    assert "  Pass 2: combinations of 2 attributes" in steps


@pytest.mark.parametrize(
    ("table", "target", "count"), [("fruit", "Độc", 5), ("credit", "Риск", 8), ("weather", "play", 5)]
)
def test_the_worked_tables_give_so_many_rules_and_no_mistake(table, target, count):
    kb = learn(table, target)
    assert len([rule for rule in kb.model.rules if rule.condition]) == count
    assert sum(rule.learned.right for rule in kb.model.rules) == kb.rows


def test_the_weather_takes_nine_conditions():
    rules = [rule for rule in learn("weather", "play").model.rules if rule.condition]
    assert sum(isinstance(node, Ref) for rule in rules for node in walk(rule.condition)) == 9


@given(st.integers(0, 10_000), st.sampled_from([None, 0.5, 1, 2.5]), st.booleans())
def test_the_search_finds_what_trying_every_combination_finds(seed, penalty, gaps):
    random = np.random.default_rng(seed)
    cells = random.integers(-gaps, random.integers(2, 4), (random.integers(2, 40), random.integers(1, 7)))
    rows = [(*row, random.integers(3)) for row in dict.fromkeys(map(tuple, cells.tolist()))]
    assert plain(ila.learn(dataset(rows), Options(penalty=penalty), SILENT)) == textbook(rows, penalty or len(rows))


def test_a_penalty_lets_one_rule_stand_despite_a_noisy_row():
    rows = [(0, second, third, 0) for second in range(3) for third in range(3)] + [(1, 0, 0, 1), (1, 1, 1, 1)]
    rows[4] = (0, 1, 1, 1)
    assert plain(ila.learn(dataset(rows), Options(penalty=2), SILENT))[0] == ([(0, 0)], 0)
    assert ([(0, 0)], 0) not in plain(ila.learn(dataset(rows), Options(), SILENT))


def test_the_majority_of_clashing_rows_gets_the_rule():
    rule_list = ila.learn(dataset([(0, 1), (0, 0), (0, 0), (1, 1)]), Options(), SILENT)
    assert plain(rule_list) == [([(0, 1)], 1), ([(0, 0)], 0)]
    assert "set aside 1 row" in rule_list.notes[0]


def test_a_search_that_reaches_its_bound_says_so_and_still_covers_every_row(monkeypatch):
    monkeypatch.setattr(search, "WORK_LIMIT", 300_000)
    cells = np.unique(np.random.default_rng(0).integers(3, size=(150, 6)), axis=0)
    data = dataset([(*row, row.sum() % 3) for row in cells])
    rule_list = ila.learn(data, Options(), SILENT)
    assert "reached its bound" in rule_list.notes[0]
    assert (predict(rule_list, data) == data.labels).all()


def test_scores_do_not_overflow_on_a_long_table():
    cells = np.random.default_rng(0).integers(2, size=(120_000, 2))
    data = dataset(np.column_stack([cells, cells.all(1)]))
    rule_list = ila.learn(data, Options(), SILENT)
    assert len(rule_list.rules) == 3
    assert (predict(rule_list, data) == data.labels).all()


def test_many_numbers_are_cut_where_a_tree_would_cut_them():
    table = pd.DataFrame(np.random.default_rng(0).random((2_000, 3)), columns=["x", "y", "z"])
    table["inside"] = np.where(table.x.between(0.3, 0.6) & (table.z > 0.5), "yes", "no")
    kb = kbshell.learn(table, "inside", "ila")
    assert len(kb.model.rules) <= 5
    assert (kb.run_table(table)["inside"] == table.inside).all()
    assert any("most telling" in note for note in kb.notes)
