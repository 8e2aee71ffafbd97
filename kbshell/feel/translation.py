"""Trees to the model's expressions and conditions, with FEEL's types. What a base cannot hold is refused by name."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, time
from typing import cast

from kbshell import model as m
from kbshell.feel import builtins
from kbshell.feel.conditions import any_of, negation, with_ranges
from kbshell.feel.literals import Duration
from kbshell.feel.trees import COMPARATORS, NULL, Name, Node, Operation, Term, tested
from kbshell.feel.values import BOOLEAN, DATE, NUMBER, Value, arithmetic, negative
from kbshell.model import Kind
from kbshell.values import BadValue

_LOGIC = ("and", "or", "not", "not()", "phrase", "in", "known", "list contains()", "all()", "any()", *COMPARATORS)
_EXPLAINED = {"[]": "a list as a value", "..": "a range as a value", "null": "null within a formula"}
_FIGURE = re.compile(r"-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?")


class Translation(ABC):
    """Each method raises `BadValue`. A caller says what its names are, and may read literals in its own way.

    `like` is the value that a node stands beside or is given to, which may settle its type or its spelling.
    """

    @abstractmethod
    def named(self, name: str, like: Value | None) -> Value: ...

    def is_untyped(self, node: Node) -> bool:
        """Whether it is a name that takes its type from what it stands beside."""
        return False

    def literal(self, term: Term, like: Value | None) -> Value:
        if isinstance(term.raw, Duration):
            return Value(m.Constant(term.raw.amount), Kind.NUMBER, term.raw.unit)
        if term.quoted or isinstance(term.raw, int | float | date | time):
            return Value.constant(cast(m.Scalar, term.value))
        if term.text in ("true", "false"):
            return Value.constant(term.text == "true")
        if not _FIGURE.fullmatch(term.text):
            raise BadValue(f"'{term.text[:40]}' is no number and names no column; if it is text, quote it")
        if not math.isfinite(number := float(term.text)) or len(term.text) > 300:
            raise BadValue("this number is beyond what a base can hold")
        if term.text.lstrip("-").isdigit():
            return Value.constant(int(term.text))
        return Value.constant(int(number) if number.is_integer() and abs(number) < 1e15 else number)

    def value(self, node: Node, like: Value | None = None) -> Value:
        match node:
            case Term():
                return self.literal(node, like)
            case Name("?"):
                raise BadValue("a base cannot hold a range or a test as a value")
            case Name(name):
                return self.named(name, like)
            case Operation("+" | "-" | "*" | "/" | "^" as sign, (left, right)):
                return arithmetic(*self._terms(left, sign, right, like))
            case Operation("negative", (operand,)):
                if (number := self.value(operand, like or NUMBER)).kind is not Kind.NUMBER:
                    raise BadValue(f"a {number.type} cannot be negative")
                return replace(number, expression=negative(number.expression))
            case Operation("if", (test, then, otherwise)):
                a, b = self.alike((then, otherwise), like)
                return replace(a, expression=m.If(self.choice(test), a.expression, b.expression))
            case Operation(".", (whole, Term(part))):
                return builtins.property_of(self.value(whole, DATE), part)
            case Operation(name) if name in _LOGIC:
                return Value(m.as_value(self.condition(node)), Kind.BOOLEAN)
            case Operation(name, operands) if name.endswith("()"):
                return self._call(name[:-2], operands, like)
        raise BadValue(f"a base cannot hold {_EXPLAINED.get(node.name, node.name)}")

    def alike(self, nodes: Sequence[Node], like: Value | None = None) -> list[Value]:
        """Values that must be of one type."""
        values = self._beside(nodes, like)
        if other := next((each for each in values if each.type != values[0].type), None):
            raise BadValue(f"this has a {values[0].type} and a {other.type} where both must be of one type")
        if values[0].kind is Kind.MANY:
            raise BadValue("a base cannot hold a list as a value")
        return values

    def choice(self, node: Node) -> m.Condition:
        """The condition of an `if`."""
        return self.condition(node)

    def conditions(self, node: Node) -> list[m.Condition]:
        """All that must hold. A test against infinity has none."""
        if isinstance(node, Operation) and node.name in ("and", "phrase"):
            return with_ranges([each for operand in node.operands for each in self.conditions(operand)])
        return [self._single(node)]

    def condition(self, node: Node) -> m.Condition:
        if condition := m.all_of(self.conditions(node)):
            return condition
        raise BadValue("a range without ends cannot be listed or negated")

    def comparison(self, left: Node, comparator: m.Comparator, right: Node) -> m.Condition:
        a, b = self.alike((left, right))
        if comparator not in ("=", "!=") and a.kind in (Kind.TEXT, Kind.BOOLEAN):
            raise BadValue(f"a base cannot compare a {a.type} with {comparator}")
        match a.expression, comparator, b.expression:
            case m.Holds(m.Has() as member), "=", m.Constant(True):
                return member
        return m.Compare(_operand(a.expression), comparator, _operand(b.expression))

    def known(self, node: Node) -> m.Condition:
        """That it is not null."""
        if not isinstance(subject := self.value(node).expression, m.Ref):
            raise BadValue("a base can compare only a name with null")
        return m.IsKnown(subject.attribute)

    def _single(self, node: Node) -> m.Condition:
        match node:
            case Operation("or", operands) if operands:
                return any_of([self.condition(each) for each in operands])
            case Operation("not", operands) | Operation("not()", (_,) as operands):
                return negation(self._single(Operation("or", operands)))
            case Operation("all()" | "any()" as name, (Operation("[]", items),)) if items:
                return self.condition(Operation("and" if name == "all()" else "or", items))
            case Operation("in", (item, Name() as whole)) | Operation("list contains()", (whole, item)):
                return self._membership(item, whole, is_call=node.name != "in")
            case Operation("in", (subject, tests)):
                return self.condition(tested(tests, subject))
            case Operation("known", (subject,)):
                return self.known(subject)
            case Operation("=" | "!=" as name, (left, right)) if NULL in (left, right):
                known = self.known(right if left == NULL else left)
                return known if name == "!=" else negation(known)
            case Operation(name, (left, right)) if name in COMPARATORS:
                return self.comparison(left, cast(m.Comparator, "<=" if name == "to" else name), right)
            case Operation(name) if name in _LOGIC:
                raise BadValue(f"a base cannot hold {name if name.endswith('()') else 'an empty list'} in this form")
        if (value := self.value(node, BOOLEAN)).kind is not Kind.BOOLEAN:
            raise BadValue(f"this has a {value.type} where true or false is wanted")
        if isinstance(value.expression, m.Constant):
            # A value that starts `yes and` would read as two conclusions.
            return m.Compare(m.Constant(1), "=", m.Constant(int(bool(value.expression.value))))
        return m.as_condition(value.expression)

    def _membership(self, item: Node, whole: Node, is_call: bool) -> m.Condition:
        if isinstance(whole, Operation) and whole.name == "[]":
            return self.condition(Operation("or", tuple(Operation("=", (item, each)) for each in whole.operands)))
        if not self.is_untyped(whole):
            match self.value(whole), item:
                case Value(m.Ref(name), Kind.MANY), Term(text, True):
                    return m.Has(name, text)
                case Value(_, kind), _ if kind is not Kind.MANY and not is_call:
                    return self.comparison(item, "=", whole)
        raise BadValue("a base cannot hold a search of a list")

    def _beside(self, nodes: Sequence[Node], like: Value | None) -> list[Value]:
        """Those whose type is surest are taken first."""
        values: dict[int, Value] = {}
        for at in sorted(range(len(nodes)), key=lambda at: (self.is_untyped(nodes[at]), isinstance(nodes[at], Term))):
            values[at] = self.value(nodes[at], like)
            like = like or values[at]
        return [values[at] for at in range(len(nodes))]

    def _terms(self, left: Node, sign: str, right: Node, like: Value | None) -> tuple[Value, str, Value]:
        if not (like and like.type == "number"):
            # A sum may be of texts or of dates, which only its operands can show.
            like = None if sign in "+-" and not all(map(self.is_untyped, (left, right))) else NUMBER
        if like is None and isinstance(right, Term) and isinstance(right.raw, Duration):
            return self.value(left, DATE), sign, self.value(right)
        a, b = self._beside((left, right), like)
        return a, sign, b

    def _call(self, written: str, operands: Sequence[Node], like: Value | None) -> Value:
        if (name := written.lower()) not in builtins.NAMES:
            raise BadValue(f"this calls {written}(), an external function or one that a base cannot hold")
        operands = in_order(operands, builtins.PARAMETERS.get(name, ()), name)
        if name in builtins.OF_LISTS and operands:
            if len(operands) == 1 and isinstance(operands[0], Operation) and operands[0].name == "[]":
                operands = operands[0].operands
            like = like or (NUMBER if all(map(self.is_untyped, operands)) else None)
            return builtins.called(name, self._beside(operands, like))
        hints = (builtins.wanted(name, len(operands), at) for at in range(len(operands)))
        return builtins.called(name, [self.value(each, hint) for each, hint in zip(operands, hints, strict=True)])


def _operand(value: m.Expression) -> m.Expression:
    """The language compares values, and takes a condition for one only where nothing else can stand."""
    return m.If(value.condition, m.Constant(True), m.Constant(False)) if isinstance(value, m.Holds) else value


def in_order(arguments: Sequence[Node], parameters: Sequence[str], function: str) -> Sequence[Node]:
    """The arguments by position, whether or not they are named."""
    pairs = [each.operands for each in arguments if isinstance(each, Operation) and each.name == ":"]
    named = {cast(Term, name).text: argument for name, argument in pairs}
    if not named:
        return arguments
    if set(named) != set(parameters[: len(arguments)]) or len(named) != len(arguments):
        raise BadValue(f"a base cannot hold {function}() with the arguments {', '.join(named)}")
    return [named[each] for each in parameters[: len(arguments)]]
