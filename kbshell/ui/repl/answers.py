"""A question as the prompt shows it, and what may be typed in reply."""

import re
import textwrap
from collections.abc import Iterator

from kbshell.api.consultation import Question
from kbshell.diagnostics import KBError
from kbshell.engine.answers import Answer
from kbshell.engine.explain.phrasing import doubted
from kbshell.model import Attribute, Kind
from kbshell.ui.guidance import number_hint
from kbshell.ui.settings import with_certainty
from kbshell.values import BadValue, read_value
from kbshell.values.names import fold
from kbshell.values.showing import NOTHING
from kbshell.values.spoken import Called, Shown
from kbshell.words import Joined, Message, say

_HIGHEST_GRADE = 5
_GRADE = re.compile(r"[-+−]\d+(?:[.,]\d+)?|[2-9]|[1-9]\d+")
_NUMBERS = re.compile(r"\d{1,9}(?:[\s,;]+\d{1,9})*")
_LONGEST_COLUMN, _LONGEST_MENU, _MENU_WIDTH = 12, 200, 78


def read_answer(attribute: Attribute, line: str, language: str = "en", declared: str | None = None) -> Answer | None:
    """None is "don't know". `language` is the prompt's, and `declared` the base's own. Raises `KBError`."""
    typed = with_certainty(line.strip())
    text, certainty = (str(typed.value), typed.certainty) if isinstance(typed, Answer) else (typed, 1.0)
    if not text:
        raise KBError(Message("type an answer, or ? if you don't know"))
    # A bare 1 or 0 is yes or no, here as in a table; with a sign it is a grade.
    if attribute.kind is Kind.BOOLEAN and _GRADE.fullmatch(text):
        grade = float(text.replace("−", "-").replace(",", "."))
        if abs(grade) > _HIGHEST_GRADE:
            raise _bad(attribute, Message("a grade runs from -5 to +5"))
        return Answer(grade > 0, certainty * abs(grade) / _HIGHEST_GRADE) if grade else None
    is_none = attribute.kind is Kind.MANY and fold(text) == fold(_none(attribute, language))
    value = frozenset() if is_none else read_value(attribute, _from_menu(attribute, text) or text, declared)
    return None if value is None or not certainty else Answer(value, certainty)


def answer_text(attribute: Attribute, answer: Answer | None) -> str:
    return Message("don't know") if answer is None else doubted(Shown(answer.value, attribute), answer.certainty)


def question_lines(question: Question) -> Iterator[str]:
    """All that goes below the question's own text."""
    attribute = question.definition
    if attribute.help:
        yield f"  {attribute.help}"
    numbered = _is_numbered(attribute)
    items = [f"{n}. {label}" if numbered else label for n, label in enumerate(question.choices.values(), 1)]
    if len(items) <= _LONGEST_COLUMN:
        yield from (f"  {item}" for item in items)
    elif len(items) <= _LONGEST_MENU:
        unbroken = "   ".join(item.replace(" ", "\xa0") for item in items)
        yield from (f"  {line}".replace("\xa0", " ") for line in textwrap.wrap(unbroken, _MENU_WIDTH))
    else:
        yield "  " + say(
            Message("Tab lists the values, of which there are {count}.", count=len(items)), question.language
        )


def hint(attribute: Attribute, language: str) -> str:
    """What may be typed, in a few words."""
    expected: str
    match attribute.kind:
        case Kind.BOOLEAN:
            expected = Message("yes, no, -5 to +5")
        case Kind.CHOICE:
            expected = Message("a number or a value") if _is_numbered(attribute) else Message("a value")
        case Kind.MANY:
            kinds = Message("numbers or values") if _is_numbered(attribute) else Message("values")
            expected = Message("{kinds} with commas between, {none}", kinds=kinds, none=_none(attribute, language))
        case Kind.DATE:
            expected = Message("a date such as 2008-03-31")
        case Kind.TIME:
            expected = Message("a time such as 19:30")
        case Kind.DATETIME:
            expected = Message("a date and time such as 2008-03-31 19:30")
        case Kind.TEXT:
            expected = Message("any text")
        case _:
            expected = number_hint(attribute)
            if attribute.unit:
                expected = Message("{expected}, in {unit}", expected=expected, unit=attribute.unit)
    if attribute.default is None:
        return say(Message("{expected}, or ?", expected=expected), language)
    default = Shown(attribute.default, attribute)
    return say(Message("{expected}, or ? for {default}", expected=expected, default=default), language)


def spellings(attribute: Attribute, language: str = "en") -> list[str]:
    """The words that Tab completes."""
    if attribute.kind is Kind.BOOLEAN:
        return [say(Shown(truth), language) for truth in (True, False)]
    return [*attribute.values, *(label for _, label in attribute.labels if "," not in label)]


def _none(attribute: Attribute, language: str) -> str:
    """How to choose nothing: by a word, unless that is one of the values."""
    word = say(Shown(frozenset()), language)
    return NOTHING if fold(word) in map(fold, spellings(attribute)) else word


def _bad(attribute: Attribute, reason: str) -> BadValue:
    return BadValue(Joined(": ", (Called(attribute), reason)))


def _is_numbered(attribute: Attribute) -> bool:
    """Values that are numbers themselves get no menu numbers, which could be taken for them."""
    return bool(attribute.values) and not any(_NUMBERS.fullmatch(word.strip()) for word in spellings(attribute))


def _from_menu(attribute: Attribute, text: str) -> str | list[str] | None:
    if not (_NUMBERS.fullmatch(text) and _is_numbered(attribute)):
        return None
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if len(numbers) > 1 and attribute.kind is not Kind.MANY:
        raise _bad(attribute, Message("choose only one"))
    if not all(1 <= number <= len(attribute.values) for number in numbers):
        raise _bad(attribute, Message("the menu runs from 1 to {count}", count=len(attribute.values)))
    chosen = [attribute.values[number - 1] for number in numbers]
    return chosen if attribute.kind is Kind.MANY else chosen[0]
