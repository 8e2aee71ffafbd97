from importlib.resources import files
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell.learners.dataset import Dataset, Feature
from kbshell.learners.methods import SILENT, Options
from kbshell.learners.rules import UNDECIDED, predict
from kbshell.learners.version_space import boundaries, candidate_elimination
from kbshell.learners.version_space.boundaries import General, Space, Specific
from kbshell.model import Kind

BALLS = files("kbshell.knowledge") / "balls.csv"
METHODS = ["specific-to-general", "general-to-specific", "candidate-elimination"]


def table(text):
    heading, *rows = (line.split(",") for line in text.split())
    return pd.DataFrame(rows, columns=heading)


def traced(cases, method, **options):
    steps = []
    kb = kbshell.learn(cases, "wanted", method, trace=steps.append, **options)
    return kb, [[line.strip() for line in step.splitlines()[1:]] for step in steps if step.startswith("Example")]


@pytest.mark.parametrize(("method", "shown"), [*zip(METHODS, [slice(0, 1), slice(1, 2), slice(0, 2)], strict=True)])
def test_each_search_shows_its_boundaries_after_each_ball(method, shown):
    kb, steps = traced(BALLS, method)
    expected = [
        ["S: (small, red, ball)", "G: (any, any, any)"],
        ["S: (small, red, ball)", "G: (any, red, any)"],
        ["S: (any, red, ball)", "G: (any, red, any)"],
        ["S: (any, red, ball)", "G: (any, red, ball)"],
    ]
    assert steps == [lines[shown] for lines in expected]
    assert "converged on (any, red, ball)" in kb.notes[-1]
    assert kb.text == kbshell.learn(BALLS, "wanted", method).text


@pytest.mark.parametrize("method", METHODS)
def test_an_open_space_says_yes_inside_s_no_outside_g_and_nothing_between(method):
    kb = kbshell.learn(pd.read_csv(BALLS).head(2).assign(shape=["ball", "cube"]), "wanted", method)
    assert "is open" in kb.notes[-1]
    cases = [("red", "ball"), ("red", "cube"), ("blue", "cube")]
    verdicts = [kb.run({"size": "small", "colour": colour, "shape": shape})["wanted"] for colour, shape in cases]
    assert verdicts == ["yes", None, "no"]


def test_the_first_example_may_be_negative():
    _, steps = traced(table("size,colour,wanted big,red,no small,red,yes"), "candidate-elimination")
    assert steps[0][0] == "S: no positive example yet"
    assert steps[-1] == ["S: (small, red)", "G: (small, any)"]


def test_red_and_blue_generalise_to_their_group():
    base = kbshell.parse("attribute colour: red | blue | green\ngroup primary of colour: red | blue\n")
    kb, steps = traced(table("colour,wanted red,yes blue,yes green,no"), "candidate-elimination", into=base)
    assert steps[1:] == [["S: (primary)", "G: (any)"], ["S: (primary)", "G: (primary)"]]
    assert "if colour in primary" in kb.text


@pytest.mark.parametrize("method", METHODS)
def test_a_collapse_names_its_row_and_gives_no_rule(method):
    kb = kbshell.learn(table("a,b,wanted p,p,yes q,q,yes p,q,no q,p,no"), "wanted", method)
    assert "collapsed at example 3 (row 2 of the table), the negative (p, q)" in kb.notes[-1]
    assert not kb.model.rules


@pytest.mark.parametrize(("yes", "no"), [("Có", "Không"), ("да", "нет"), ("1", "0"), ("TRUE", "FALSE"), ("+", "-")])
def test_the_positive_class_is_the_one_that_reads_as_yes(yes, no):
    kb = kbshell.learn(table(f"size,wanted big,{no} small,{yes} small,{yes}"), "wanted", "candidate-elimination")
    assert [note for note in kb.notes if "version space" in note] == [
        f"The version space of wanted = {yes} converged on (small)."
    ]


def test_a_chosen_class_among_many_is_the_only_one_concluded():
    cases = table("size,wanted big,A small,B tiny,C big,A")
    kb = kbshell.learn(cases, "wanted", "candidate-elimination", positive="B")
    assert [kb.run({"size": size})["wanted"] for size in ("big", "small")] == [None, "B"]


def test_a_boundary_past_the_limit_is_refused_unless_the_search_can_do_without_it(monkeypatch):
    monkeypatch.setattr(boundaries, "BOUNDARY_LIMIT", 100)
    # Each negative row doubles G.
    cases = pd.DataFrame(np.where(np.eye(9, 8, -1).repeat(2, axis=1), "off", "on")).add_prefix("c")
    cases["wanted"] = ["yes"] + ["no"] * 8
    with pytest.raises(kbshell.KBError, match="G passed the limit of 100 hypotheses"):
        kbshell.learn(cases, "wanted", "candidate-elimination")
    kb = kbshell.learn(cases, "wanted", "specific-to-general")
    assert len(kb.model.rules) == 1
    assert "G is too large" in kb.notes[-1]


def random_examples(seed, gaps):
    """Mostly of a true conjunction, over symbols with overlapping groups and over numbers."""
    random = np.random.default_rng(seed)
    length, features, positive = random.integers(2, 10), [], True
    for column in range(random.integers(1, 4)):
        codes = random.integers(-gaps, 4, length)
        if random.random() < 0.3:
            features.append(Feature(f"c{column}", Kind.NUMBER, np.where(codes < 0, np.nan, codes)))
        else:
            sets = [frozenset(random.choice(4, random.integers(2, 5), False).tolist()) for _ in range(3)]
            groups = tuple((f"g{place}", codes) for place, codes in enumerate(sets[: random.integers(4)]))
            features.append(Feature(f"c{column}", Kind.CHOICE, codes, tuple("abcd"), groups))
        positive &= (codes == codes[0]) | (codes == codes[1]) & (random.random() < 0.7) | (random.random() < 0.4)
    labels = (positive ^ (random.random(length) < 0.05)).astype(np.int8)
    return Dataset(tuple(features), Feature("class", Kind.CHOICE, labels, ("no", "yes")), np.arange(1, length + 1))


def every_hypothesis(space):
    choices = []
    for feature, column in zip(space.data.features, space.columns, strict=True):
        if feature.numeric:
            bands = len(column.cuts) + 1
            choices.append({range(low, high) for high in range(bands + 1) for low in range(high)} - {range(bands)})
        else:
            choices.append({frozenset([code]) for code in range(4)} | {codes for _, codes in feature.groups})
    return list(product(*({None, *choice} for choice in choices)))


def covers(hypothesis, codes):
    return all(asked is None or code in asked for asked, code in zip(hypothesis, codes, strict=True))


def below(one, other):
    pairs = zip(one, other, strict=True)
    return one != other and all(b is None or (a is not None and set(a) <= set(b)) for a, b in pairs)


@settings(max_examples=150)
@given(st.integers(0, 100_000), st.booleans())
def test_the_boundaries_are_those_of_the_enumerated_space_after_every_row(seed, gaps):
    data = random_examples(seed, gaps)
    space = Space(data, 1)
    fitting, specific, general = every_hypothesis(space), Specific(space), General(space)
    for row, label in enumerate(data.labels):
        codes = [column.codes.item(row) for column in space.columns]
        fitting = [hypothesis for hypothesis in fitting if covers(hypothesis, codes) == label]
        specific.see(row)
        general.see(row)
        assert set(general.hypotheses) == {h for h in fitting if not any(below(h, other) for other in fitting)}
        if data.labels[: row + 1].any():
            assert set(specific.hypotheses) == {h for h in fitting if not any(below(other, h) for other in fitting)}
            assert specific.collapsed == (not fitting)
        if specific.collapsed:
            break


@given(st.integers(0, 100_000))
def test_the_rules_decide_just_the_cases_on_which_all_fitting_hypotheses_agree(seed):
    data = random_examples(seed, gaps=False)
    space = Space(data, 1)
    rows = list(zip(*(column.codes.tolist() for column in space.columns), strict=True))
    fitting = [h for h in every_hypothesis(space) if [covers(h, row) for row in rows] == data.labels.tolist()]
    rule_list = candidate_elimination(data, Options(), SILENT)
    if not fitting or not data.labels.any():
        assert not rule_list.rules
        return
    # Each column's cells, dealt afresh, make unseen cases.
    deals = np.random.default_rng(seed).integers(len(data), size=(len(data.features), 30))
    features = tuple(feature.subset(deal) for feature, deal in zip(data.features, deals, strict=True))
    cases = Dataset(features, data.target.subset(deals[0]), np.arange(30))
    for deal, verdict in zip(deals.T, predict(rule_list, cases), strict=True):
        votes = {covers(h, [rows[row][column] for column, row in enumerate(deal)]) for h in fitting}
        assert verdict == (votes.pop() if len(votes) == 1 else UNDECIDED)
