"""Made-up cases, classified by a vote among the contest's lists.

Many lists together are right more often than any one of them. A list that imitates them keeps part of that gain.
"""

from dataclasses import replace
from math import exp, sqrt

import numpy as np

from kbshell.learners.auto.contest import Entrant
from kbshell.learners.auto.pool import Pool
from kbshell.learners.bitsets import mask_of
from kbshell.learners.dataset import Dataset, Indices
from kbshell.learners.rules import Test

_FROM_CLASSMATE = 0.4
_FROM_ANY_ROW = 0.1
_SPREAD = 1


def with_made_up_cases(
    tests: list[Test], data: Dataset, entrants: list[Entrant], count: int, random: np.random.Generator
) -> Dataset:
    """The rows, followed by `count` made-up cases."""
    parents = np.arange(len(data) + count) % len(data)
    cases = data.subset(parents)
    made_up = np.arange(len(data), len(cases))
    classmates = _classmates(data, parents[made_up], random)
    for feature, source in zip(cases.features, data.features, strict=True):
        luck = random.random(len(made_up))
        donors = np.where(luck < _FROM_CLASSMATE, classmates, parents[made_up])
        donors = np.where(luck > 1 - _FROM_ANY_ROW, random.integers(len(data), size=len(made_up)), donors)
        feature.data[made_up] = source.data[donors]
    cases.labels[made_up] = _verdicts(tests, cases.subset(made_up), entrants)
    return cases


def _classmates(data: Dataset, rows: Indices, random: np.random.Generator) -> Indices:
    """For each of the rows, a random one of its class."""
    counts, labels = data.class_counts(), data.labels[rows]
    by_class = np.argsort(data.labels, kind="stable")
    return np.asarray(by_class[(counts.cumsum() - counts)[labels] + random.integers(counts[labels])])


def _verdicts(tests: list[Test], cases: Dataset, entrants: list[Entrant]) -> Indices:
    """A list's say falls with each standard error by which it trails the winner."""
    # With a single class, the pool keeps the rows in their order.
    pool = Pool(tests, replace(cases, target=replace(cases.target, data=np.zeros_like(cases.labels))))
    fewest = min(entrant.errors for entrant in entrants)
    votes = np.zeros((len(cases.classes), len(cases)), np.int32)
    for entrant in entrants:
        say = np.int32(20 * exp((fewest - entrant.errors) / (_SPREAD * sqrt(fewest + 1))))
        for draft in entrant.drafts if say else ():
            for tally, rows in zip(votes, pool.verdicts(draft), strict=True):
                tally += say * mask_of(rows, len(cases))
    return np.asarray(votes.argmax(axis=0))
