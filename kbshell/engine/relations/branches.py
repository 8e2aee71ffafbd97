"""Telling apart the facts that the branches of an aggregate's `or` find, so that each counts, and counts once."""

from collections import Counter

from kbshell import model as m
from kbshell.engine.relations.parts import variables_in


def with_cells_named(condition: m.Condition, group: frozenset[str]) -> m.Condition:
    """The condition with a variable for each cell of a pattern under an `or`. Its branches share those variables."""
    return _named(condition, group, Counter(), is_branch=False)


def _named(node: m.Condition, bound: frozenset[str], taken: Counter[str], is_branch: bool) -> m.Condition:
    """`taken` counts the patterns of each relation that are named so far in the same match."""
    match node:
        case m.Pattern() if is_branch:
            taken[node.relation] += 1
            return _spelt_out(node, f"{node.relation} {taken[node.relation]}")
        case m.And():
            patterns = [operand for operand in node.operands if isinstance(operand, m.Pattern)]
            bound = bound.union(*map(variables_in, patterns))
            return m.And(
                tuple(
                    part if patterns and _only_sifts(part, bound) else _named(part, bound, taken, is_branch)
                    for part in node.operands
                )
            )
        case m.Or():
            counts = [taken.copy() for _ in node.operands]
            branches = tuple(_named(b, bound, count, True) for b, count in zip(node.operands, counts, strict=True))
            for count in counts:
                taken |= count
            return m.Or(branches)
    return node


def _only_sifts(node: m.Condition, bound: frozenset[str]) -> bool:
    """Whether this is an `or` that finds nothing of its own, and only tests what the patterns beside it found."""
    return isinstance(node, m.Or) and not any(
        (isinstance(part, m.Variable) and part.name not in bound)
        or (isinstance(part, m.Pattern) and None in part.terms)
        for part in m.outside_aggregates(node)
    )


def _spelt_out(pattern: m.Pattern, prefix: str) -> m.Condition:
    """No written variable's name holds a space."""
    cells = [(m.Variable(f" {prefix} {column}"), term) for column, term in enumerate(pattern.terms)]
    terms = tuple(cell if term is None else term for cell, term in cells)
    equations = (m.Compare(cell, "=", term) for cell, term in cells if term is not None)
    return m.And((m.Pattern(pattern.relation, terms), *equations))
