"""Text that reads as English, and can say itself in another language."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from kbshell.words.catalogues import catalogue, locale_of, worded


class Words(str):
    """A subclass makes its English in `__new__`, keeps what it was made of in `parts`, and defines `said`."""

    parts: tuple[Any, ...]

    @classmethod
    def made(cls, english: str, *parts: Any) -> Self:
        words = str.__new__(cls, english)
        words.parts = parts
        return words

    def said(self, language: str) -> str:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return self.made, (str(self), *self.parts)


def say(text: str, language: str) -> str:
    """The text in a language such as `ru` or `en-GB`. Anything but `Words` stays as it is."""
    return text.said(language) if isinstance(text, Words) else text


class Message(Words):
    """Its arguments are text, other `Words`, or whole numbers, whose digits are grouped."""

    def __new__(cls, pattern: str, /, **arguments: str | int) -> Self:
        return cls.made(_filled(pattern, arguments, None), pattern, arguments)

    def said(self, language: str) -> str:
        pattern, arguments = self.parts
        found = catalogue(language).get(pattern)
        return _filled(found if isinstance(found, str) else pattern, arguments, language)


class Plural(Words):
    """A message whose form depends on a whole number, which fills the place `{count}`."""

    def __new__(cls, one: str, many: str, count: int, /, **arguments: str | int) -> Self:
        arguments["count"] = count
        return cls.made(_filled(one if count == 1 else many, arguments, None), one, many, arguments)

    def said(self, language: str) -> str:
        one, many, arguments = self.parts
        count, forms = arguments["count"], catalogue(language).get(one)
        if isinstance(forms, dict):
            return _filled(forms[locale_of(worded(language)).plural_form(count)], arguments, language)
        return _filled(one if count == 1 else many, arguments, language)


class Listing(Words):
    """`a, b and c`, or with the style `or`, `a, b or c`."""

    def __new__(cls, items: Iterable[str], style: Literal["standard", "or"] = "standard") -> Self:
        items = tuple(items)
        return cls.made(_listed(items, style), items, style)

    def said(self, language: str) -> str:
        items = [say(item, language) for item in self.parts[0]]
        if worded(language) == "en":
            return _listed(items, self.parts[1])
        from babel.lists import format_list

        return format_list(items, self.parts[1], locale_of(worded(language)))


class Joined(Words):
    """As `separator.join(items)`."""

    def __new__(cls, separator: str, items: Iterable[str]) -> Self:
        items = tuple(items)
        return cls.made(separator.join(items), separator, items)

    def said(self, language: str) -> str:
        return str.join(self.parts[0], (say(item, language) for item in self.parts[1]))


def _filled(pattern: str, arguments: dict[str, str | int], language: str | None) -> str:
    """Without a language, each argument stays in its own English."""
    return pattern.format_map({name: _argument(argument, language) for name, argument in arguments.items()})


def _argument(argument: str | int, language: str | None) -> str:
    if isinstance(argument, str):
        return say(argument, language) if language else argument
    if language in (None, "en"):
        return f"{argument:,}"
    from babel.numbers import format_decimal

    return format_decimal(argument, locale=locale_of(language))


def _listed(items: tuple[str, ...] | list[str], style: str) -> str:
    last = " or " if style == "or" else " and "
    return last.join((", ".join(items[:-1]), items[-1])) if len(items) > 1 else "".join(items)
