"""Messages with a place, and the one exception that carries them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from kbshell.words import Message, say

# Controls other than tab and newline, and the marks that reorder a line.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_EXCERPT = 160


@dataclass(frozen=True, slots=True)
class Place:
    """A stretch of one line of text. Lines and columns count from 1."""

    file: str
    line: int
    column: int = 1
    length: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True)
class SheetPlace:
    """A file, or a sheet or a cell in it."""

    file: str
    sheet: str | None = None
    cell: str | None = None

    def __str__(self) -> str:
        return ", ".join(part for part in (self.file, self.sheet, self.cell) if part)


@dataclass(frozen=True, slots=True)
class Diagnostic:
    message: str
    place: Place | SheetPlace | None = None
    source_line: str | None = None
    severity: Literal["error", "warning"] = "error"
    code: str | None = None

    def __str__(self) -> str:
        text = self.message if self.severity == "error" else f"warning: {self.message}"
        if self.code and self.severity == "warning":
            text += f" [{self.code}]"
        if self.place:
            text = f"{self.place}: {text}"
        if isinstance(self.place, Place) and self.source_line is not None:
            text += _excerpt(self.source_line, self.place)
        return printable(text)


class KBError(ValueError):
    """Bad input of any kind. `diagnostics` holds every mistake that was found."""

    def __init__(self, diagnostics: str | Diagnostic | Iterable[Diagnostic]) -> None:
        if isinstance(diagnostics, str):
            diagnostics = Diagnostic(diagnostics)
        self.diagnostics = (diagnostics,) if isinstance(diagnostics, Diagnostic) else tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    def said(self, language: str) -> "KBError":
        """The same mistakes, for a person who reads this language."""
        return KBError(replace(each, message=say(each.message, language)) for each in self.diagnostics)


def printable(text: str) -> str:
    """The text with whatever could steer a terminal replaced."""
    return UNPRINTABLE.sub("\ufffd", text)


def xml_printable(text: str) -> str:
    """XML also has no way to hold the last two code points of the basic plane."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def abridged(words: Sequence[str], most: int, separator: str = ", ") -> str:
    """The first few words, and how many more there are."""
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return separator.join(words[:most]) + more


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` most likely misspells."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    matches = get_close_matches(word.casefold()[:100], by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def suggestion(word: str, candidates: Iterable[str]) -> str:
    """An ending for a message about an unknown word; empty when nothing is near."""
    match = nearest(word, candidates)
    return Message("; did you mean '{name}'?", name=match) if match is not None else ""


def _excerpt(line: str, place: Place) -> str:
    start = max(0, place.column - 1 - _WIDEST_EXCERPT // 2) if len(line) > _WIDEST_EXCERPT else 0
    shown = line[start : start + _WIDEST_EXCERPT].replace("\t", " ")
    column = place.column - 1 - start
    carets = "^" * max(1, display_width(shown[column : column + place.length]))
    return f"\n    {shown}\n    {' ' * display_width(shown[:column])}{carets}"


def display_width(text: str) -> int:
    return sum(
        0 if unicodedata.category(letter) in ("Mn", "Me") else 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in text
    )
