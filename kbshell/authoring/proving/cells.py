"""What the encoding knows of a slot and of a condition."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import z3

from kbshell.authoring.proving.logic import Term, choose, either, least, real
from kbshell.core.ir import Clause
from kbshell.core.types import BOOLEAN, Type

ZERO, ONE = real(0), real(1)


class Bounds(NamedTuple):
    """Of an open total, in the cases where it `has` them."""

    has: Term
    low: Term
    high: Term
    certainty: Term


@dataclass
class Cell:
    """`value` and `certainty` mean something only where `known` holds; a certainty of None is 1.

    It has no value where its question is `barred`, or where it is `unconcluded`.
    For each clause, `fired` says where it fires, `reached` where no higher rank has spoken, and `decides` where it
    gives the slot's value or ties. `faults` are by the name that a problem would bear.
    """

    known: Term
    value: Term
    certainty: Term | None = None
    barred: Term = False
    unconcluded: Term = False
    bounds: Bounds | None = None
    conflict: Term = False
    spoilt_total: Term = False
    fired: dict[Clause, Term] = field(default_factory=dict)
    reached: dict[Clause, Term] = field(default_factory=dict)
    decides: dict[Clause, Term] = field(default_factory=dict)
    given: dict[Clause, Term] = field(default_factory=dict)
    faults: dict[str, Term] = field(default_factory=dict)
    log_odds: dict[Any, Term] = field(default_factory=dict)

    @property
    def terms(self) -> list[Term]:
        """All that a reader can learn from it."""
        state = self.known, self.barred, self.unconcluded, self.value, sure(self.certainty)
        return [*state, *self.log_odds.values(), *(self.bounds or ())]

    @property
    def has_bounds(self) -> Term:
        """Where it is known, or known to lie between two numbers."""
        return either(self.known, self.bounds.has if self.bounds else False)


class Truth(NamedTuple):
    """Where a condition is above 0 and below 0. `grade` is its certainty, if that can be other than -1, 0 or 1."""

    yes: Term
    no: Term
    grade: Term | None = None
    never_unknown: bool = False

    @property
    def graded(self) -> Term:
        return choose(self.yes, ONE, choose(self.no, -ONE, ZERO)) if self.grade is None else self.grade


def sure(certainty: Term | None) -> Term:
    return ONE if certainty is None else certainty


def least_certainty(certainties: list[Term | None]) -> Term | None:
    doubts = [certainty for certainty in certainties if certainty is not None]
    return reduce(least, doubts) if doubts else None


def blank(held_as: Type) -> Term:
    """Any value of the type, to stand where there is none. An Int, so that whole numbers are seen to stay whole."""
    return False if held_as is BOOLEAN else z3.IntVal(0)
