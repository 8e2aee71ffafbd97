"""The search's shortcuts, against the plain meaning of rules on random small tables."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kbshell.learners import auto
from kbshell.learners.auto.finishing import finish
from kbshell.learners.auto.lists import polish
from kbshell.learners.auto.pool import Draft, DraftList, Pool, candidate_tests
from kbshell.learners.bitsets import bits_of
from kbshell.learners.dataset import MISSING, Dataset, Feature
from kbshell.learners.methods import SILENT, Options
from kbshell.learners.rules import AtLeast, Rule, RuleList, holds, predict
from kbshell.model import Kind

NUMBERS = [np.nan, -1e300, -2.5, 0, 1e-9, 1, 2, 1e300]


@st.composite
def datasets(draw, least_columns=0, most_rows=80):
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    rows = draw(st.integers(1, most_rows))
    features = []
    for column in range(draw(st.integers(least_columns, 4))):
        if draw(st.booleans()):
            features.append(Feature(f"c{column}", Kind.NUMBER, random.choice(NUMBERS[: draw(st.integers(1, 8))], rows)))
        else:
            codes = random.integers(draw(st.sampled_from([MISSING, 0])), draw(st.integers(1, 5)), rows, np.int8)
            features.append(Feature(f"c{column}", Kind.CHOICE, codes, tuple("pqrst")))
    labels = random.integers(draw(st.integers(1, 4)), size=rows, dtype=np.int8)
    if features and draw(st.booleans()):
        labels = np.where(features[0].data > 0, 3, labels).astype(np.int8)
    return Dataset(tuple(features), Feature("class", Kind.CHOICE, labels, tuple("ABCD")), np.arange(rows))


@st.composite
def drafts(draw):
    data = draw(datasets(least_columns=1).filter(candidate_tests))
    tests = candidate_tests(data)
    rules = []
    for places in draw(st.lists(st.sets(st.integers(0, len(tests) - 1), min_size=1, max_size=5), max_size=4)):
        rules.append(Draft(draw(st.integers(1, len(places))), tuple(sorted(places)), draw(st.integers(0, 3))))
    return data, tests, DraftList(tuple(rules), draw(st.integers(0, 3)))


def plain(tests, draft):
    rules = (Rule((AtLeast(it.needed, tuple(tests[place] for place in it.tests)),), it.label) for it in draft.rules)
    return RuleList(tuple(rules), draft.fallback)


def errors(rule_list, data):
    return np.count_nonzero(predict(rule_list, data) != data.labels)


@given(drafts())
def test_bits_count_as_rows_do(example):
    data, tests, draft = example
    pool = Pool(tests, data)
    assert pool.errors(draft) == errors(plain(tests, draft), data)
    verdicts = np.bincount(predict(plain(tests, draft), data), minlength=4)
    assert [rows.bit_count() for rows in pool.verdicts(draft)] == list(verdicts)
    assert list(pool.count(pool.classes[0])) == [
        bits_of(holds(it, data) & (data.labels == 0)).bit_count() for it in tests
    ]


@given(drafts(), st.sampled_from([0.4, 3]))
def test_polishing_never_raises_the_cost(example, price):
    data, tests, draft = example
    pool = Pool(tests, data)
    assert pool.cost(polish(pool, draft, price), price) <= pool.cost(draft, price) + 1e-9


@settings(max_examples=300)
@given(drafts())
def test_sets_and_round_numbers_spoil_no_more_rows_than_they_mend(example):
    data, tests, draft = example
    assert errors(RuleList(finish(tests, draft, data), draft.fallback), data) <= errors(plain(tests, draft), data)


@settings(max_examples=60)
@given(datasets())
def test_any_table_gets_a_list_no_worse_than_its_commonest_class(data):
    assert errors(auto.learn(data, Options(), SILENT), data) <= len(data) - data.class_counts().max()


@given(datasets(most_rows=19))
def test_a_small_table_without_clashes_is_followed_exactly(data):
    cells = np.nan_to_num([np.zeros(len(data)), *(feature.data for feature in data.features)], nan=7)
    data = data.subset(np.unique(cells, axis=1, return_index=True)[1])
    assert errors(auto.learn(data, Options(), SILENT), data) == 0
