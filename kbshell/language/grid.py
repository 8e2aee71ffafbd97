"""The rows and cells of a `table` statement, which alone among statements heeds its line breaks."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from kbshell.language import tokens as t
from kbshell.language.layout import INDENT

BAR = "|"
# One long cell does not widen its whole column.
_WIDEST_COLUMN = 100


class Line(NamedTuple):
    """A line from the first bar on: its number within the statement, from 0, and its tokens' places in the whole."""

    number: int
    start: int
    end: int


def head_of(words: tuple[str, ...]) -> tuple[str, ...]:
    """The tokens that the grammar takes as one statement."""
    return words[: words.index(BAR)] if words[0] == "table" and BAR in words else words


def lines_of(text: str, words: tuple[str, ...]) -> Iterator[Line]:
    head, end = len(head_of(words)), 0
    for number, line in enumerate(text.split("\n")):
        start, end = end, end + len(t.words_of(line))
        if end > max(start, head):
            yield Line(number, max(start, head), end)


def cells_of(line: Line, words: tuple[str, ...]) -> list[tuple[int, int]]:
    """Where the tokens between each two bars start and end."""
    bars = [index for index in range(line.start, line.end) if words[index] == BAR]
    return [(left + 1, right) for left, right in pairwise(bars)]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [[_width(cell) for cell in row] for row in rows]
    columns = [max([n for n in column if n <= _WIDEST_COLUMN] or [0]) for column in zip_longest(*widths, fillvalue=0)]

    def line(row: Sequence[str], own: list[int]) -> str:
        cells = (cell + " " * (room - width) for cell, width, room in zip(row, own, columns, strict=False))
        return f"{INDENT}| {' | '.join(cells)} |"

    return list(map(line, rows, widths))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
