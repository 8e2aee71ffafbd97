"""Writing a table, chunk by chunk, in the format that its file name asks for."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbshell.files import replacing
from kbshell.sheets.cells import refusal
from kbshell.sheets.delimited import spell_cells
from kbshell.values import cell_text

_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".xlsx", ".parquet"):
        raise refusal(path, f"cannot write a table as {path.suffix}; use .csv, .tsv, .xlsx or .parquet")


def write_table(
    path: Path, headings: Sequence[str], frames: Iterable[pd.DataFrame], *, sheet: str = "Sheet", bom: bool = False
) -> None:
    """With `bom`, a text file that starts with non-ASCII text is marked as UTF-8, which Excel needs to be told."""
    check_table_name(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from kbshell.sheets.workbook_writer import Sheet, write_workbook

        rows = chain.from_iterable(frame.itertuples(index=False, name=None) for frame in frames)
        write_workbook(path, [Sheet(sheet, chain([headings], rows))])
    elif suffix == ".parquet":
        from kbshell.sheets.parquet import write_frames

        with replacing(path) as draft:
            write_frames(draft, headings, frames)
    else:
        with replacing(path) as draft, draft.open("wb") as file:
            for number, text in enumerate(text_blocks(headings, frames, _SEPARATORS[suffix])):
                file.write(text.encode("utf-8-sig" if bom and not number and not text.isascii() else "utf-8"))


def text_blocks(headings: Sequence[str], frames: Iterable[pd.DataFrame], separator: str = ",") -> Iterator[str]:
    """The table as CSV, a block of lines for each frame. Nothing comes until the first frame has."""
    top = separator.join(spell_cells(headings)) + "\n"
    for frame in frames:
        columns = [_spelt(column) for _, column in frame.items()]
        yield top + "\n".join(chain(map(separator.join, zip(*columns, strict=True)), [""]))
        top = ""


def distinct_cells(column: "pd.Series[Any]") -> tuple[Any, list[Any]]:
    """A code for each row and the cell for each code. Missing cells have the code -1, and come last, as None."""
    if column.dtype == object and pd.api.types.infer_dtype(column) not in ("string", "date", "empty"):
        # To a hash table True is 1, and a list is nothing at all.
        codes: dict[object, int] = {}
        cells = column.tolist()
        rows = [codes.setdefault((type(cell), cell) if cell.__hash__ else row, row) for row, cell in enumerate(cells)]
        firsts, inverse = np.unique(np.array(rows, dtype=np.intp), return_inverse=True)
        return inverse, [*(cells[row] for row in firsts.tolist()), None]
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.type in (list, dict):
        return distinct_cells(pd.Series(column.tolist(), dtype=object))
    row_codes, uniques = pd.factorize(column.to_numpy() if column.dtype == object else column)
    return row_codes, [*(uniques if uniques.dtype == np.float32 else uniques.tolist()), None]


def _spelt(column: "pd.Series[Any]") -> Sequence[str]:
    if column.dtype == object:
        try:
            return spell_cells(column.tolist())
        except TypeError:
            pass
    codes, cells = distinct_cells(column)
    texts: list[str] = np.array(spell_cells(list(map(cell_text, cells))), dtype=object)[codes].tolist()
    return texts
