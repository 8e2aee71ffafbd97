"""A condition as alternatives, each a conjunction of tests that read one slot."""

from itertools import chain, combinations, product
from math import comb, prod

from kbshell import model as m
from kbshell.engine.plan import Plan

# A test is a condition on one slot, and the sign of the truth that it must have.
Test = tuple[m.Condition, int]
Term = list[Test]

_MOST_MULTIPLIED_TERMS = 32


class Unfit(Exception):
    """The condition computes something, compares two attributes, or would multiply out too far."""


def terms_of(node: m.Condition, plan: Plan, sign: int = 1) -> list[Term]:
    """The laws of De Morgan and of distribution hold in three-valued logic, so the terms mean what the node means."""
    if _is_test(node):
        return [[(node, sign)]]
    match node:
        case m.And() if sign > 0 and all(map(_is_test, node.operands)):
            return [[(operand, sign) for operand in node.operands]]
        case m.Not():
            return terms_of(node.operand, plan, -sign)
        case m.And() | m.Or():
            parts = [terms_of(operand, plan, sign) for operand in node.operands]
            return _all(parts) if isinstance(node, m.And) == (sign > 0) else list(chain.from_iterable(parts))
        case m.AtLeast():
            size = len(node.operands)
            count = node.count if sign > 0 else size - node.count + 1
            if 0 < count <= size and comb(size, count) <= _MOST_MULTIPLIED_TERMS:
                parts = [terms_of(operand, plan, sign) for operand in node.operands]
                return [term for chosen in combinations(parts, count) for term in _all(list(chosen))]
        case m.IsEmpty():
            absent: Term = [
                (m.Has(node.attribute, value), -sign) for value in plan.model.attribute[node.attribute].values
            ]
            return [absent] if sign > 0 else [[test] for test in absent]
        case m.IsKnown() if len(plan.slots[node.attribute]) == 1:
            return [[(node, sign)]]
    raise Unfit


def _all(parts: list[list[Term]]) -> list[Term]:
    if prod(map(len, parts)) > _MOST_MULTIPLIED_TERMS:
        raise Unfit
    return [list(chain.from_iterable(chosen)) for chosen in product(*parts)]


def _is_test(node: m.Condition) -> bool:
    if type(node) is m.Compare:
        return type(node.left) is m.Ref and type(node.right) is m.Constant
    if type(node) is m.Not:
        return _is_test(node.operand)
    if type(node) is m.InRange:
        return type(node.subject) is m.Ref and type(node.low) is type(node.high) is m.Constant
    if type(node) is m.InValues:
        return type(node.subject) is m.Ref
    return type(node) in (m.Flag, m.Has, m.InGroup)
