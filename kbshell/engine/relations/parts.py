"""A condition as alternatives, each a conjunction of parts that may be tried in any order."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from kbshell import model as m
from kbshell.engine.plan import Plan

_MOST_ALTERNATIVES = 32


class Solution(NamedTuple):
    """One way to read an equation: the variable takes the expression's value once the others have theirs."""

    variable: str
    expression: m.Expression
    needs: frozenset[str]


@dataclass(frozen=True, eq=False)
class Part:
    """Once all its `variables` have values, any part is a mere test. Its subclasses can also give them values.

    `position` is its place in the written order.
    """

    node: m.Condition
    variables: frozenset[str]
    position: int = field(default=0, kw_only=True)


@dataclass(frozen=True, eq=False)
class Scan(Part):
    """A pattern whose terms are variables, constants and wildcards."""

    node: m.Pattern
    slot: int

    def known_columns(self, bound: Collection[str]) -> tuple[int, ...]:
        return tuple(
            column
            for column, term in enumerate(self.node.terms)
            if term is not None and (not isinstance(term, m.Variable) or term.name in bound)
        )

    def free_columns(self, bound: Collection[str]) -> list[tuple[int, str]]:
        terms = enumerate(self.node.terms)
        return [(column, t.name) for column, t in terms if isinstance(t, m.Variable) and t.name not in bound]


@dataclass(frozen=True, eq=False)
class Equation(Part):
    solutions: tuple[Solution, ...]


@dataclass(frozen=True, eq=False)
class Choice(Part):
    branches: tuple["Conjunction", ...]


Conjunction = tuple[Part, ...]


class Splitter:
    """`scope` holds the variables that an aggregate shares with its surroundings.

    When `itemised`, matches that rest on different facts are told apart: each wildcard gets a name, in `wildcards`.
    """

    def __init__(self, plan: Plan, scope: frozenset[str], itemised: bool = False) -> None:
        self._plan = plan
        self._scope = scope
        self._itemised = itemised
        self._numbers = count()
        self.wildcards: list[str] = []

    def alternatives(self, condition: m.Condition | None) -> list[Conjunction]:
        """Multiplies out each `or` that could bind a variable, as far as the alternatives stay few."""
        pending = [() if condition is None else self._conjunction(condition)]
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

    def _conjunction(self, node: m.Condition) -> Conjunction:
        match node:
            case m.And():
                return tuple(part for operand in node.operands for part in self._conjunction(operand))
            case m.Pattern():
                return self._pattern(node)
            case m.Compare(comparator="=") if m.Variable in (type(node.left), type(node.right)):
                return (self._equation(node),)
            case m.Or():
                branches = tuple(map(self._conjunction, node.operands))
                parts = [part for branch in branches for part in branch]
                if any(type(part) is not Part for part in parts):
                    # A variable that nothing binds keeps the choice from being taken as a mere test.
                    unbound = {self._fresh().name} if self._itemised else set()
                    return (Choice(node, frozenset(unbound.union(*(part.variables for part in parts))), branches),)
        return (Part(node, self._shared(node), position=next(self._numbers)),)

    def _pattern(self, node: m.Pattern) -> Conjunction:
        """`p(?x + 1)` is `p(?y) and ?y = ?x + 1`, so that either may come first."""
        terms: list[m.Expression | None] = []
        equations = []
        for term in node.terms:
            if term is None and self._itemised:
                term = self._fresh()
                self.wildcards.append(term.name)
            elif not isinstance(term, m.Variable | m.Constant | None):
                equations.append(self._equation(m.Compare(stand_in := self._fresh(), "=", term)))
                term = stand_in
            terms.append(term)
        return scan_of(m.Pattern(node.relation, tuple(terms)), self._plan, next(self._numbers)), *equations

    def _equation(self, node: m.Compare) -> Equation:
        sides = ((node.left, node.right), (node.right, node.left))
        solutions = [Solution(a.name, b, self._shared(b)) for a, b in sides if isinstance(a, m.Variable)]
        variables = self._shared(node) | {solution.variable for solution in solutions}
        return Equation(node, variables, tuple(solutions), position=next(self._numbers))

    def _shared(self, node: m.Node) -> frozenset[str]:
        return self._scope & variables_in(node)

    def _fresh(self) -> m.Variable:
        """No written name holds a space, and an aggregate within has a splitter of its own."""
        return m.Variable(f" {id(self)} {next(self._numbers)}")


def scan_of(pattern: m.Pattern, plan: Plan, position: int = 0) -> Scan:
    """The pattern with a wildcard for each term that is computed."""
    terms = tuple(term if isinstance(term, m.Variable | m.Constant) else None for term in pattern.terms)
    plain = m.Pattern(pattern.relation, terms)
    return Scan(plain, variables_in(plain), plan.slot(pattern.relation), position=position)


def is_stand_in(variable: m.Variable) -> bool:
    return variable.name.startswith(" ")


def replaced(parts: Conjunction, old: Part, new: Conjunction = ()) -> Conjunction:
    position = parts.index(old)
    return parts[:position] + new + parts[position + 1 :]


def variables_in(node: m.Node) -> frozenset[str]:
    return frozenset(part.name for part in m.walk(node) if isinstance(part, m.Variable))


def scope_of(nodes: Iterable[m.Node | None]) -> frozenset[str]:
    """The variables that stand outside all aggregates."""
    parts = (part for node in nodes if node is not None for part in m.outside_aggregates(node))
    return frozenset(part.name for part in parts if isinstance(part, m.Variable))
