"""A cell's tree in the terms of the language. What the language cannot hold is refused by name."""

from collections.abc import Mapping
from typing import cast

from kbshell import model as m
from kbshell.core import functions, types
from kbshell.sheets.decision.attributes import Domain, Usage
from kbshell.sheets.decision.entries import COMPARATORS, Name, Node, Operation, Term, columns_in, walk
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue

FUNCTIONS = {each.feel: each for each in functions.FUNCTIONS.values() if each.feel}
"""The language's function for each of FEEL's."""
FUNCTIONS["round"] = functions.FUNCTIONS["round"]

_ARITHMETIC = ("+", "-", "*", "/", "^")
_LOGIC = ("and", "or", "not", "known", "phrase", *COMPARATORS)
_EXPLAINED = {
    "[]": "a list as a value",
    "..": "a range as a value",
    "null": "null within a formula",
    "decimal()": "decimal(), which rounds halves to even (round() takes them away from zero)",
}


def check(node: Node, is_condition: bool) -> None:
    """Raises `BadValue` for the outermost construct that a base cannot hold."""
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
            if isinstance(operand, Term) and (operand.quoted or operand.text[0].isalpha()):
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


def negation(condition: m.Condition) -> m.Condition:
    match condition:
        case m.Compare(left, "=", right):
            return m.Compare(left, "!=", right)
        case m.IsKnown(name, known):
            return m.IsKnown(name, not known)
    return condition.operand if isinstance(condition, m.Not) else m.Not(condition)


def _any_of(conditions: list[m.Condition]) -> m.Condition:
    first, *others = conditions = list(dict.fromkeys(conditions))
    subjects, values = set(), list[m.Scalar]()
    for each in conditions:
        match each:
            case m.Compare(subject, "=", m.Constant(value)):
                values.append(value)
            case m.InValues(subject, listed):
                values += listed
            case _:
                return m.Or(tuple(conditions)) if others else first
        subjects.add(subject)
    if not others:
        return first
    return m.InValues(subject, tuple(dict.fromkeys(values))) if len(subjects) == 1 else m.Or(tuple(conditions))


class Meaning:
    """Each method takes a tree that has passed `check`, and raises `BadValue` for a value that does not fit."""

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self._domains = domains

    def conditions(self, node: Node) -> list[m.Condition]:
        """All that must hold."""
        name, operands = cast(Operation, node)
        if name in ("and", "phrase"):
            return [each for operand in operands for each in self.conditions(operand)]
        return [self._condition(name, operands)]

    def _condition(self, name: str, operands: tuple[Node, ...]) -> m.Condition:
        if name in ("or", "not"):
            choices = [m.all_of(with_ranges(self.conditions(each))) for each in operands]
            if None in choices:
                raise BadValue("a range without ends cannot be listed or negated")
            either = _any_of([each for each in choices if each])
            return either if name == "or" else negation(either)
        left = operands[0]
        if name == "known":
            if not isinstance(left, Name):
                raise BadValue("only a column can be compared with null")
            return m.IsKnown(left.column)
        right, comparator = operands[1], cast(m.Comparator, "<=" if name == "to" else name)
        if not (isinstance(left, Name) and isinstance(right, Term)):
            owner = columns_in(Operation(name, operands))[0]
            return m.Compare(self.expression(left, owner), comparator, self.expression(right, owner))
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
        if isinstance(node, Term):
            return m.Constant(self._domains[owner].value(node))
        if isinstance(node, Name):
            return m.Ref(node.column)
        operands = tuple(self.expression(each, owner) for each in node.operands)
        if function := _function(node.name):
            return m.Call(function.name, operands)
        return (
            m.Arithmetic(operands, (cast(m.Operator, node.name),))
            if node.name in _ARITHMETIC
            else m.Negative(*operands)
        )


def with_ranges(conditions: list[m.Condition]) -> list[m.Condition]:
    """With each `x >= a` and the `x <= b` after it written as one range."""
    joined: list[m.Condition] = []
    for condition in conditions:
        match joined[-1:], condition:
            case [m.Compare(subject, ">=", low)], m.Compare(same, "<=", high) if subject == same:
                joined[-1] = m.InRange(subject, low, high)
            case _:
                joined.append(condition)
    return joined
