"""The model's expressions and conditions as FEEL."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from functools import reduce
from itertools import zip_longest

from kbshell import model as m
from kbshell.core.functions import FUNCTIONS
from kbshell.feel.values import call, joined
from kbshell.values import BadValue

SUBJECT = m.Variable("")
"""Written as `?`."""

_IF, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(8)
_LEVELS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER}
_BETWEEN_DATES = "years and months duration({0}, {1})"
_FORMULAS = {
    **{part: f"{{0}}.{part}" for part in ("year", "month", "day", "weekday", "hour", "minute")},
    "years": f"{_BETWEEN_DATES}.years",
    "months": f'({_BETWEEN_DATES} / duration("P1M"))',
    "days": "({1} - {0}).days",
    "minutes": '(({1} - {0}) / duration("PT1M"))',
    "log10": "(log({0}) / log(10))",
}
_STEPS = {"add_days": "P{}D", "add_months": "P{}M", "add_years": "P{}Y", "add_minutes": "PT{}M"}
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_ZERO = m.Constant(0)

_Text = tuple[str, int]


def literal(value: m.Scalar) -> str:
    if isinstance(value, str):
        unsafe = '["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]'
        return '"' + re.sub(unsafe, lambda found: _ESCAPES.get(found[0], f"\\u{ord(found[0]):04x}"), value) + '"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date | time):
        function = "date and time" if isinstance(value, datetime) else type(value).__name__
        return f'{function}("{value.isoformat()}")'
    return format(Decimal(repr(value)), "f").removesuffix(".0")


class Writer:
    """`attribute` gives an attribute's FEEL name, and `function` that of the base's own function or else None.

    Groups, templates and `is empty` must have been written out. Raises `BadValue` for what FEEL has no form for.
    """

    def __init__(self, attribute: Callable[[str], str], function: Callable[[str], str | None]) -> None:
        self._attribute, self._function = attribute, function

    def text(self, node: m.Node, least: int = _IF) -> str:
        text, level = self._written(node)
        return text if level >= least else f"({text})"

    def test(self, condition: m.Condition, heading: m.Expression) -> str | None:
        """As a cell under that heading; None if the condition is not about it."""
        if isinstance(condition, m.Not) and (denied := self._entries(condition.operand, heading)):
            return {"true": "false", "false": "true"}.get(denied, f"not({denied})")
        match condition:
            case m.Compare(left, "!=", right) if denied := self._entries(m.Compare(left, "=", right), heading):
                return f"not({denied})"
        if entries := self._entries(condition, heading):
            return entries
        about = m.rewritten(condition, lambda node: _about(node, heading))
        if about == condition:
            return None
        # At the start of a cell, `not(` would deny a list of tests.
        return f"({text})" if (text := self.text(about)).startswith("not(") else text

    def _entries(self, condition: m.Condition, heading: m.Expression) -> str | None:
        match condition:
            case _ if _is_yes(condition, heading):
                return "true"
            case m.Or(operands):
                entries = [self._entries(each, heading) for each in operands]
                return None if None in entries else ", ".join(map(str, entries))
            case m.IsKnown(name, False) if m.Ref(name) == heading:
                return "null"
            case m.InValues(subject, values) if subject == heading:
                return ", ".join(map(literal, values))
            case m.InRange(subject, low, high) if subject == heading and _are_ends(low, high):
                return f"[{self.text(low)}..{self.text(high)}]"
            case m.Compare(subject, sign, end) if subject == heading and sign != "!=" and _are_ends(end):
                return f"{sign} {self.text(end)}".removeprefix("= ")
            case m.And((m.Compare(one, ">" | ">=" as above, low), m.Compare(same, "<" | "<=" as below, high))):
                if one == same == heading and _are_ends(low, high):
                    return f"{'(['['=' in above]}{self.text(low)}..{self.text(high)}{')]'['=' in below]}"
        return None

    def _written(self, node: m.Node) -> _Text:
        match node:
            case m.Constant(value):
                return (text := literal(value)), _POWER if text[0] == "-" else _ATOM
            case m.Ref(name) | m.Flag(name):
                return self._attribute(name), _ATOM
            case m.Variable(""):
                return "?", _ATOM
            case m.Arithmetic(operands, operators):
                level = _LEVELS[operators[0]]
                texts = [self.text(each, level + 1) for each in operands]
                signs = (sign.replace("^", "**") for sign in operators)
                return " ".join(filter(None, (it for pair in zip_longest(texts, signs) for it in pair))), level
            case m.Negative(operand):
                return f"-{self.text(operand, _ATOM)}", _POWER
            case m.Call(function, arguments):
                return self._call(function, arguments)
            case m.If(condition, then, otherwise):
                return f"if {self.text(condition, _OR)} then {self.text(then, _OR)} else {self.text(otherwise)}", _IF
            case m.Holds(inner) | m.Predicate(inner):
                return self._written(inner)
            case m.Compare(left, sign, right):
                return f"{self.text(left, _SUM)} {sign} {self.text(right, _SUM)}", _COMPARISON
            case m.InValues(subject, (only,)):
                return self._written(m.Compare(subject, "=", m.Constant(only)))
            case m.InValues(subject, values):
                return f"{self.text(subject, _SUM)} in ({', '.join(map(literal, values))})", _COMPARISON
            case m.InRange(subject, low, high):
                return self._written(m.And((m.Compare(subject, ">=", low), m.Compare(subject, "<=", high))))
            case m.Has(name, member):
                # A list that nothing was collected into may be null.
                return f"list contains({self._attribute(name)}, {literal(member)}) = true", _COMPARISON
            case m.IsKnown(name, known):
                return f"{self._attribute(name)} {'!' * known}= null", _COMPARISON
            case m.Not(operand):
                return f"not({self.text(operand)})", _ATOM
            case m.And(parts):
                return " and ".join(self.text(each, _AND) for each in parts), _AND
            case m.Or(parts):
                return " or ".join(self.text(each, _OR) for each in parts), _OR
            case m.AtLeast(count, parts):
                ones = " + ".join(self.text(m.If(each, m.Constant(1), _ZERO), _ATOM) for each in parts)
                return f"{ones} >= {count}", _COMPARISON
        kinds = {m.Certainty: "certainties", m.Probability: "probabilities"}
        raise BadValue(f"DMN has no {kinds.get(type(node), 'relations or variables')}")

    def _call(self, function: str, arguments: tuple[m.Expression, ...]) -> _Text:
        name = self._function(function)
        function = function.rstrip()
        if name is None:
            if function in _FORMULAS:
                return _FORMULAS[function].format(*(self.text(each, _ATOM) for each in arguments)), _ATOM
            if function in _STEPS:
                return f"{self.text(arguments[0], _SUM)} + {self._duration(_STEPS[function], arguments[1])}", _SUM
            if function == "concat":
                return " + ".join(self.text(each, _PRODUCT) for each in arguments), _SUM
            if function == "marginal":
                return self._written(_brackets(*arguments))
            if (name := FUNCTIONS[function].feel) is None:
                raise BadValue(f"FEEL has no function like {function}()")
            if function.startswith("round") and len(arguments) == 1:
                arguments += (_ZERO,)
        return f"{name}({', '.join(map(self.text, arguments))})", _ATOM

    def _duration(self, pattern: str, count: m.Expression) -> str:
        if isinstance(count, m.Constant) and isinstance(count.value, int):
            return f'duration("{"-" * (count.value < 0)}{pattern.format(abs(count.value))}")'
        return f'duration("{pattern.format(1)}") * {self.text(count, _ATOM)}'


def _are_ends(*ends: m.Expression) -> bool:
    """Before DMN 1.4, a comparison or a range in a cell takes only literals and names."""
    return all(isinstance(each, m.Constant | m.Ref) for each in ends)


def _is_yes(node: m.Node, heading: m.Expression) -> bool:
    """To Python 1 is True, so `a + b = 1` would otherwise pass for it."""
    return not isinstance(heading, m.Arithmetic | m.Negative | m.Constant) and node == m.as_condition(heading)


def _about(node: m.Node, heading: m.Expression) -> m.Node | None:
    if node == heading:
        return SUBJECT
    return m.Compare(SUBJECT, "=", m.Constant(True)) if _is_yes(node, heading) else None


def _brackets(amount: m.Expression, *scale: m.Expression) -> m.Expression:
    tops = (*(call("min ", amount, start) for start in scale[2::2]), amount)
    bands = zip(scale[::2], scale[1::2], tops, strict=True)
    parts = (joined(call("max ", _ZERO, joined(top, "-", start)), "*", rate) for start, rate, top in bands)
    return reduce(lambda total, part: joined(total, "+", part), parts)
