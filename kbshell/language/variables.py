"""Finds the variables that nothing binds."""

from collections.abc import Iterator
from itertools import cycle

from kbshell import model as m


def unbound(condition: m.Condition | None, computed: tuple[m.Expression, ...] = ()) -> list[str]:
    """The variables that the condition, or an expression computed from it, uses while they have no value."""
    return list(dict.fromkeys(_Scope(condition, computed, frozenset()).unbound()))


class _Scope:
    """A rule, or an aggregate in it. An aggregate shares only the variables that also stand outside all aggregates."""

    def __init__(
        self, condition: m.Condition | None, computed: tuple[m.Expression, ...], given: frozenset[str]
    ) -> None:
        self._condition = condition
        self._computed = computed
        self._given = given
        nodes = (condition, *computed) if condition else computed
        self._own = given.union(
            part.name for node in nodes for part in m.outside_aggregates(node) if isinstance(part, m.Variable)
        )

    def unbound(self) -> Iterator[str]:
        bound = self._given
        if self._condition:
            bound = self._bind(self._condition, bound)
            yield from self._check(self._condition, bound)
        for expression in self._computed:
            yield from self._missing(expression, bound)

    def _bind(self, condition: m.Condition, bound: frozenset[str]) -> frozenset[str]:
        """The variables that have a value wherever the condition holds."""
        match condition:
            case m.And():
                return self._bind_all(condition.operands, bound)
            case m.Or():
                return frozenset.intersection(*(self._bind(operand, bound) for operand in condition.operands))
            case m.HasVariable():
                return bound | {condition.variable.name}
            case m.Pattern():
                after = bound.union(term.name for term in condition.terms if isinstance(term, m.Variable))
                return after if self._needs(condition) <= after else bound
            case m.Compare(comparator="="):
                for side, other in ((condition.left, condition.right), (condition.right, condition.left)):
                    if isinstance(side, m.Variable) and side.name not in bound and self._needs(other) <= bound:
                        return bound | {side.name}
        return bound

    def _bind_all(self, operands: tuple[m.Condition, ...], bound: frozenset[str]) -> frozenset[str]:
        """Goes round until nothing is new. Nested conditions come last and are not retried in vain."""
        ordered = sorted(operands, key=lambda operand: isinstance(operand, m.And | m.Or))
        since_news = 0
        for operand in cycle(ordered):
            after = self._bind(operand, bound)
            since_news = since_news + 1 if len(after) == len(bound) else 1
            bound = after
            if since_news == len(ordered):
                break
        return bound

    def _needs(self, node: m.Node) -> frozenset[str]:
        return self._own.intersection(part.name for part in m.walk(node) if isinstance(part, m.Variable))

    def _check(self, condition: m.Condition, bound: frozenset[str]) -> Iterator[str]:
        if isinstance(condition, m.And):
            for operand in condition.operands:
                yield from self._check(operand, bound)
        elif isinstance(condition, m.Or):
            for operand in condition.operands:
                yield from self._check(operand, self._bind(operand, bound))
        else:
            yield from self._missing(condition, bound)

    def _missing(self, node: m.Node, bound: frozenset[str]) -> Iterator[str]:
        for part in m.outside_aggregates(node):
            if isinstance(part, m.Variable) and part.name not in bound:
                yield part.name
            elif isinstance(part, m.Aggregate):
                yield from sorted(self._needs(part) - bound)
                yield from _Scope(part.condition, (part.operand,) if part.operand else (), self._own).unbound()
