"""The forms that a base's own declarations make: fitting a result to its attribute, and filling a text's places."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from kbshell import model as m
from kbshell.core import numbers
from kbshell.core.functions import FUNCTIONS, MOST_CHARACTERS, OPERATORS, Algebra, Form
from kbshell.core.numbers import Fault
from kbshell.core.types import APPROXIMATE, INTEGER, NUMBER, SMALL, TEXT, Type, plain
from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.values import show_value
from kbshell.values.languages import checked_language
from kbshell.values.spoken import Called, Shown
from kbshell.words import Message

_PLAINLY_SMALL = 10**18


def choice_fit(attribute: m.Attribute) -> Form:
    values = frozenset(attribute.values)

    def scalar(value: str) -> str:
        if value not in values:
            raise Fault(Message("'{value}' is not a value of {name}", value=value, name=Called(attribute.declared)))
        return value

    def formula(k: Algebra, value: Any) -> Any:
        k.fault(~k.among(value, values))
        return value

    return Form((TEXT,), TEXT, scalar, formula=formula, can_fault=True, name="fit")


def number_fit(attribute: m.Attribute, given: Type, may_lengthen: bool = False) -> Form:
    """A number of the given type as the attribute holds it, or a fault if the attribute does not allow it.

    A fraction `may_lengthen` without bound only by a product, a quotient or a power of what cases give.
    """
    name, is_whole = Called(attribute.declared), attribute.kind is m.Kind.INTEGER
    may_be_fraction = is_whole and not given.serves_as(INTEGER)
    takes = given if given is APPROXIMATE else NUMBER
    places, rounding = attribute.places, FUNCTIONS["round"].form_for((NUMBER, SMALL))
    limits = [
        (OPERATORS[sign].form_for((takes, takes)), takes.held(end), words)
        for sign, end, words in (
            ("<", attribute.low, Message("below {value}, the least", value=_shown(attribute.low))),
            (">", attribute.high, Message("above {value}, the most", value=_shown(attribute.high))),
        )
        if end is not None
    ]

    def scalar(number: Any) -> Any:
        if takes is NUMBER:
            number = numbers.bounded(number if places is None else rounding.scalar(number, places))
        if may_be_fraction:
            if number.denominator != 1:
                raise Fault(Message("{name} is an integer, but the result is {value}", name=name, value=_shown(number)))
            number = int(number)
        for is_beyond, end, words in limits:
            if is_beyond.scalar(number, end):
                raise Fault(
                    Message(
                        "the result {value} is {limit} that {name} may be", value=_shown(number), limit=words, name=name
                    )
                )
        return number

    def checked(k: Algebra, number: Any, in_columns: bool) -> Any:
        if places is not None and rounding.formula:
            number = rounding.formula(k, number, places)
        for is_beyond, end, _ in limits:
            formula = (in_columns and is_beyond.vector) or is_beyond.formula
            assert formula
            k.fault(formula(k, number, k.constant(end)))
        if not may_be_fraction:
            return number
        whole = k.floor(number)
        k.fault(whole != number)
        return whole

    def vector(k: Any, number: Any) -> Any:
        if takes is NUMBER:
            k.fault(number.is_unwieldy)
        return checked(k, number, in_columns=True)

    inline = None
    if takes is NUMBER and not may_be_fraction:
        low = -_PLAINLY_SMALL if attribute.low is None else max(math.ceil(attribute.low), -_PLAINLY_SMALL)
        high = _PLAINLY_SMALL if attribute.high is None else min(math.floor(attribute.high), _PLAINLY_SMALL)
        is_short = f" and n.denominator < {_PLAINLY_SMALL}" * (may_lengthen and not is_whole)
        is_short = is_short if places is None else f" and not {10**places} % n.denominator"
        inline = f"(n if {low} <= (n := {{0}}) <= {high}{is_short} else {{f}}(n))"
    return Form(
        (takes,),
        INTEGER if is_whole else takes,
        scalar,
        inline,
        vector=vector,
        solver=lambda k, number: checked(k, number, in_columns=False),
        can_fault=True,
        monotone=not may_be_fraction,
        name="fit",
    )


def wording(
    parts: Sequence[str | m.Attribute], takes: tuple[Type, ...], place: Place | None, language: str | None
) -> Form:
    """Takes the value of each attribute among the parts, and of a `many of` one argument for each of its values.

    The values are written in the base's `language`, if it declares one.
    """

    def shown(part: str | m.Attribute, values: Iterator[Any]) -> str:
        if isinstance(part, str):
            return part
        is_set = part.kind is m.Kind.MANY
        value = frozenset(value for value in part.values if next(values)) if is_set else plain(next(values))
        return Shown(value, part).said(checked_language(language)) if language else show_value(value, part)

    def scalar(*arguments: Any) -> str:
        values = iter(arguments)
        pieces = [shown(part, values) for part in parts]
        if sum(map(len, pieces)) > MOST_CHARACTERS:
            raise KBError(Diagnostic(f"this text grows past the limit of {MOST_CHARACTERS:,} characters", place))
        return "".join(pieces)

    name = ascii([part if isinstance(part, str) else _how_shown(part) for part in (*parts, language or "")])
    return Form(takes, TEXT, scalar, name=name)


def _how_shown(attribute: m.Attribute) -> object:
    return attribute.kind, attribute.values, attribute.labels, attribute.places, attribute.unit


def _shown(number: Any) -> str:
    return Shown(plain(number))
