"""A question as the prompt shows it, and what may be typed in reply."""

import re
import textwrap
from collections.abc import Iterator

from kbshell.api.consultation import Question
from kbshell.diagnostics import KBError, counted
from kbshell.engine.answers import Answer
from kbshell.engine.explain.wording import doubt
from kbshell.model import Attribute, Kind
from kbshell.ui.settings import with_certainty
from kbshell.values import BadValue, read_value, show_value

DONT_KNOW = "?"
_HIGHEST_GRADE = 5
_GRADE = re.compile(r"[-+−]\d+(?:[.,]\d+)?|[2-9]|[1-9]\d+")
_NUMBERS = re.compile(r"\d{1,9}(?:[\s,;]+\d{1,9})*")
_LONGEST_COLUMN, _LONGEST_MENU, _MENU_WIDTH = 12, 200, 78


def read_answer(attribute: Attribute, line: str) -> Answer | None:
    """None is "don't know". Raises `KBError` for what is no answer."""
    typed = with_certainty(line.strip())
    text, certainty = (str(typed.value), typed.certainty) if isinstance(typed, Answer) else (typed, 1.0)
    if not text:
        raise KBError(f"type an answer, or {DONT_KNOW} if you don't know")
    # A bare 1 or 0 is yes or no, here as in a table; with a sign it is a grade.
    if attribute.kind is Kind.BOOLEAN and _GRADE.fullmatch(text):
        grade = float(text.replace("−", "-").replace(",", "."))
        if abs(grade) > _HIGHEST_GRADE:
            raise BadValue(f"{attribute.name}: a grade runs from -{_HIGHEST_GRADE} to +{_HIGHEST_GRADE}")
        return Answer(grade > 0, certainty * abs(grade) / _HIGHEST_GRADE) if grade else None
    value = read_value(attribute, _from_menu(attribute, text) or text)
    return None if value is None or not certainty else Answer(value, certainty)


def answer_text(attribute: Attribute, answer: Answer | None) -> str:
    return "don't know" if answer is None else show_value(answer.value, attribute) + doubt(answer.certainty)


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
        yield f"  Tab lists the {len(items):,} values."


def hint(attribute: Attribute) -> str:
    """What may be typed, in a few words."""
    match attribute.kind:
        case Kind.BOOLEAN:
            return f"yes, no, -5 to +5, or {DONT_KNOW}"
        case Kind.CHOICE:
            expected = "a number or a value" if _is_numbered(attribute) else "a value"
        case Kind.MANY:
            nothing = show_value(frozenset(), attribute)
            expected = f"{'numbers or ' * _is_numbered(attribute)}values with commas between, {nothing}"
        case Kind.DATE:
            expected = "a date such as 2008-03-31"
        case Kind.TIME:
            expected = "a time such as 19:30"
        case Kind.DATETIME:
            expected = "a date and time such as 2008-03-31 19:30"
        case Kind.TEXT:
            expected = "any text"
        case _:
            ends = (("from", attribute.low), ("up to" if attribute.low is None else "to", attribute.high))
            limits = "".join(f" {word} {show_value(end)}" for word, end in ends if end is not None)
            expected = f"a {'whole ' * (attribute.kind is Kind.INTEGER)}number{limits}"
            expected += f", in {attribute.unit}" if attribute.unit else ""
            expected += "" if attribute.places is None else f", to {counted(attribute.places, 'decimal place')}"
    default = "" if attribute.default is None else f" for {show_value(attribute.default, attribute)}"
    return f"{expected}, or {DONT_KNOW}{default}"


def spellings(attribute: Attribute) -> list[str]:
    """The words that Tab completes."""
    if attribute.kind is Kind.BOOLEAN:
        return ["yes", "no"]
    return [*attribute.values, *(label for _, label in attribute.labels if "," not in label)]


def _is_numbered(attribute: Attribute) -> bool:
    """Values that are numbers themselves get no menu numbers, which could be taken for them."""
    return bool(attribute.values) and not any(_NUMBERS.fullmatch(word.strip()) for word in spellings(attribute))


def _from_menu(attribute: Attribute, text: str) -> str | list[str] | None:
    if not (_NUMBERS.fullmatch(text) and _is_numbered(attribute)):
        return None
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if len(numbers) > 1 and attribute.kind is not Kind.MANY:
        raise BadValue(f"{attribute.name}: choose only one")
    if not all(1 <= number <= len(attribute.values) for number in numbers):
        raise BadValue(f"{attribute.name}: the menu runs from 1 to {len(attribute.values)}")
    chosen = [attribute.values[number - 1] for number in numbers]
    return chosen if attribute.kind is Kind.MANY else chosen[0]
