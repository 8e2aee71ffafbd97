"""Functions of text."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from kbshell.core.functions.forms import Form, Function, entry
from kbshell.core.numbers import Fault
from kbshell.core.types import BOOLEAN, DATE, DATETIME, INTEGER, NUMBER, TEXT, TIME, Type, plain
from kbshell.values import show_value
from kbshell.words import Message

MOST_CHARACTERS = 1_000_000


def _function(
    usage: str, scalar: Callable[..., Any], gives: Type, meaning: str, feel: str | None
) -> tuple[str, Function]:
    """One whose parameters are all text."""
    form = Form((TEXT,) * (usage.count(",") + 1), gives, scalar)
    return entry(usage.partition("(")[0], form, usage=usage, meaning=meaning, feel=feel)


def _substring(text: str, start: int, length: int | None = None) -> str:
    if not start:
        raise Fault(Message("the first character is number 1, not 0"))
    if length is not None and length < 0:
        raise Fault(Message("a length cannot be negative"))
    return text[start - (start > 0) :][:length]


def _joined(first: str, second: str) -> str:
    if len(first) + len(second) > MOST_CHARACTERS:
        raise Fault(Message("this text grows past the limit of {most} characters", most=MOST_CHARACTERS))
    return first + second


def _as_text(value: Any) -> str:
    """A small number is written out, as FEEL writes it."""
    text = show_value(plain(value))
    return format(Decimal(text), "f") if "e-" in text else text


def _before(text: str, mark: str) -> str:
    return text[: max(text.find(mark), 0)]


def _after(text: str, mark: str) -> str:
    return text[text.find(mark) + len(mark) :] if mark in text else ""


TEXTUAL = dict(
    [
        _function("starts_with(text, part)", str.startswith, BOOLEAN, "Whether the text begins so", "starts with"),
        _function("ends_with(text, part)", str.endswith, BOOLEAN, "Whether the text ends so", "ends with"),
        _function("contains(text, part)", str.__contains__, BOOLEAN, "Whether the part is in the text", "contains"),
        _function("lower(text)", str.lower, TEXT, "The text in small letters", "lower case"),
        _function("upper(text)", str.upper, TEXT, "The text in capitals", "upper case"),
        _function("length(text)", len, INTEGER, "The number of characters", "string length"),
        entry(
            "substring",
            Form((TEXT, INTEGER), TEXT, _substring, can_fault=True),
            Form((TEXT, INTEGER, INTEGER), TEXT, _substring, can_fault=True),
            usage="substring(text, start) or substring(text, start, length)",
            meaning="The first character is number 1, and the last is -1.",
            feel="substring",
        ),
        _function(
            "before(text, mark)", _before, TEXT, "What precedes the first mark; empty if none", "substring before"
        ),
        _function("after(text, mark)", _after, TEXT, "What follows the first mark; empty if none", "substring after"),
        entry(
            "concat",
            Form((TEXT, TEXT), TEXT, _joined, can_fault=True),
            usage="concat(a, b, ...)",
            meaning="The texts one after another",
            folds=True,
        ),
        entry(
            "text",
            *(Form((each,), TEXT, _as_text) for each in (NUMBER, DATE, TIME, DATETIME)),
            usage="text(x)",
            meaning="A number, a date or a time as text",
            feel="string",
        ),
    ]
)
