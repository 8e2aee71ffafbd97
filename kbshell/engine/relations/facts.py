"""The facts of one relation, with the indexes that rules have asked of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from math import isqrt
from operator import itemgetter
from random import Random
from typing import Any

from kbshell import model as m
from kbshell.core.numbers import nearest
from kbshell.engine.reference.state import Answers, Conflict, Firing, Problem

Columns = tuple[int, ...]
_Feed = Callable[[Sequence[m.Row]], object]

# A sample of this many times the square root of the facts holds about eight pairs for each fact that shares a key.
_SAMPLE_FACTOR = 4


class Facts:
    """Equal only to itself. Facts grow while their relation is being derived, and may be shared once it is.

    They take over the list that they are made from. It may hold repeats, which are weeded out only when `rows` is
    needed. An index key is a tuple, or the bare value when there is one column.
    """

    def __init__(self, width: int, rows: list[m.Row]) -> None:
        self.width = width
        self.listed = rows
        self._views: dict[object, Any] = {}
        self._feeds: list[_Feed] = []
        self._spreads: dict[tuple[Columns, int], float] = {}
        self._indexed = 0
        self._public: frozenset[m.Row] | None = None

    def __reduce__(self) -> tuple[type["Facts"], tuple[int, list[m.Row]]]:
        return Facts, (self.width, self.listed)

    @cached_property
    def members(self) -> set[m.Row] | frozenset[m.Row]:
        return set(self.listed)

    @cached_property
    def rows(self) -> list[m.Row]:
        """The distinct facts in order of arrival."""
        if len(self.members) < len(self.listed):
            self.listed = list(dict.fromkeys(self.listed))
        return self.listed

    def public(self, relation: m.Relation) -> frozenset[m.Row]:
        """The facts as callers get them."""
        if self._public is None:
            self._public = frozenset(with_numbers(relation, self.members, nearest))
        return self._public

    @classmethod
    def finished(cls, width: int, batches: Iterable[list[m.Row]]) -> "Facts":
        """Facts that will not grow, so that their one set can be handed out."""
        facts = cls(width, [])

        def listing(batch: list[m.Row]) -> list[m.Row]:
            facts.listed += batch
            return batch

        # Each batch is hashed as it comes, while it is still in the processor's cache.
        facts.members = frozenset(chain.from_iterable(map(listing, batches)))
        return facts

    def refresh(self) -> None:
        """Brings the indexes up to date with the rows."""
        if self._feeds and self._indexed < len(self.rows):
            fresh = self.rows[self._indexed :]
            for feed in self._feeds:
                feed(fresh)
        self._indexed = len(self.rows)

    def keys(self, columns: Columns) -> Set[Any]:
        """The keys that occur in these columns."""
        if len(columns) == self.width > 1:
            return self.members
        if (keys := self._views.get(columns)) is None:
            keys, key_of = set(), _getter(columns)
            self._publish(columns, keys, lambda rows: keys.update(map(key_of, rows)))
        return keys

    def groups(self, columns: Columns, wanted: Columns, each_fact: bool = False) -> dict[Any, list[Any]]:
        """The wanted cells by key, bare if there is one. Facts that agree in them may come once, unless `each_fact`."""
        name = (columns, wanted, not each_fact and len({*columns, *wanted}) < self.width)
        if (groups := self._views.get(name)) is None:
            groups = defaultdict(list)
            key_of, cells_of = _getter(columns), _getter(wanted)
            merges = name[-1]

            def feed(rows: Sequence[m.Row]) -> None:
                if not columns:
                    groups[()] += dict.fromkeys(map(cells_of, rows)) if merges else map(cells_of, rows)
                    return
                pairs = zip(map(key_of, rows), map(cells_of, rows), strict=True)
                for key, cells in dict.fromkeys(pairs) if merges else pairs:
                    groups[key].append(cells)

            self._publish(name, groups, feed)
        return groups

    def mapping(self, columns: Columns, wanted: Columns) -> dict[Any, Any] | None:
        """The wanted cells by key, or None if a key has several rows. It is for facts that have stopped growing."""
        name = ("mapping", columns, wanted)
        if name not in self._views:
            rows = self.listed
            mapping = dict(zip(map(_getter(columns), rows), map(_getter(wanted), rows), strict=True))
            self._views[name] = mapping if len(mapping) == len(rows) else None
        found: dict[Any, Any] | None = self._views[name]
        return found

    def spread(self, columns: Columns) -> float:
        """About how many rows a key finds, judged by how often the rows of a sample share one."""
        rows = self.listed
        count = len(rows)
        if not columns or count < 2:
            return count
        if (spread := self._spreads.get((columns, count.bit_length()))) is None:
            sample = list(map(rows.__getitem__, _sample_positions(count)))
            size = len(sample)
            pairs = sum(n * (n - 1) for n in Counter(map(_getter(columns), sample)).values())
            spread = self._spreads[columns, count.bit_length()] = 1 + (count - 1) * pairs / (size * (size - 1))
        return spread

    def _publish(self, name: object, view: object, feed: _Feed) -> None:
        """Other threads see a view only when it is whole."""
        self.refresh()
        feed(self.rows)
        self._feeds.append(feed)
        self._views[name] = view


@dataclass(frozen=True, eq=False)
class Start:
    """A case's answer for a relation: all the facts that it holds before its rules are tried.

    After a step it also carries the `next` rules that fired or were open, and what went wrong on the way.
    `before` holds the answers of the step before, for explanations; earlier ones are let go.
    """

    facts: Facts
    firings: tuple[Firing, ...] = ()
    complete: bool = True
    problems: tuple[Problem, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    step: int = 0
    before: Answers | None = None


def with_numbers(relation: m.Relation, rows: Collection[m.Row], convert: Callable[[Any], Any]) -> Collection[m.Row]:
    """The rows with each distinct cell of a `number` column converted."""
    if not rows or all(column.kind is not m.Kind.NUMBER for column in relation.columns):
        return rows
    columns: list[Iterable[Any]] = [map(itemgetter(at), rows) for at in range(len(relation.columns))]
    for at, column in enumerate(relation.columns):
        if column.kind is m.Kind.NUMBER:
            cells = list(columns[at])
            columns[at] = map({cell: convert(cell) for cell in set(cells)}.__getitem__, cells)
    return list(zip(*columns, strict=True))


@lru_cache(maxsize=64)
def _sample_positions(count: int) -> list[int]:
    """Random, because rows that share a key are often neighbours, and even steps would miss them all."""
    return Random(0).sample(range(count), min(count, _SAMPLE_FACTOR * isqrt(count)))


def _getter(columns: Columns) -> Callable[[m.Row], Any]:
    return itemgetter(*columns) if columns else lambda row: ()
