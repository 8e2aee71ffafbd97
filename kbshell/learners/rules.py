"""The plain form in which a method returns its rules, and their meaning on encoded rows.

A test is true, false or, where it reads an unknown value, neither. A rule fires when all its tests are true, and the
first rule that fires decides the row. `column` is a place in `Dataset.features`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from kbshell.learners.dataset import Dataset, Floats, Indices, Mask

UNDECIDED = -1

# The engine takes numbers this close, as a share of their size, for equal.
_CLOSENESS = 1e-12


@dataclass(frozen=True, slots=True)
class OneOf:
    """A symbol column has one of the codes or, if `negated`, a known value that is none of them."""

    column: int
    codes: tuple[int, ...]
    negated: bool = False


@dataclass(frozen=True, slots=True)
class InGroup:
    column: int
    group: str


@dataclass(frozen=True, slots=True)
class Threshold:
    """`column <= value` or, if `above`, `column > value`."""

    column: int
    value: float
    above: bool = False


@dataclass(frozen=True, slots=True)
class Unknown:
    """`column is unknown` or, if `negated`, `column is known`."""

    column: int
    negated: bool = False


@dataclass(frozen=True, slots=True)
class AtLeast:
    """At least `count` of the tests hold. One of them is written with `or`, and all of them with `and`."""

    count: int
    tests: tuple[Test, ...]


@dataclass(frozen=True, slots=True)
class Not:
    test: Test


Test = OneOf | InGroup | Threshold | Unknown | AtLeast | Not


@dataclass(frozen=True, slots=True)
class Rule:
    tests: tuple[Test, ...]
    label: int


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A class's prior, and tests with their chances in that class and outside it, and whether only a yes counts."""

    label: int
    prior: float
    triples: tuple[tuple[Test, float, float, bool], ...]


class Item(NamedTuple):
    """A part of a sum. It counts where all its tests hold: once, or `per` unit of a column above `zero`."""

    tests: tuple[Test, ...]
    per: int | None = None
    zero: float = 0

    @property
    def size(self) -> int:
        return len(self.tests) + (self.per is not None)


@dataclass(frozen=True, slots=True)
class Card:
    """Items with their points.

    For an amount, they are added to `start`. For the class `label`, `chances` holds its probability at each total, and
    it is concluded from a total of `cut`.
    """

    items: tuple[tuple[Item, float], ...]
    start: float = 0
    label: int = 0
    chances: tuple[tuple[int, float], ...] = ()
    cut: int = 0


@dataclass(frozen=True, slots=True)
class RuleList:
    """Rules in order, and the class of the rows that none decides, if they get one.

    `disjoint` promises that no case fires rules of two classes, so that they need no priorities. `notes` are sentences
    for the user. A method that gives `hypotheses` or a `card` gives no rules.
    """

    rules: tuple[Rule, ...]
    fallback: int | None
    notes: tuple[str, ...] = ()
    disjoint: bool = False
    hypotheses: tuple[Hypothesis, ...] = ()
    card: Card | None = None


def holds(test: Test, data: Dataset, truth: bool = True, rows: Indices | None = None) -> Mask:
    """For each row, or each of `rows`, whether the test is true or, with `truth` false, whether it is false."""
    match test:
        case Not():
            return holds(test.test, data, not truth, rows)
        case AtLeast():
            agreeing = np.zeros(len(data if rows is None else rows), np.int32)
            for part in test.tests:
                agreeing += holds(part, data, truth, rows)
            return agreeing >= (test.count if truth else len(test.tests) - test.count + 1)
    feature = data.features[test.column] if rows is None else data.features[test.column].subset(rows)
    if isinstance(test, Unknown):
        return feature.known if test.negated == truth else ~feature.known
    if isinstance(test, Threshold):
        edge = test.value + abs(test.value) * _CLOSENESS
        return feature.data > edge if test.above == truth else feature.data <= edge
    if isinstance(test, InGroup):
        codes, inside = tuple(dict(feature.groups)[test.group]), truth
    else:
        codes, inside = test.codes, test.negated != truth
    if inside and len(codes) == 1:
        return np.asarray(feature.data == codes[0])
    # The place after the last value is the one that MISSING indexes.
    passes = np.append(np.full(len(feature.values), not inside), False)
    passes[list(codes)] = inside
    return np.asarray(passes[feature.data])


def covered(tests: tuple[Test, ...], data: Dataset) -> Mask:
    """The rows where all the tests are true."""
    mask = np.ones(len(data), np.bool_)
    for test in tests:
        mask &= holds(test, data)
    return mask


def units(item: Item, data: Dataset) -> Floats:
    """How many times the item counts in each row."""
    each = 1.0 if item.per is None else np.nan_to_num(data.features[item.per].data - item.zero)
    return np.asarray(covered(item.tests, data) * each)


def deciders(rules: tuple[Rule, ...], data: Dataset) -> Indices:
    """For each row, the place of the first rule that fires, or the number of rules if none does."""
    places = np.full(len(data), len(rules), np.intp)
    # Neighbouring rules of a tree begin alike, so the rows that pass their common tests are found once.
    passing, previous = [np.arange(len(data))], Rule((), UNDECIDED)
    for place, rule in enumerate(rules):
        common = sum(takewhile(bool, map(eq, previous.tests, rule.tests)))
        del passing[common + 1 :]
        for test in rule.tests[common:]:
            passing.append(passing[-1].compress(holds(test, data, rows=passing[-1])))
        places[passing[-1]] = np.minimum(places[passing[-1]], place)
        previous = rule
    return places


def predict(rule_list: RuleList, data: Dataset) -> Indices:
    """Each row's class, or UNDECIDED. For a method's own choices: reported accuracy comes from the engine."""
    last = UNDECIDED if rule_list.fallback is None else rule_list.fallback
    labels = np.array([*(rule.label for rule in rule_list.rules), last], np.intp)
    return labels[deciders(rule_list.rules, data)]


def without_idle_rules(rule_list: RuleList, data: Dataset) -> RuleList:
    """The list without the rules that decide none of the rows."""
    busy = set(np.unique(deciders(rule_list.rules, data)).tolist())
    return replace(rule_list, rules=tuple(rule for place, rule in enumerate(rule_list.rules) if place in busy))
