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
from kbshell.values.distinct import distinct_cells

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


def _spelt(column: "pd.Series[Any]") -> Sequence[str]:
    if column.dtype == object:
        try:
            return spell_cells(column.tolist())
        except TypeError:
            pass
    codes, cells = distinct_cells(column)
    texts: list[str] = np.array(spell_cells(list(map(cell_text, cells))), dtype=object)[codes].tolist()
    return texts
