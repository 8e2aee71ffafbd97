"""A condition as alternatives, each a conjunction.

A part of one is a *test* if it holds one slot against constants, and otherwise a *probe*, which is evaluated for each
case in which the tests beside it leave the term standing.
"""

from itertools import chain, combinations, product
from math import comb, prod

from kbshell import model as m
from kbshell.engine.conditions import is_test
from kbshell.engine.plan import Plan

# Each part comes with the sign of the truth that it must have.
Term = list[tuple[m.Condition, int]]

_MOST_MULTIPLIED_TERMS = 32


class _Unfit(Exception):
    """The condition holds more than tests, or would multiply out too far."""


def terms_of(node: m.Condition | None, plan: Plan) -> tuple[list[Term], list[m.Condition]]:
    """The terms, and the probes in them."""
    if node is None:
        return [[]], []
    try:
        return _expanded(node, plan, 1), []
    except _Unfit:
        parts = node.operands if isinstance(node, m.And) else (node,)
        return [[(part, 1) for part in parts]], [part for part in parts if not is_test(part)]


def _expanded(node: m.Condition, plan: Plan, sign: int) -> list[Term]:
    """The laws of De Morgan and of distribution hold in three-valued logic, so the terms mean what the node means."""
    if is_test(node):
        return [[(node, sign)]]
    match node:
        case m.And() if sign > 0 and all(map(is_test, node.operands)):
            return [[(operand, sign) for operand in node.operands]]
        case m.Not():
            return _expanded(node.operand, plan, -sign)
        case m.And() | m.Or():
            parts = [_expanded(operand, plan, sign) for operand in node.operands]
            return _all(parts) if isinstance(node, m.And) == (sign > 0) else list(chain.from_iterable(parts))
        case m.AtLeast():
            size = len(node.operands)
            count = node.count if sign > 0 else size - node.count + 1
            if 0 < count <= size and comb(size, count) <= _MOST_MULTIPLIED_TERMS:
                parts = [_expanded(operand, plan, sign) for operand in node.operands]
                return [term for chosen in combinations(parts, count) for term in _all(list(chosen))]
        case m.IsEmpty():
            absent: Term = [
                (m.Has(node.attribute, value), -sign) for value in plan.model.attribute[node.attribute].values
            ]
            return [absent] if sign > 0 else [[test] for test in absent]
    raise _Unfit


def _all(parts: list[list[Term]]) -> list[Term]:
    if prod(map(len, parts)) > _MOST_MULTIPLIED_TERMS:
        raise _Unfit
    return [list(chain.from_iterable(chosen)) for chosen in product(*parts)]
