"""Writing a table, chunk by chunk, in the format that its file name asks for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbshell.files import replacing
from kbshell.model import Attribute, Kind
from kbshell.sheets.cells import refusal
from kbshell.sheets.delimited import spell_cells
from kbshell.sheets.number_formats import number_formats
from kbshell.values import cell_text
from kbshell.values.cells import LONGEST_EXACT
from kbshell.values.distinct import distinct_cells, moments_of

Attributes = Mapping[int, Attribute]
"""The attribute whose values a column holds, by its position, where that is known."""

_NONE: Attributes = {}
_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".xlsx", ".parquet"):
        raise refusal(path, f"cannot write a table as {path.suffix}; use .csv, .tsv, .xlsx or .parquet")


def write_table(
    path: Path,
    headings: Sequence[str],
    frames: Iterable[pd.DataFrame],
    *,
    sheet: str = "Sheet",
    bom: bool = False,
    attributes: Attributes = _NONE,
) -> None:
    """With `bom`, a text file that starts with non-ASCII text is marked as UTF-8, which Excel needs to be told."""
    check_table_name(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from kbshell.sheets.workbook_writer import write_workbook

        write_workbook(path, [sheet_of(sheet, headings, frames, attributes)])
    elif suffix == ".parquet":
        from kbshell.sheets.parquet import write_frames

        with replacing(path) as draft:
            write_frames(draft, headings, frames, attributes)
    else:
        with replacing(path) as draft, draft.open("wb") as file:
            for number, text in enumerate(text_blocks(headings, frames, _SEPARATORS[suffix], attributes)):
                file.write(text.encode("utf-8-sig" if bom and not number and not text.isascii() else "utf-8"))


def sheet_of(name: str, headings: Sequence[str], frames: Iterable[pd.DataFrame], attributes: Attributes) -> Any:
    from kbshell.sheets.workbook_writer import Sheet

    rows = chain.from_iterable(frame.itertuples(index=False, name=None) for frame in frames)
    return Sheet(name, chain([headings], rows), number_formats=number_formats(attributes))


def text_blocks(
    headings: Sequence[str], frames: Iterable[pd.DataFrame], separator: str = ",", attributes: Attributes = _NONE
) -> Iterator[str]:
    """The table as CSV, a block of lines for each frame. Nothing comes until the first frame has."""
    top = separator.join(spell_cells(headings)) + "\n"
    for frame in frames:
        columns = [_spelt(column, attributes.get(at)) for at, (_, column) in enumerate(frame.items())]
        yield top + "\n".join(chain(map(separator.join, zip(*columns, strict=True)), [""]))
        top = ""


def _spelt(column: "pd.Series[Any]", attribute: Attribute | None) -> Sequence[str]:
    if (moments := moments_of(column)) is not None:
        return _spelt_moments(moments, with_time=attribute is not None and attribute.kind is Kind.DATETIME)
    if column.dtype == object:
        try:
            return spell_cells(column.tolist())
        except TypeError:
            pass
    codes, cells = distinct_cells(column)
    texts: list[str] = np.array(spell_cells(_texts(cells, attribute)), dtype=object)[codes].tolist()
    return texts


def _texts(cells: list[Any], attribute: Attribute | None) -> list[str]:
    if attribute is None or not attribute.places:
        return [cell_text(cell, attribute) for cell in cells]
    # Formatting is several times as quick, and right for a figure of up to 15 digits with no more places.
    scale, form = 10**attribute.places, f".{attribute.places}f"
    return [
        format(cell + 0.0, form)
        if type(cell) is float and abs(cell * scale) < LONGEST_EXACT and round(cell * scale) / scale == cell
        else cell_text(cell, attribute)
        for cell in cells
    ]


def _spelt_moments(moments: Any, with_time: bool) -> list[str]:
    """A column of nothing but midnights is one of dates, unless it is known to have times."""
    known = moments[~np.isnat(moments)]
    unit: Any = next(it for it in ("D", "s", "us")[with_time:] if (known.astype(f"datetime64[{it}]") == known).all())
    lines = "\n".join(np.datetime_as_string(moments, unit).tolist())
    return lines.replace("NaT", "").replace("T", " ").split("\n")[: len(moments)]
