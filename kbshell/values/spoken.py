"""Names and values for readers who are not programmers, as their language writes them."""

import re
from datetime import date, datetime, time
from decimal import Decimal
from typing import Self

from kbshell.model import Attribute, Kind
from kbshell.values.cells import plain
from kbshell.values.showing import show_value
from kbshell.values.units import with_unit
from kbshell.words import Listing, Message, Words, say
from kbshell.words.catalogues import locale_of

# A whole number below this may be a year or a code, which nobody writes with a gap in it.
_LEAST_GROUPED = 10_000
_POSITION = re.compile(r"\[(?:row )?(\d+)\]")
_BETWEEN_WORDS = re.compile(r"\.(?=[^\W\d])|(?<=[a-z]{2})(?=[A-Z][a-z])")
_PLACES_OF_AN_ENDLESS_FRACTION = 4


def spaced(name: str) -> str:
    return " ".join(name.replace("_", " ").split()) or name


def called(attribute: Attribute, thing: str | None = None) -> str:
    """Its name for people. That of a list's cell says whose it is: the `thing`, or else as in "job 2.1".

    With an empty `thing`, it is the name within its own thing.
    """
    declared = attribute.declared
    if thing is None and declared.name != attribute.name:
        thing = thing_at(attribute.name, declared.name.partition(".")[0])
    name = declared.name if thing is None else declared.name.partition(".")[2]
    if thing and not name:
        return thing
    words = declared.called or spaced(_BETWEEN_WORDS.sub(" ", name))
    words = Message("number of {things}", things=words) if declared.item else words
    return Message("{name} of {thing}", name=words, thing=thing) if thing else words


def thing_at(path: str, item: str) -> str | None:
    positions = _POSITION.findall(path)
    return f"{spaced(item)} {'.'.join(positions)}" if positions else None


def capitalised(text: str) -> str:
    """With a capital first, even within quotation marks, unless the first word has capitals of its own."""
    start = len(text) - len(text.lstrip("“«„("))
    word = text[start:].partition(" ")[0]
    return text[:start] + text[start : start + 1].upper() + text[start + 1 :] if word.islower() else text


class Called(Words):
    """An attribute: by its own name for a program, and by its name for people once it is said."""

    def __new__(cls, attribute: Attribute) -> Self:
        return cls.made(attribute.name, attribute)

    def said(self, language: str) -> str:
        return say(called(self.parts[0]), language)


class Shown(Words):
    """A value. Once it is said, its numbers and dates are the language's, and a value without a label has spaces."""

    def __new__(cls, value: object, attribute: Attribute | None = None, english: str | None = None) -> Self:
        return cls.made(english or show_value(value, attribute), plain(value), attribute)

    def said(self, language: str) -> str:
        value, attribute = self.parts
        if value is None:
            return say(Message("unknown"), language)
        if isinstance(value, bool):
            return say(show_value(value), language)
        if isinstance(value, int | float):
            return _figure(value, attribute, language)
        if isinstance(value, date | time):
            return _moment(value, language)
        if isinstance(value, tuple):
            return ", ".join(Shown(cell).said(language) for cell in value)
        if isinstance(value, set | frozenset):
            members = [member for member in attribute.values if member in value] if attribute else sorted(value)
            return say(Listing(Shown(member, attribute) for member in members) or Message("none"), language)
        if attribute and attribute.kind in (Kind.CHOICE, Kind.MANY):
            return dict(attribute.labels).get(value) or spaced(value)
        return str(self)


class Percent(Words):
    """A share, never rounded to 0% or 100%, which would claim more than is known."""

    def __new__(cls, share: float) -> Self:
        return cls.made(f"{share:.0%}", share)

    def said(self, language: str) -> str:
        (share,) = self.parts
        if 0 < share < 0.001:
            return say(Message("under {share}", share=Percent(0.001)), language)
        if 0.999 < share < 1:
            return say(Message("over {share}", share=Percent(0.999)), language)
        return _figure(round(share * 100, None if 0.01 <= share <= 0.99 else 1), None, language) + "%"


def _figure(number: float, attribute: Attribute | None, language: str) -> str:
    places, unit = (attribute.places, attribute.unit) if attribute else (None, None)
    if isinstance(number, float) and float(f"{number:.15g}") != number and abs(number) < 1e9:
        number = round(number, _PLACES_OF_AN_ENDLESS_FRACTION) if abs(number) >= 1 else float(f"{number:.4g}")
    exact = Decimal(show_value(number))
    if not exact.is_finite():
        return str(number)
    is_grouped = abs(number) >= _LEAST_GROUPED or places is not None
    figure = f"{exact:{',' * is_grouped}.{max(places or 0, -int(exact.as_tuple().exponent))}f}"
    if language != "en":
        from babel.numbers import get_decimal_symbol, get_group_symbol

        locale = locale_of(language)
        figure = figure.translate({ord("."): get_decimal_symbol(locale), ord(","): get_group_symbol(locale)})
    return with_unit(figure, unit) if unit else figure


def _moment(moment: date | time, language: str) -> str:
    from babel.dates import format_date

    if isinstance(moment, time):
        return show_value(moment)
    day = format_date(moment, "long", locale_of(language))
    return f"{day}, {show_value(moment.time())}" if isinstance(moment, datetime) else day
