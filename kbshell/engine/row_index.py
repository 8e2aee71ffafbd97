"""Finds the one of many rules that decides a fully answered case, without trying each.

The constants that a column is tested against cut its values into *bands*: each constant, and each stretch between two.
Rules are dealt into *layers*, within which the tests on the way to any rule are alike or share no band. A case then
takes one step for each column in each layer, however many rules there are.
"""

import sys
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

from kbshell.core import ir
from kbshell.core.types import ANY, APPROXIMATE

# The numbers at which runs of bands start and stop, by turns.
Bands = tuple[int, ...]

FEWEST_RULES = 64
_MOST_COLUMNS = 16
# So many bands are tried for an unknown value, to show that it matters.
_GUESSES = (0.5, 0.0, 0.99, 0.3)


class Irregular(Exception):
    """The rules are not like the rows of a table."""


class Fork:
    """From each of `starts` up to its stop, the bands lead on to a fork, or in the last column to a rule's position."""

    __slots__ = ("_by_test", "_covered", "_of_rank", "_rank", "starts", "stops", "targets")

    def __init__(self) -> None:
        self.starts: list[int] = []
        self.stops: list[int] = []
        self.targets: list[Any] = []
        self._by_test: dict[Bands, Fork] = {}
        self._covered: list[int] = []
        self._of_rank: list[int] = []
        self._rank = -1

    def add(self, tests: Sequence[Bands], position: int, rank: int) -> bool:
        """Says whether the rule has a place here. Rules come in the order of their ranks."""
        test, *rest = tests
        if rest:
            if test not in self._by_test:
                if not self._claim(test, 0):
                    return False
                self._by_test[test] = Fork()
                self._lead(test, self._by_test[test])
            return self._by_test[test].add(rest, position, rank)
        if is_free := self._claim(test, rank):
            self._lead(test, position)
        return is_free

    def _claim(self, test: Bands, rank: int) -> bool:
        if rank != self._rank:
            self._rank, self._of_rank = rank, []
        taken = self._of_rank
        for start, stop in _runs(test):
            if (at := bisect_right(taken, start)) % 2 or bisect_left(taken, stop) > at:
                return False
        for run in _runs(test):
            _cover(taken, *run)
        return True

    def _lead(self, test: Bands, target: Any) -> None:
        """The bands that lead somewhere already keep doing so."""
        for run in _runs(test):
            for start, stop in _cover(self._covered, *run):
                at = bisect_left(self.starts, start)
                self.starts.insert(at, start)
                self.stops.insert(at, stop)
                self.targets.insert(at, target)


class RowIndex:
    """`marks` are each subject's constants, in order. `ranks` and `sayings` are by a clause's position.

    The position after the last, `nothing`, stands for no clause. Two clauses with the same saying cannot disagree.
    A case in which two `guesses` at its unknown values lead to different sayings is left unknown by the ranks.
    """

    def __init__(self, clauses: Sequence[ir.Clause], default: Any) -> None:
        rows = [ir.conjuncts(clause.condition) for clause in clauses]
        parts = {part: _subject(part) for part in dict.fromkeys(part for row in rows for part in row)}
        marks: dict[ir.Expression, set[Any]] = defaultdict(set)
        for part, subject in parts.items():
            marks[subject].update(mark for test in _tests(part) for mark in parts_of(test)[2])
        if not 0 < len(marks) <= _MOST_COLUMNS:
            raise Irregular
        ordered = {subject: sorted(found) for subject, found in marks.items()}
        bands = {part: bands_of(part, ordered[subject]) for part, subject in parts.items()}
        # Only in the last column can a rule give way to those above it, so that is the place for ranges that nest.
        breadth: dict[ir.Expression, int] = defaultdict(int)
        for part, subject in parts.items():
            breadth[subject] += sum(stop - start - 1 for start, stop in _runs(bands[part]))
        self.subjects = sorted(marks, key=breadth.__getitem__)
        self.marks = [ordered[subject] for subject in self.subjects]
        self.nothing = len(clauses)
        self.ranks = _numbered([*(clause.rank for clause in clauses), None])
        self.sayings = _numbered([*(c if c.computed else c.constant for c in clauses), default])
        # An open rule's formula may have a problem to report.
        guesses = () if any(clause.computed for clause in clauses) else _GUESSES
        self.guesses = [[2 * int(len(marks) * share) + 1 for marks in self.marks] for share in guesses]
        self.layers: list[Fork] = []
        whole: dict[ir.Expression, Bands] = {subject: (0, 2 * len(ordered[subject]) + 1) for subject in self.subjects}
        for position, row in enumerate(rows):
            tests = whole.copy()
            for part in row:
                so_far = tests[subject := parts[part]]
                tests[subject] = bands[part] if so_far is whole[subject] else _shared(2, [so_far, bands[part]])
            self._deal(list(tests.values()), position)

    def winner(self, bands: Sequence[int]) -> int | None:
        """The position of the clause that decides, given each subject's band. None if rivals of one rank meet."""
        ranks, best, is_tie = self.ranks, self.nothing, False
        for layer in self.layers:
            found: Any = layer
            for band in bands:
                at = bisect_right(found.starts, band) - 1
                if at < 0 or band >= found.stops[at]:
                    break
                found = found.targets[at]
            else:
                if ranks[found] < ranks[best]:
                    best, is_tie = found, False
                elif ranks[found] == ranks[best] and self.sayings[found] != self.sayings[best]:
                    is_tie = True
        return None if is_tie else best

    def _deal(self, tests: list[Bands], position: int) -> None:
        if not any(layer.add(tests, position, self.ranks[position]) for layer in reversed(self.layers)):
            if len(self.layers) ** 2 > 4 * self.nothing:
                raise Irregular
            self.layers.append(Fork())
            self.layers[-1].add(tests, position, self.ranks[position])


_indexes: WeakKeyDictionary[ir.Decision, RowIndex | None] = WeakKeyDictionary()


def index_of(decision: ir.Decision) -> RowIndex | None:
    """For a slot that only its many certain rules, and else its default, decide."""
    if len(decision.clauses) < FEWEST_RULES:
        return None
    if decision not in _indexes:
        is_plain = decision.attribute and not (decision.is_input or decision.is_total or decision.hypotheses)
        is_certain = decision.fact is None and all(c.certainty == 1 and not c.by_match for c in decision.clauses)
        # The formula of a rule, unlike that of a row, can have a problem though it is outranked.
        is_quiet = all(c.rule.row or not c.computed or c.rank == decision.clauses[0].rank for c in decision.clauses)
        try:
            _indexes[decision] = (
                RowIndex(decision.clauses, decision.default) if is_plain and is_certain and is_quiet else None
            )
        except Irregular:
            _indexes[decision] = None
    return _indexes[decision]


def band_of(marks: list[Any], value: Any) -> int:
    return bisect_left(marks, value) + bisect_right(marks, value)


def _tests(node: ir.Condition) -> Iterator[ir.Test]:
    if isinstance(node, ir.Junction):
        yield from (test for operand in node.operands for test in _tests(operand))
    elif isinstance(node, ir.Test) and node.is_plain and not node.has_choice:
        yield node
    else:
        raise Irregular


def _subject(node: ir.Condition) -> ir.Expression:
    """The one expression that all its tests hold against constants."""
    subjects = {parts_of(test)[0] for test in _tests(node)}
    if len(subjects) != 1 or (subject := subjects.pop()).type in (APPROXIMATE, ANY) or not subject.operands:
        raise Irregular
    return subject


def parts_of(test: ir.Test) -> tuple[ir.Expression, str, list[Any]]:
    """Its subject, the name of its comparison, and its constants."""
    call = test.predicate
    if not isinstance(call, ir.Call):
        return call, "=", [True]
    subject, *others = call.arguments
    values = [each.value for each in others if isinstance(each, ir.Constant) and each.type is not APPROXIMATE]
    if len(values) < len(others):
        raise Irregular
    if isinstance(subject, ir.Call) and (subject.form.name, call.form.name, values) == ("starts_with", "=", [True]):
        text, start = subject.arguments
        if isinstance(start, ir.Constant) and 0 < ord(start.value[-1:] or "\0") < sys.maxunicode:
            # The texts that begin alike stand together in order.
            return text, "until", [start.value, start.value[:-1] + chr(ord(start.value[-1]) + 1)]
    return subject, call.form.name, sorted(values[0]) if isinstance(values[0], frozenset) else values


def bands_of(node: ir.Condition, marks: list[Any]) -> Bands:
    """Those in which it holds."""
    if isinstance(node, ir.Junction):
        return _shared(node.count, [bands_of(operand, marks) for operand in node.operands])
    assert isinstance(node, ir.Test)
    _, sign, constants = parts_of(node)
    own, end = [band_of(marks, mark) for mark in constants], 2 * len(marks) + 1
    low, high = own[0], own[-1] + 1
    stretches = {"<": (0, low), "<=": (0, high), ">": (high, end), ">=": (low, end), "between": (low, max(low, high))}
    stretches["until"] = low, high - 1
    edges = stretches.get(sign) or tuple(edge for band in own for edge in (band, band + 1))
    toggles = (*edges, 0, end) if node.negated != (sign == "!=") else edges
    return tuple(sorted(edge for edge, count in Counter(toggles).items() if count % 2))


def _shared(count: int, sets: list[Bands]) -> Bands:
    """The bands that lie in at least so many of the sets."""
    changes: dict[int, int] = defaultdict(int)
    for bands in sets:
        for turn, edge in enumerate(bands):
            changes[edge] += -1 if turn % 2 else 1
    edges, depth = [], 0
    for edge in sorted(changes):
        if (depth >= count) != ((depth := depth + changes[edge]) >= count):
            edges.append(edge)
    return tuple(edges)


def _runs(bands: Sequence[int]) -> Iterator[tuple[int, int]]:
    return zip(bands[::2], bands[1::2], strict=True)


def _cover(covered: list[int], start: int, stop: int) -> list[tuple[int, int]]:
    """Adds a run, and gives its parts that were not covered before."""
    left, right = bisect_left(covered, start), bisect_right(covered, stop)
    stretches = list(pairwise([start, *covered[left:right], stop]))[left % 2 :: 2]
    covered[left:right] = [start] * (1 - left % 2) + [stop] * (1 - right % 2)
    return [(low, high) for low, high in stretches if low < high]


def _numbered(things: list[Any]) -> list[int]:
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(thing, len(numbers)) for thing in things]
