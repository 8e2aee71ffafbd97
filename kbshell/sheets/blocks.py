"""Stretches of rows as frames, whose columns are positions and whose index is row numbers. Empty rows are left out."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbshell.sheets.cells import is_empty
from kbshell.sheets.delimited import Delimited, Dialect, has_guarded_cell

_SPACES = " \t\r\n\xa0"
_MOST_CHARACTERS = 1 << 23


class Block(NamedTuple):
    """`last` is the number of the last row read, empty or not. `surplus` holds the cells beyond the frame, by row."""

    frame: pd.DataFrame
    last: int
    surplus: dict[int, list[str]]


def block_of_rows(rows: Iterable[Sequence[Any]], after: int, width: int) -> Block:
    numbers: list[int] = []
    cells: list[Any] = []  # One flat list, since a list for each row would keep the garbage collector busy.
    surplus: dict[int, list[str]] = {}
    number = after
    for number, row in enumerate(rows, after + 1):
        if all(map(is_empty, row)):
            continue
        if len(row) != width:
            if extra := [cell for cell in row[width:] if not is_empty(cell)]:
                surplus[number] = extra
            row = [*row[:width], *[""] * (width - len(row))]
        numbers.append(number)
        cells += row
    array = np.fromiter(cells, object, len(cells)).reshape(-1, width)
    return Block(pd.DataFrame(array, np.array(numbers, dtype=np.int64), dtype=object, copy=False), number, surplus)


def blocks_of_text(text: Delimited, after: int, width: int, size: int, *, coded: bool) -> Iterator[Block]:
    """Blocks of about `size` rows, or fewer if they are long.

    With `coded`, columns whose cells repeat are categorical, which is much quicker to read, run and write.
    """
    dtypes: dict[int, Any] | None = None
    with text.open() as cursor:
        cursor.skip(after)
        length = min(size * text.line_length, _MOST_CHARACTERS)
        while lines := cursor.take(length):
            length = min(length * size // len(lines) + 1, _MOST_CHARACTERS)
            block = _one_row_a_line(lines, text.dialect, after, width, dtypes or object)
            block = block or block_of_rows(cursor.rows_in(lines), after, width)
            if coded and dtypes is None:
                repeats = [cells.nunique() * 4 < len(cells) for _, cells in block.frame.items()]
                dtypes = {position: "category" if repeating else object for position, repeating in enumerate(repeats)}
            after = block.last
            yield block


def _one_row_a_line(lines: list[str], dialect: Dialect, after: int, width: int, dtypes: Any) -> Block | None:
    """Parses in C the usual lines, each a row that fits the headings. For anything else it gives None."""
    separator, last = dialect.separator, after + len(lines)
    numbers = np.arange(after + 1, last + 1)
    filler = _SPACES + separator + '"'
    if not all(map(str.lstrip, lines, repeat(filler))):
        used = [bool(line.lstrip(filler)) for line in lines]
        quotes_filler = any('"' in line.replace('""', "") for line in lines if not line.lstrip(filler))
        if quotes_filler or any(line.count('"') % 2 or '"""' in line for line in lines):
            return None
        lines, numbers = list(compress(lines, used)), numbers[used]
    # A full first line sets the width, so that the parser refuses a longer line rather than taking it for an index.
    text = separator.join(['""'] * width) + "\n" + "".join(lines)
    if dialect.padded or not separator.isascii() or "\0" in text or has_guarded_cell(text):
        return None
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            header=None,
            dtype=dtypes,
            na_filter=False,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError:
        return None
    return Block(frame.iloc[1:].set_axis(numbers), last, {}) if len(frame) == len(lines) + 1 else None
