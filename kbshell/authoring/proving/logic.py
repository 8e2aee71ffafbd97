"""Z3 terms, with Python's own True and False folded away so that a base pays only for what it uses."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import z3

Term = Any


def all_of(terms: Iterable[Term]) -> Term:
    return _joined(terms, True, z3.Z3_mk_and)


def any_of(terms: Iterable[Term]) -> Term:
    return _joined(terms, False, z3.Z3_mk_or)


def both(*terms: Term) -> Term:
    return all_of(terms)


def either(*terms: Term) -> Term:
    return any_of(terms)


def at_least(count: int, terms: list[Term]) -> Term:
    if count <= 1 or count >= len(terms):
        return count < 1 or (count <= len(terms) and (any_of(terms) if count == 1 else all_of(terms)))
    return z3.AtLeast(*map(solver_term, terms), count)


def negated(term: Term) -> Term:
    if isinstance(term, bool):
        return not term
    return z3.BoolRef(z3.Z3_mk_not(term.ctx_ref(), term.as_ast()), term.ctx)


def choose(condition: Term, then: Term, otherwise: Term) -> Term:
    if isinstance(condition, bool):
        return then if condition else otherwise
    return then if then is otherwise else z3.If(condition, then, otherwise)


def equal(a: Term, b: Term) -> Term:
    if isinstance(a, bool) or isinstance(b, bool):
        constant, other = (a, b) if isinstance(a, bool) else (b, a)
        return other if constant else negated(other)
    return True if a.eq(b) else a == b


def least(a: Term, b: Term) -> Term:
    return z3.If(a <= b, a, b)


def greatest(a: Term, b: Term) -> Term:
    return z3.If(a >= b, a, b)


def real(number: Any) -> Term:
    """Of a float, the decimal that the author wrote, rather than the binary fraction nearest to it."""
    return z3.RealVal(Fraction(str(number)))


def as_real(term: Term) -> Term:
    return z3.ToReal(term) if term.is_int() else term


def solver_term(term: Term) -> Term:
    return z3.BoolVal(term) if isinstance(term, bool) else term


def unknown_function(name: str, sort: Term, *arguments: Term) -> Term:
    """A result of which nothing is known but that the same name and arguments give it again."""
    terms = list(map(solver_term, arguments))
    return z3.Function(name, *(term.sort() for term in terms), sort)(*terms)


def _joined(terms: Iterable[Term], neutral: bool, make: Any) -> Term:
    kept = [term for term in terms if term is not neutral]
    if any(isinstance(term, bool) for term in kept):
        return not neutral
    if len(kept) < 2:
        return kept[0] if kept else neutral
    # z3.And and z3.Or spend ten times as long on checking their arguments' sorts.
    asts = (z3.Ast * len(kept))(*(term.as_ast() for term in kept))
    return z3.BoolRef(make(kept[0].ctx_ref(), len(kept), asts), kept[0].ctx)
