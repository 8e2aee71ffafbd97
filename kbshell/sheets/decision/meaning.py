"""A cell's tree in the terms of the language. What the language cannot hold is refused by name."""

import re
from collections.abc import Mapping
from datetime import datetime, time

from kbshell import model as m
from kbshell.core import functions, types
from kbshell.feel.conditions import negation
from kbshell.feel.literals import Duration
from kbshell.feel.translation import Translation
from kbshell.feel.trees import COMPARATORS, Name, Node, Operation, Term, walk
from kbshell.feel.values import Value
from kbshell.sheets.decision.attributes import Domain, Usage
from kbshell.sheets.decision.entries import columns_in
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue

FUNCTIONS = {each.feel: each for each in functions.FUNCTIONS.values() if each.feel}
"""The language's function for each of FEEL's."""
FUNCTIONS["round"] = functions.FUNCTIONS["round"]

_CLOCK = re.compile(r"^(?:[\d./-]{8,10}[T ])?\d\d?:\d\d(?::\d\d)?(?: ?[ap]m|Z)?$|^\d\d? ?[ap]m$", re.I)
_ARITHMETIC = ("+", "-", "*", "/", "^")
_LOGIC = ("and", "or", "not", "known", "phrase", *COMPARATORS)
_EXPLAINED = {
    "[]": "a list as a value",
    "..": "a range as a value",
    "null": "null within a formula",
    "if": "if ... then ... else",
    ".": "a path",
}


def check(node: Node, is_condition: bool) -> None:
    """Raises `BadValue` for the outermost construct that a base cannot hold."""
    term = node if isinstance(node, Term) and not node.quoted else None
    if term and (isinstance(term.raw, time | datetime | Duration) or _CLOCK.search(term.text)):
        raise BadValue("a base cannot yet hold a time of day or a duration")
    if not isinstance(node, Operation):
        return
    name = node.name
    if is_condition and name in _LOGIC:
        for operand in node.operands:
            check(operand, name in ("and", "or", "not", "phrase"))
        if name in COMPARATORS and not columns_in(node):
            raise BadValue(f"'{next(each.text for each in walk(node) if isinstance(each, Term))}' names no column")
    elif name in (*_ARITHMETIC, "negative") or _function(name):
        for operand in node.operands:
            check(operand, False)
            if isinstance(operand, Term) and (not _function(name) if operand.quoted else operand.text[0].isalpha()):
                joins = "a base cannot yet join or compute with texts"
                raise BadValue(
                    joins if operand.quoted else f"'{operand.text}' names no column; if this is text, quote it"
                )
    elif name in (*_LOGIC, "in"):
        raise BadValue("this is a test, where a value is wanted; if its column is an input, pass --conclusion HEADING")
    elif name.endswith("()") and name not in _EXPLAINED:
        raise BadValue(f"this calls {name}, an external function or one that a base cannot yet hold")
    else:
        raise BadValue(f"a base cannot yet hold {_EXPLAINED.get(name, name)}")


def _function(name: str) -> functions.Function | None:
    return FUNCTIONS.get(name[:-2].lower()) if name.endswith("()") else None


def observe(cell: Cell, node: Node, usages: dict[str, Usage], *, concludes: bool = False) -> None:
    """Adds what a condition, or a conclusion written as an equation, shows of the attributes in it."""
    for each in walk(node):
        if not isinstance(each, Operation):
            continue
        if each.name in ("not", "!="):
            for name in columns_in(each):
                usages[name].is_open = True
        named = {at: usages[it.column] for at, it in enumerate(each.operands) if isinstance(it, Name)}
        for at, usage in named.items():
            wanted = _type_at(each, at)
            if wanted is types.TEXT:
                usage.declared, usage.is_open = usage.declared or m.Kind.CHOICE, True
                usage.is_computed_text |= concludes and each is node
            elif wanted is types.DATE:
                usage.declared = usage.declared or m.Kind.DATE
            usage.is_ordered |= wanted not in (None, types.TEXT)
            usage.equals.update(
                it for place, it in named.items() if it is not usage and _type_at(each, place) is wanted
            )
            if each.name in COMPARATORS and isinstance(term := each.operands[1], Term):
                (usage.concluded if concludes else usage.tested).append((cell, term))


def _type_at(operation: Operation, place: int) -> types.Type | None:
    """What an operand must be, as a function takes it or as the formula beside it gives. A number may be a date."""
    if function := _function(operation.name):
        return next((form.takes[place] for form in function.forms_taking(len(operation.operands))), None)
    for formula in (it for it in operation.operands if isinstance(it, Operation)):
        return ((function := _function(formula.name)) and function.forms[0].gives) or types.NUMBER
    return None if operation.name in ("=", "!=", "known") else types.NUMBER


class Meaning(Translation):
    """Takes trees that have passed `check`. A value is read in the spelling of the column that it stands beside."""

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self._domains = domains

    def named(self, name: str, like: Value | None) -> Value:
        return Value.of(self._domains[name].attribute)

    def literal(self, term: Term, like: Value | None) -> Value:
        if like and isinstance(like.expression, m.Ref):
            return Value.constant(self._domains[like.expression.attribute].value(term))
        return super().literal(term, like)

    def comparison(self, left: Node, comparator: m.Comparator, right: Node) -> m.Condition:
        if not (isinstance(left, Name) and isinstance(right, Term)):
            return super().comparison(left, comparator, right)
        domain, subject = self._domains[left.column], m.Ref(left.column)
        kind, value = domain.attribute.kind, domain.value(right, alone=comparator == "=")
        holds: m.Condition
        if kind is m.Kind.TEXT and not right.quoted:
            # An answer of `Penicillin` must not slip past a rule for `penicillin`.
            holds = m.Compare(m.Call("lower", (subject,)), "=", m.Constant(str(value).lower()))
        elif kind is m.Kind.MANY:
            holds = m.Has(left.column, str(value))
        elif kind is m.Kind.BOOLEAN:
            holds = m.Flag(left.column) if value else m.Not(m.Flag(left.column))
        else:
            return m.Compare(subject, comparator, m.Constant(value))
        if comparator not in ("=", "!="):
            raise BadValue(f"'{left.column}' is no number or date, so it cannot be compared with {comparator}")
        return holds if comparator == "=" else negation(holds)

    def expression(self, node: Node, owner: str) -> m.Expression:
        """`owner` is the attribute whose spelling the values follow."""
        return self.value(node, self.named(owner, None)).expression
