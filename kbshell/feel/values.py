"""Expressions with their FEEL types, and the arithmetic of each type."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import cast

from kbshell import model as m
from kbshell.model import Kind
from kbshell.values import BadValue

DURATIONS = ("seconds", "months")
DAY = 86400

_KINDS = {bool: Kind.BOOLEAN, str: Kind.TEXT, date: Kind.DATE, time: Kind.TIME, datetime: Kind.DATETIME}
_HELD_AS = {Kind.CHOICE: Kind.TEXT, Kind.INTEGER: Kind.NUMBER}
_MIDNIGHT, _ANY_DAY = m.Constant(time()), m.Constant(date(2000, 1, 1))


@dataclass(frozen=True)
class Value:
    """A choice counts as text and an integer as a number. A duration is a number, with `seconds` or `months`."""

    expression: m.Expression
    kind: Kind
    duration: str = ""

    @staticmethod
    def of(attribute: m.Attribute) -> Value:
        duration = attribute.unit if attribute.unit in DURATIONS else ""
        return Value(m.Ref(attribute.name), _HELD_AS.get(attribute.kind, attribute.kind), duration or "")

    @staticmethod
    def constant(value: m.Scalar) -> Value:
        return Value(m.Constant(value), _KINDS.get(type(value), Kind.NUMBER))

    @property
    def type(self) -> str:
        """As FEEL calls it."""
        if self.duration:
            return "years and months duration" if self.duration == "months" else "days and time duration"
        return {Kind.TEXT: "string", Kind.DATETIME: "date and time", Kind.MANY: "list"}.get(self.kind, self.kind.value)


NUMBER, TEXT, BOOLEAN, DATE = (Value.constant(each) for each in (0, "", False, date.min))


def call(function: str, *arguments: m.Expression) -> m.Call:
    return m.Call(function, arguments)


def joined(left: m.Expression, operator: str, right: m.Expression | int) -> m.Expression:
    """A run of operators of one precedence is flat, as the parser makes it."""
    sign, right = cast(m.Operator, operator), m.Constant(right) if isinstance(right, int) else right
    if isinstance(left, m.Arithmetic) and any(sign in run and left.operators[0] in run for run in ("+-", "*/")):
        return m.Arithmetic((*left.operands, right), (*left.operators, sign))
    return m.Arithmetic((left, right), (sign,))


def negative(number: m.Expression) -> m.Expression:
    match number:
        case m.Constant(int(value) | float(value)):
            return m.Constant(-value)
    return m.Negative(number)


def divided(number: m.Expression, divisor: int) -> m.Expression:
    match number:
        case m.Constant(int(value)) if not value % divisor:
            return m.Constant(value // divisor)
        case m.Arithmetic((count, m.Constant(size)), ("*",)) if size == divisor:
            return count
    return joined(number, "/", divisor)


def arithmetic(left: Value, sign: str, right: Value) -> Value:
    a, b = left.expression, right.expression
    if left.kind is right.kind is Kind.NUMBER:
        units = left.duration, right.duration
        if not any(units) or (sign in "+-" and units[0] == units[1]):
            return Value(joined(a, sign, b), Kind.NUMBER, left.duration)
        if sign == "/" and units[0] == units[1]:
            return Value(joined(a, sign, b), Kind.NUMBER)
        if (sign, *units) in (("*", "seconds", ""), ("*", "", "seconds"), ("/", "seconds", "")):
            return Value(joined(a, sign, b), Kind.NUMBER, "seconds")
        if sign == "*" and set(units) == {"months", ""}:
            return Value(truncated(joined(a, sign, b)), Kind.NUMBER, "months")
    elif left.kind is right.kind is Kind.TEXT and sign == "+":
        first = a.arguments if isinstance(a, m.Call) and a.function == "concat" else (a,)
        return Value(call("concat", *first, b), Kind.TEXT)
    elif left.kind is right.kind and left.kind.temporal and sign == "-":
        function, size = ("days", DAY) if left.kind is Kind.DATE else ("minutes", 60)
        return Value(joined(call(function, b, a), "*", size), Kind.NUMBER, "seconds")
    elif left.duration and right.kind.temporal and sign == "+":
        return arithmetic(right, sign, left)
    elif left.kind.temporal and right.duration and sign in "+-":
        later = _later(left, b if sign == "+" else negative(b), right.duration)
        if later:
            return Value(later, left.kind)
    raise BadValue(f"a base cannot compute a {left.type} {sign.replace('^', '**')} a {right.type}")


def truncated(number: m.Expression) -> m.Expression:
    return m.If(m.Compare(number, "<", m.Constant(0)), call("ceil", number), call("floor", number))


def _later(start: Value, amount: m.Expression, unit: str) -> m.Expression | None:
    moment, minutes = start.expression, divided(amount, 60)
    if unit == "months":
        return None if start.kind is Kind.TIME else call("add_months", moment, amount)
    if start.kind is Kind.TIME:
        return call("time", call("add_minutes", call("datetime", _ANY_DAY, moment), minutes))
    if isinstance(days := divided(amount, DAY), m.Constant):
        return call("add_days", moment, days)
    if start.kind is Kind.DATE:
        return call("date", call("add_minutes", call("datetime", moment, _MIDNIGHT), minutes))
    return call("add_minutes", moment, minutes)
