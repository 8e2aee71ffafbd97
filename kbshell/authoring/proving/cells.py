"""What the encoding knows of a slot and of a condition."""

from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import z3

from kbshell import model as m
from kbshell.authoring.proving.logic import Term, choose, least, real
from kbshell.engine.plan import Clause

ZERO, ONE = real(0), real(1)


@dataclass
class Cell:
    """`value` and `certainty` mean something only where `known` holds; a certainty of None is 1.

    For each clause, `fired` says where it fires, `reached` where no higher rank has spoken, and `decides` where it
    gives the slot's value or ties. `faults` are by the name that a problem would bear.
    """

    known: Term
    value: Term
    certainty: Term | None = None
    barred: Term = False
    conflict: Term = False
    spoilt_total: Term = False
    fired: dict[Clause, Term] = field(default_factory=dict)
    reached: dict[Clause, Term] = field(default_factory=dict)
    decides: dict[Clause, Term] = field(default_factory=dict)
    given: dict[Clause, Term] = field(default_factory=dict)
    faults: dict[str, Term] = field(default_factory=dict)
    log_odds: dict[m.Scalar, Term] = field(default_factory=dict)


class Truth(NamedTuple):
    """Where a condition is above 0 and below 0. `grade` is its certainty, if that can be other than -1, 0 or 1."""

    yes: Term
    no: Term
    grade: Term | None = None
    never_unknown: bool = False

    @property
    def graded(self) -> Term:
        return choose(self.yes, ONE, choose(self.no, -ONE, ZERO)) if self.grade is None else self.grade

    def flipped(self) -> "Truth":
        return Truth(self.no, self.yes, None if self.grade is None else -self.grade, self.never_unknown)


def sure(certainty: Term | None) -> Term:
    return ONE if certainty is None else certainty


def least_certainty(certainties: list[Term | None]) -> Term | None:
    doubts = [certainty for certainty in certainties if certainty is not None]
    return reduce(least, doubts) if doubts else None


def sort_of(kind: m.Kind | None) -> Term:
    return z3.BoolSort() if kind is m.Kind.BOOLEAN else z3.RealSort() if kind and kind.numeric else z3.IntSort()


def blank(kind: m.Kind | None) -> Term:
    """Any value of the kind, to stand where there is none. An Int, so that whole numbers are seen to stay whole."""
    return False if kind is m.Kind.BOOLEAN else z3.IntVal(0)
