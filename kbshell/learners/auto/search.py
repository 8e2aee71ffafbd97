"""The search for one rule: a beam over conjunctions, then hill climbing that may loosen it to sets and votes."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple, Protocol

import numpy as np

from kbshell.learners.auto.pool import MOST_VOTERS, RULE_SIZE, VOTE_SIZE, Draft, Places, Pool, with_test
from kbshell.learners.dataset import Floats
from kbshell.learners.rules import Threshold

_BEAM_WIDTH = 4
# The beam gives up after so many tests that bring no better rule, unless the rows are so few that it soon ends anyway.
_PATIENCE = 2
_FEW_ROWS = 32


class Merit(Protocol):
    """The worth of a rule of this size that fires on so many good and bad rows; takes numbers or arrays."""

    def __call__(self, good: Any, bad: Any, size: Any, /) -> Any: ...


class _Partial(NamedTuple):
    tests: Places
    good: int
    bad: int


@dataclass(frozen=True, slots=True)
class Search:
    """For a rule of class `label` that fires on the `good` rows and not on the `bad`. Other rows do not matter.

    The rule has `room` for so many tests, and as a vote for so many `voters`.
    """

    pool: Pool
    label: int
    good: int
    bad: int
    merit: Merit
    room: float = inf
    voters: int = MOST_VOTERS

    def worth(self, rule: Draft) -> float:
        fired, size = self.pool.fired(rule), self.pool.size(rule.needed, rule.tests)
        return float(self.merit(self.pool.weigh(fired & self.good), self.pool.weigh(fired & self.bad), size))

    def find(self) -> Draft | None:
        tests = self._conjunction() if self.good else ()
        return self.climb(Draft(len(tests), tests, self.label)) if tests else None

    def climb(self, rule: Draft) -> Draft:
        """Drops, adds or swaps one test at a time while that helps."""
        while (better := max((rule, *self._neighbours(rule)), key=self.worth)) != rule:
            rule = better
        return rule

    def _conjunction(self) -> Places:
        pool, beam = self.pool, [_Partial((), self.good, self.bad)]
        rows = (self.good | self.bad).bit_count()
        base_rate = pool.weigh(self.good) / (pool.weigh(self.good | self.bad) + 1)
        patience = _PATIENCE if rows > _FEW_ROWS else rows
        best: Places = ()
        best_worth = -inf
        while beam and (length := len(beam[0].tests) + 1) <= min(len(best) + patience, self.room):
            good = np.array([pool.count(partial.good) for partial in beam])
            bad = np.array([pool.count(partial.bad) for partial in beam])
            useless = (good == 0) | (bad == [[pool.weigh(partial.bad) if partial.tests else -1] for partial in beam])
            worth = self.merit(good, bad, length + RULE_SIZE) + pool.tie_breaks[self.label]
            worth[useless] = -inf
            parent, test = divmod(int(worth.argmax()), len(pool.tests))
            if worth[parent, test] > best_worth:
                best, best_worth = with_test(beam[parent].tests, test), worth[parent, test]
            promise = _significance(good, bad, base_rate) + pool.tie_breaks[self.label]
            promise[useless | (bad == 0) | (self.merit(good, 0, length + 1 + RULE_SIZE) <= best_worth)] = -inf
            beam = self._next_beam(beam, promise)
        return best

    def _next_beam(self, beam: list[_Partial], promise: Floats) -> list[_Partial]:
        """The most promising extensions, without repeats or neighbouring cuts of one column."""
        chosen: dict[object, _Partial] = {}
        for _ in range(4 * _BEAM_WIDTH):
            parent, place = divmod(int(promise.argmax()), promise.shape[1])
            if promise[parent, place] == -inf or len(chosen) == _BEAM_WIDTH:
                break
            promise[parent, place] = -inf
            (tests, good, bad), test, rows = beam[parent], self.pool.tests[place], self.pool.rows[place]
            longer = _Partial(with_test(tests, place), good & rows, bad & rows)
            if all(longer[1:] != other[1:] for other in chosen.values()):
                chosen.setdefault((parent, (test.column, test.above) if isinstance(test, Threshold) else test), longer)
        return list(chosen.values())

    def _neighbours(self, rule: Draft) -> Iterator[Draft]:
        needed, tests, label = rule
        shorter = [tests[:place] + tests[place + 1 :] for place in range(len(tests))]
        forms = [(fewer, rest) for rest in shorter for fewer in (needed - 1, needed) if 0 < fewer <= len(rest)]
        forms += [self._extended(needed, rest) for rest in shorter]
        if len(tests) < min(len(self.pool.tests), self.room):
            forms += [self._extended(needed + 1, tests), self._extended(needed, tests)]
        return (Draft(*form, label) for form in forms if len(form[1]) <= self.voters or not self.pool.is_vote(*form))

    def _extended(self, needed: int, tests: Places) -> tuple[int, Places]:
        """With the best further test, which decides the rows that are one short."""
        pool = self.pool
        sure = pool.passing(needed, tests)
        short = pool.passing(needed - 1, tests) ^ sure
        good, bad = (pool.count(short & rows) + pool.weigh(sure & rows) for rows in (self.good, self.bad))
        size: float | Floats = len(tests) + 1 + RULE_SIZE
        families = {pool.family[test] for test in tests}
        if len(families) > needed:
            size += VOTE_SIZE
        elif len(families) == needed:
            size += VOTE_SIZE * np.all([pool.families != family for family in families], axis=0)
        worth = self.merit(good, bad, size) + pool.tie_breaks[self.label]
        worth[list(tests)] = -inf
        return needed, with_test(tests, int(worth.argmax()))


def _significance(good: Floats, bad: Floats, base_rate: float) -> Floats:
    """The log-likelihood ratio against the base rate. It sees a rule coming sooner than a merit does."""
    precision = (good + base_rate) / (good + bad + 1)
    ratio = good * np.log(precision / base_rate) + bad * np.log((1 - precision) / (1 - base_rate))
    return np.copysign(ratio, precision - base_rate)
