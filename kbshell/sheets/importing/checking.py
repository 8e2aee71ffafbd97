"""The last step of every import: the text must load, and what stops it is blamed on a cell."""

from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError, Place, SheetPlace
from kbshell.language.analysis import analyse
from kbshell.language.tokens import text_of, words_of
from kbshell.language.writer import write_model
from kbshell.sheets.importing.report import first_of_each_kind

Origins = dict[tuple[str, str], Callable[[int, int], SheetPlace]]
"""The cell behind each statement, by its keyword and name, given the row and column of a table. Headings are row 0."""


def checked(model: m.Model, path: Path, origins: Origins) -> tuple[m.Model, str]:
    text = write_model(model)
    analysis = analyse(text, f"<{path.name}>")
    if analysis.model is not None:
        return analysis.model, text
    starts = [statement.line for statement in analysis.statements]

    def origin(error: Diagnostic) -> SheetPlace:
        if not isinstance(error.place, Place):
            return SheetPlace(str(path))
        statement = analysis.statements[bisect_right(starts, error.place.line) - 1]
        keyword, name = statement.parsed.words[:2]
        lines = statement.parsed.text.split("\n")[: error.place.line - statement.line + 1]
        row = sum(line.lstrip().startswith("|") for line in lines) - 1
        column = words_of(lines[-1][: error.place.column - 1]).count("|") - 1
        found = origins.get((keyword, text_of(name)))
        return found(row, column) if found else SheetPlace(str(path))

    raise KBError(
        first_of_each_kind(dict.fromkeys(Diagnostic(error.message, origin(error)) for error in analysis.errors))
    )
