"""From a tree's levels to one rule for each leaf, with its tests in order from the root."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import isinf

import numpy as np

from kbshell.learners.dataset import MISSING, Dataset, Indices, threshold_between
from kbshell.learners.rules import OneOf, Rule, Test, Threshold, Unknown
from kbshell.learners.trees.growth import LEAF, Level

# The branch of the values that no training row brought to a node.
_UNSEEN = -2


@dataclass(frozen=True, eq=False, slots=True)
class _Split:
    column: int
    branches: tuple[tuple[Test, _Node], ...]


# A leaf is its class.
_Node = _Split | int


def rules_of(levels: list[Level], data: Dataset, fallback: int, *, merge: bool) -> Iterator[Rule]:
    """With `merge`, branches that lead to the same rules become one."""
    pending: list[tuple[tuple[Test, ...], _Node]] = [((), _tree(levels, data, fallback, merge))]
    while pending:
        tests, node = pending.pop()
        if isinstance(node, _Split):
            paths = ((extended(tests, test, data), child) for test, child in reversed(node.branches))
            pending.extend((path, child) for path, child in paths if path is not None)
        elif tests:
            yield Rule(tests, node)


def extended(tests: tuple[Test, ...], test: Test, data: Dataset) -> tuple[Test, ...] | None:
    """The path with one more test; None if no value is left for it.

    Tests in a row on one column only narrow a set or an interval, so the new one replaces what it makes needless.
    """
    if isinstance(test, OneOf):
        return _narrowed(tests, test, len(data.features[test.column].values))
    if isinstance(test, Threshold):
        for place in reversed(range(len(tests))):
            earlier = tests[place]
            if not isinstance(earlier, Threshold) or earlier.column != test.column:
                break
            if earlier.above == test.above:
                return (*tests[:place], *tests[place + 1 :], test)
    return (*tests, test)


def _narrowed(tests: tuple[Test, ...], test: OneOf, values: int) -> tuple[Test, ...] | None:
    earlier = [other for other in tests if isinstance(other, OneOf) and other.column == test.column]
    if not earlier:
        return (*tests, test)
    possible = {code for code in range(values) if all((code in it.codes) != it.negated for it in earlier)}
    passing = {code for code in possible if (code in test.codes) != test.negated}
    if not passing or passing == possible:
        return tests if passing else None
    if tests[-1] is earlier[-1]:
        return _narrowed(tests[:-1], _naming(test.column, passing, set(range(values))), values)
    return (*tests, _naming(test.column, passing, possible))


def _naming(column: int, passing: set[int], possible: set[int]) -> OneOf:
    """A test for some of the possible values, which names them or else the others, whichever are fewer."""
    negated = 2 * len(passing) > len(possible)
    return OneOf(column, tuple(sorted(possible - passing if negated else passing)), negated)


def codes_of(level: Level, node: int, branch: int) -> list[int]:
    """The codes that take a branch."""
    return [code for code, leader in enumerate(level.leaders.get(node, ())) if leader == branch] or [branch]


def branch_test(level: Level, node: int, code: int, data: Dataset) -> Test:
    column = int(level.columns[node])
    if code == MISSING:
        return Unknown(column)
    if not data.features[column].numeric:
        return OneOf(column, tuple(codes_of(level, node, code)))
    if isinf(level.below[node]):
        return Unknown(column, negated=True)
    return Threshold(column, threshold_between(level.below[node], level.above[node]), above=bool(code))


def children_of(levels: list[Level], depth: int, node: int) -> list[tuple[int, int]]:
    """The code and the place of each child, the unknown branch last."""
    below = levels[depth + 1]
    first, last = below.parents.searchsorted((node, node + 1)).tolist()
    children = zip(below.codes[first:last].tolist(), range(first, last), strict=True)
    return sorted(children, key=lambda child: child[0] == MISSING)


def reachable(levels: list[Level]) -> list[Indices]:
    """At each depth, the nodes that no leaf stands above."""
    reached = [np.zeros(1, np.intp)]
    for level, below in pairwise(levels):
        split = np.zeros(len(level.columns), np.bool_)
        split[reached[-1]] = level.columns[reached[-1]] != LEAF
        reached.append(np.flatnonzero(split[below.parents]))
    return reached


def _tree(levels: list[Level], data: Dataset, fallback: int, merge: bool) -> _Node:
    # Equal subtrees are one object, so that they can be told equal at once.
    shapes: dict[tuple[tuple[Test, _Node], ...], _Split] = {}
    built: dict[int, _Node] = {}
    for depth, nodes in reversed(list(enumerate(reachable(levels)))):
        level, below, built = levels[depth], built, {}
        for node, column in zip(nodes.tolist(), level.columns[nodes].tolist(), strict=True):
            if column == LEAF:
                built[node] = int(level.labels[node])
                continue
            taken = children_of(levels, depth, node)
            children = {code: below[child] for branch, child in taken for code in codes_of(level, node, branch)}
            if merge and len(set(children.values())) == 1:
                built[node] = children.popitem()[1]
                continue
            branches = tuple(_branches(level, node, children, data, fallback, merge))
            built[node] = shapes.setdefault(branches, _Split(column, branches))
    return built[0]


def _branches(
    level: Level, node: int, children: dict[int, _Node], data: Dataset, fallback: int, merge: bool
) -> Iterator[tuple[Test, _Node]]:
    column, label = int(level.columns[node]), int(level.labels[node])
    values = len(data.features[column].values)
    seen = [code for code in children if code != MISSING]
    bundles: dict[_Node, tuple[list[int], _Node]] = {}
    for code in (*seen, _UNSEEN) if len(seen) < values else seen:
        child = children.get(code, label)
        bundles.setdefault(child if merge else code, ([], child))[0].append(code)
    for codes, child in bundles.values():
        if len(bundles) == 1:
            yield Unknown(column, negated=True), child
        elif len(codes) == 1 and codes != [_UNSEEN]:
            yield branch_test(level, node, codes[0], data), child
        elif codes != [_UNSEEN] or child != fallback:
            yield _shortest_test(column, set(codes), seen, values), child
    if MISSING in children:
        yield Unknown(column), children[MISSING]


def _shortest_test(column: int, codes: set[int], seen: list[int], values: int) -> OneOf:
    """As `_naming`, without going through all the values of a column that has thousands."""
    negated = _UNSEEN in codes
    named = set(seen) - codes if negated else codes
    if 2 * len(named) < values:
        return OneOf(column, tuple(sorted(named)), negated)
    every = set(range(values))
    return _naming(column, every - named if negated else named, every)
