"""A table of examples, given as a DataFrame, as a file, or by the name of a bundled one."""

from os import PathLike
from pathlib import Path

import pandas as pd

from kbshell.api.bundled import locate
from kbshell.api.tables import settled, spellings_of, spelt_inputs
from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.learners.notes import Notes
from kbshell.model import Model
from kbshell.sheets.header import Expected
from kbshell.values.names import check_spelling

Examples = pd.DataFrame | str | PathLike[str]


def locate_table(name: str | PathLike[str]) -> Path:
    return locate(Path(name) if isinstance(name, PathLike) else name, (".csv", ".xlsx"))


def read_examples(cases: Examples, sheet: str | None, expected: Expected) -> tuple[pd.DataFrame, Notes]:
    if isinstance(cases, pd.DataFrame):
        if sheet is not None:
            raise KBError("a DataFrame has no sheets")
        frame, notes = cases, Notes()
    elif isinstance(cases, str | PathLike):
        from kbshell.sheets.answer_log.reading import read_log, without_replaced

        table = without_replaced(read_log(locate_table(cases), sheet, expected))
        place = SheetPlace(table.file, table.sheet)
        frame, notes = table.frame, Notes(place, table.place, list(table.notes), decimal_mark=table.decimal_mark)
    else:
        raise TypeError(f"the cases must be a DataFrame or the path of a table, not {type(cases).__name__}")
    if not len(frame):
        raise KBError(Diagnostic("the table has no rows", notes.sheet))
    return frame, notes


def as_run_reads(frame: pd.DataFrame, model: Model, notes: Notes) -> pd.DataFrame:
    try:
        check_spelling(model, frame.columns)
        inputs = spelt_inputs(model, frame)
    except KBError as error:
        raise KBError(Diagnostic(str(error), notes.sheet)) from None
    return settled(frame, inputs, spellings_of(frame, inputs, notes.decimal_mark)) if notes.decimal_mark else frame
