"""From drafts to rules for a reader: round thresholds, and values gathered into sets."""

from collections.abc import Iterator
from itertools import groupby

from kbshell.learners.auto.pool import DraftList
from kbshell.learners.auto.thresholds import exact, moved, rounded
from kbshell.learners.dataset import Dataset
from kbshell.learners.rules import AtLeast, OneOf, Rule, Test


def finish(tests: list[Test], draft: DraftList, data: Dataset) -> tuple[Rule, ...]:
    backwards = [Rule(worded(condition, data), label) for condition, label in moved(tests, draft, data, exact, rounded)]
    return tuple(reversed(backwards))


def worded(condition: AtLeast, data: Dataset) -> tuple[Test, ...]:
    tests = tuple(_gathered(condition.tests, negated=False, data=data))
    if len(tests) > condition.count:
        return (AtLeast(condition.count, tests),)
    return tuple(_gathered(tests, negated=True, data=data))


def _gathered(tests: tuple[Test, ...], negated: bool, data: Dataset) -> Iterator[Test]:
    """Joins one column's `=` tests, or its `!=` tests, into a set, or into the opposite set if that is shorter."""
    for column, run in groupby(
        tests, lambda it: it.column if isinstance(it, OneOf) and it.negated == negated else None
    ):
        if column is None:
            yield from run
            continue
        codes = tuple(code for test in run if isinstance(test, OneOf) for code in test.codes)
        others = tuple(code for code in range(len(data.features[column].values)) if code not in codes)
        opposite = 0 < len(others) < len(codes) + negated
        yield OneOf(column, others, not negated) if opposite else OneOf(column, codes, negated)
