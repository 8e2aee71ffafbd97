"""A condition as alternatives, each a conjunction of parts that may be tried in any order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.functions import OPERATORS
from kbshell.core.types import ANY

_MOST_ALTERNATIVES = 32


class Solution(NamedTuple):
    """One way to read an equation: the variable takes the expression's value once the others have theirs."""

    variable: str
    expression: ir.Expression
    needs: frozenset[str]


@dataclass(frozen=True, eq=False)
class Part:
    """Once all its `variables` have values, any part is a mere test. Its subclasses can also give them values.

    `position` is its place in the written order.
    """

    node: ir.Condition
    variables: frozenset[str]
    position: int = field(default=0, kw_only=True)


@dataclass(frozen=True, eq=False)
class Scan(Part):
    """A pattern whose terms are variables, constants and wildcards."""

    node: ir.Pattern

    @property
    def slot(self) -> int:
        return self.node.slot

    def known_columns(self, bound: Collection[str]) -> tuple[int, ...]:
        return tuple(
            column
            for column, term in enumerate(self.node.terms)
            if term is not None and (not isinstance(term, ir.Variable) or term.name in bound)
        )

    def free_columns(self, bound: Collection[str]) -> list[tuple[int, str]]:
        terms = enumerate(self.node.terms)
        return [(column, t.name) for column, t in terms if isinstance(t, ir.Variable) and t.name not in bound]


@dataclass(frozen=True, eq=False)
class Equation(Part):
    node: ir.Test
    solutions: tuple[Solution, ...]


@dataclass(frozen=True, eq=False)
class Choice(Part):
    branches: tuple["Conjunction", ...]


Conjunction = tuple[Part, ...]


class Splitter:
    """`scope` holds the variables that an aggregate shares with its surroundings.

    When `itemised`, matches that rest on different facts are told apart: each wildcard gets a name, in `wildcards`.
    """

    def __init__(self, scope: frozenset[str], itemised: bool = False) -> None:
        self._scope = scope
        self._itemised = itemised
        self._numbers = count()
        self.wildcards: list[str] = []

    def alternatives(self, condition: ir.Condition) -> list[Conjunction]:
        """Multiplies out each `or` that could bind a variable, as far as the alternatives stay few."""
        pending = [self._conjunction(condition)]
        found: list[Conjunction] = []
        while pending:
            parts = pending.pop()
            room = _MOST_ALTERNATIVES - len(found) - len(pending)
            choice = next((part for part in parts if isinstance(part, Choice) and len(part.branches) <= room), None)
            if choice is None:
                found.append(parts)
            else:
                pending += [replaced(parts, choice, branch) for branch in reversed(choice.branches)]
        return found

    def _conjunction(self, node: ir.Condition) -> Conjunction:
        if isinstance(node, ir.Match):
            return self._conjunction(node.operand)
        if (operands := ir.conjuncts(node)) != (node,):
            return tuple(part for operand in operands for part in self._conjunction(operand))
        if isinstance(node, ir.Pattern) and not node.negated:
            return self._pattern(node)
        if isinstance(node, ir.Test) and (equation := self._equation(node)).solutions:
            return (equation,)
        if branches := tuple(map(self._conjunction, branches_of(node))):
            parts = [part for branch in branches for part in branch]
            if any(type(part) is not Part for part in parts):
                # A variable that nothing binds keeps the choice from being taken as a mere test.
                unbound = {self._fresh().name} if self._itemised else set()
                return (Choice(node, frozenset(unbound.union(*(part.variables for part in parts))), branches),)
        return (Part(node, self._scope & node.variables, position=next(self._numbers)),)

    def _pattern(self, node: ir.Pattern) -> Conjunction:
        """`p(?x + 1)` is `p(?y) and ?y = ?x + 1`, so that either may come first."""
        terms = list(node.terms)
        equations = []
        for column, term in enumerate(node.terms):
            if term is None and self._itemised:
                terms[column] = wildcard = self._fresh()
                self.wildcards.append(wildcard.name)
            elif not isinstance(term, ir.Variable | ir.Constant | None):
                terms[column] = stand_in = self._fresh()
                equations.append(self._equation(cell_equation(stand_in, node, column)))
        return scan_of(with_terms(node, terms), next(self._numbers)), *equations

    def _equation(self, node: ir.Test) -> Equation:
        call, solutions = node.predicate, []
        if isinstance(call, ir.Call) and call.form.name == "=" and not node.negated:
            sides = call.arguments, call.arguments[::-1]
            solutions = [Solution(a.name, b, self._scope & b.variables) for a, b in sides if isinstance(a, ir.Variable)]
        variables = self._scope & node.variables | {solution.variable for solution in solutions}
        return Equation(node, variables, tuple(solutions), position=next(self._numbers))

    def _fresh(self) -> ir.Variable:
        """No written name holds a space, and an aggregate within has a splitter of its own."""
        return ir.Variable(f" {id(self)} {next(self._numbers)}", ANY)


def branches_of(node: ir.Condition) -> tuple[ir.Condition, ...]:
    """Those of a written `or`, which alone among disjunctions can give variables their values."""
    return node.operands if isinstance(node, ir.Junction) and node.count == 1 and isinstance(node.origin, m.Or) else ()


def scan_of(pattern: ir.Pattern, position: int = 0) -> Scan:
    """The pattern with a wildcard for each term that is computed."""
    plain = with_terms(pattern, [t if isinstance(t, ir.Variable | ir.Constant) else None for t in pattern.terms])
    return Scan(plain, plain.variables, position=position)


def with_terms(pattern: ir.Pattern, terms: Sequence[ir.Expression | None]) -> ir.Pattern:
    """The pattern, not negated, with variables or wildcards in the place of some terms."""
    written = pattern.written
    spelt = (
        m.Variable(term.name) if isinstance(term, ir.Variable) else old if term else None
        for term, old in zip(terms, written.terms, strict=True)
    )
    return ir.Pattern(m.Pattern(written.relation, tuple(spelt)), pattern.slot, tuple(terms), False, pattern.lacking)


def cell_equation(variable: ir.Variable, pattern: ir.Pattern, column: int) -> ir.Test:
    """That the variable equals one of the pattern's terms."""
    term, written = pattern.terms[column], pattern.written.terms[column]
    assert term and written
    return equality(m.Compare(m.Variable(variable.name), "=", written), variable, term, pattern.lacking)


def equality(origin: m.Compare, left: ir.Expression, right: ir.Expression, lacking: ir.Lacking) -> ir.Test:
    return ir.Test(origin, ir.Call(OPERATORS["="].forms[0], left, right), False, lacking)


def is_stand_in(variable: m.Variable) -> bool:
    return variable.name.startswith(" ")


def replaced(parts: Conjunction, old: Part, new: Conjunction = ()) -> Conjunction:
    position = parts.index(old)
    return parts[:position] + new + parts[position + 1 :]
