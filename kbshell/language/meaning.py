"""What reading one statement gives, and what the checks across statements need of it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from kbshell import model as m
from kbshell.dependencies import Slot
from kbshell.language.notes import Note
from kbshell.language.symbols import Domain, Symbols


class Edges(NamedTuple):
    """For each slot that a statement decides: the slots it reads, and those it tests for absence, with the means."""

    reads: dict[Slot, set[Slot]]
    absences: list[tuple[Slot, Slot, str]]


class Demand(NamedTuple):
    """Something that another statement must, or must not, define."""

    sort: str
    key: Hashable
    start: int
    end: int


@dataclass(slots=True)
class Meaning:
    """What a statement comes to. `defines` holds the sort and the key of what no other statement may define."""

    symbols: Symbols
    line: int
    item: m.Statement | None = None
    names: tuple[str, ...] = ()
    domains: tuple[Domain, ...] = ()
    defines: tuple[str, Hashable] | None = None
    notes: tuple[Note, ...] = ()
    demands: tuple[Demand, ...] = ()
    failed: bool = False
    tests_absence: bool = False
    edges: Edges | None = field(default=None, repr=False)
