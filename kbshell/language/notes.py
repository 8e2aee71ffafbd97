"""Findings about a statement. They point at tokens, and so stay true when the statement moves in its file."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from kbshell.diagnostics import suggestion

_LONGEST_QUOTATION = 60
_LONGEST_LIST = 12
# Comparing every one of thousands of wrong names with thousands of right ones would take minutes.
_COMPARISONS = 30_000


class Note(NamedTuple):
    message: str
    start: int
    end: int
    severity: Literal["error", "warning"] = "error"
    code: str | None = None


class Mistake(Exception):
    """Abandons one part of a statement. It has no note when the cause is reported elsewhere."""

    def __init__(self, note: Note | None = None) -> None:
        self.note = note


class Speller:
    """Suggests the nearest spelling, until a file has had its share of that work."""

    def __init__(self) -> None:
        self._comparisons_left = _COMPARISONS
        self._known: dict[tuple[str, str], str] = {}

    def suggest(self, word: str, pool: str, candidates: Collection[str]) -> str:
        """An ending for a message. `pool` names the candidates."""
        if (word, pool) not in self._known:
            if self._comparisons_left <= 0:
                return ""
            self._comparisons_left -= len(candidates)
            self._known[word, pool] = suggestion(word, candidates)
        return self._known[word, pool]


def cite(text: object) -> str:
    """Users' text inside a message: quoted, short and on one line."""
    shown = str(text).replace("\n", "\\n")
    return f"'{shown}'" if len(shown) <= _LONGEST_QUOTATION else f"'{shown[:_LONGEST_QUOTATION]}...'"


def listing(phrases: Sequence[str], total: int = 0) -> str:
    """`a, b or c`, cut short when long. `total` counts them if only the first are passed."""
    total = total or len(phrases)
    if total > _LONGEST_LIST:
        return f"{', '.join(phrases[:_LONGEST_LIST])} or one of {total - _LONGEST_LIST:,} more"
    return f"{', '.join(phrases[:-1])} or {phrases[-1]}" if total > 1 else "".join(phrases)


def choices(words: Collection[str]) -> str:
    return listing([cite(word) for word, _ in zip(words, range(_LONGEST_LIST), strict=False)], len(words))
