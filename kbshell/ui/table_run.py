"""`kbshell run KB TABLE`: every row's conclusions, beside the table's own columns."""

import codecs
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, printable
from kbshell.engine.answers import Answer
from kbshell.model import Attribute, Kind
from kbshell.sheets.answer_log import pending_note
from kbshell.sheets.cells import refusal
from kbshell.sheets.columns import ColumnReader, Values
from kbshell.sheets.formats import Format
from kbshell.sheets.table import MOST_REPORTED, Table, TableReader, open_table
from kbshell.sheets.writer import check_table_name, text_blocks, write_table
from kbshell.ui.output import FINDINGS, nobody_reads, note, progress
from kbshell.values import CERTAINTY, BadValue, Fault, cell_text, match_certainties, match_headings
from kbshell.values.cells import LONGEST_EXACT, plain
from kbshell.values.distinct import as_moments
from kbshell.values.names import check_spelling, concluded_headings

_MOST_NAMES = 12


def run_table_file(
    kb: KnowledgeBase,
    table: Path,
    *,
    output: Path | None,
    sheet: str | None,
    details: bool,
    given: dict[str, object],
    steps: int,
    reasons_in: str | None = None,
) -> int:
    """Writes the results to `output`, or as CSV to standard output, and gives the exit status.

    `reasons_in` is the language for a column of reasons.
    """

    def conclude(cases: pd.DataFrame) -> pd.DataFrame:
        results = kb.run_table(cases, details, given, steps)
        if reasons_in:
            heading = "reasons (in words)" if "reasons" in results else "reasons"
            results[heading] = _reasons(kb, cases, given, steps, reasons_in)
        return results

    if output is not None:
        check_table_name(output)
    rows_on_screen = output is None and sys.stdout.isatty()
    with open_table(table, sheet, kb.model) as reader:
        run = _Run(kb, reader, output, given, conclude)
        if output is not None and output.suffix.lower() == ".xlsx" and reader.sheet is None:
            from kbshell.sheets.workbook_writer import check_height

            # Counting takes a second, where finding out by writing would take minutes.
            check_height(output, 1 + sum(len(chunk.frame) for chunk in reader.chunks()))
        early_notes = list(reader.notes)
        for text in filter(None, (*reader.notes, pending_note(table), run.absent_note())):
            note(text)
        with nullcontext(lambda done, total: None) if rows_on_screen else progress(table.name) as advance:
            frames = run.frames(advance)
            first = next(frames)
            headings, attributes = run.headings(first), run.typed_columns()
            if output is None:
                for block in text_blocks(headings, chain([first], frames), attributes=attributes):
                    sys.stdout.write(printable(block) if rows_on_screen else block)
                    if nobody_reads():
                        return 0
                sys.stdout.flush()
            else:
                bom = _is_from_excel(reader)
                write_table(output, headings, chain([first], frames), sheet="Results", bom=bom, attributes=attributes)
    for text in (*(it for it in reader.notes if it not in early_notes), *map(str, run.reported)):
        note(text)
    if run.troubled:
        note(f"{run.troubled:,} of {run.rows:,} rows {'has' if run.troubled == 1 else 'have'} problems.")
    return FINDINGS if run.troubled else 0


class _Run:
    """Cells are read here rather than in the engine, which knows neither their addresses nor the other chunks."""

    def __init__(
        self,
        kb: KnowledgeBase,
        reader: TableReader,
        output: Path | None,
        given: dict[str, object],
        conclude: Callable[[pd.DataFrame], pd.DataFrame],
    ) -> None:
        self.rows = self.troubled = 0
        self.reported: list[Diagnostic] = []
        self._kb = kb
        self._reader = reader
        self._conclude = conclude
        self._suffix = output.suffix.lower() if output else ""
        self._place = SheetPlace(reader.source.name, reader.sheet)
        inputs = kb.model.inputs
        headings = [column.heading for column in reader.columns]
        try:
            answers = match_headings(kb.model, headings)
            check_spelling(kb.model, headings, given)
        except KBError as error:
            raise KBError(Diagnostic(str(error), self._place)) from None
        if inputs and not answers:
            reason = f"no column is an input of this base. Inputs: {_listed(list(inputs))}. Headings: "
            raise refusal(self._place.file, reason + _listed([column.label for column in reader.columns]), reader.sheet)
        self._absent = [name for name in inputs if name not in {*answers.values(), *given}]
        attributes = {heading: inputs[name] for heading, name in answers.items() if name not in given}
        self._certainties = set()
        for heading, name in match_certainties(kb.model, headings).items():
            if name not in given:
                attributes[heading] = replace(CERTAINTY, name=f"{name} (certainty)")
                self._certainties.add(attributes[heading].name)
        self._attributes = {it.label: attributes[it.heading] for it in reader.columns if it.heading in attributes}

    def absent_note(self) -> str:
        return f"{self._place}: no column for {', '.join(self._absent)}; taken as unknown." if self._absent else ""

    def headings(self, frame: pd.DataFrame) -> list[str]:
        # Parquet has no room for a column without a name, or for two of one name.
        own = [column.label if self._suffix == ".parquet" else column.heading for column in self._reader.columns]
        return own + concluded_headings(frame.columns[len(own) :], own)

    def typed_columns(self) -> dict[int, Attribute]:
        """The goals, and the inputs whose midnights must not be written as dates, by position."""
        own, declared = (
            [self._attributes.get(column.label) for column in self._reader.columns],
            self._kb.model.attribute,
        )
        goals = {at: declared[goal] for at, goal in enumerate(self._kb.goals, len(own)) if goal in declared}
        is_typed = self._suffix != ".parquet" and self._reader.source.format is not Format.TEXT
        return goals | {at: it for at, it in enumerate(own) if is_typed and it and it.kind is Kind.DATETIME}

    def frames(self, advance: Callable[[float, float | None], None]) -> Iterator[pd.DataFrame]:
        columns = ColumnReader(self._reader, self._attributes)
        # A Parquet column has one type, and a workbook's may change half way down.
        for chunk in self._reader.chunks(whole=self._suffix == ".parquet" and self._reader.sheet is not None):
            share = self._reader.share_read
            values = columns.read(chunk)
            cases = {self._attributes[label].name: self._for_engine(label, chunk, it) for label, it in values.items()}
            results = self._conclude(pd.DataFrame(cases, index=chunk.frame.index, copy=False))
            self._add_problems(chunk, values, results)
            own = chunk.frame
            if self._suffix == ".xlsx" and self._reader.source.format is Format.TEXT:
                own = own.assign(**{label: _as_cells(self._attributes[label], it) for label, it in values.items()})
            elif self._suffix != ".parquet" and self._reader.source.format is Format.PARQUET:
                from kbshell.sheets.parquet import without_rounding

                own = without_rounding(own, for_workbook=self._suffix == ".xlsx")
            yield pd.concat([own, results], axis=1)
            advance(share, 1)

    def _for_engine(self, label: str, chunk: Table, column: Values) -> Any:
        """A cell that is not allowed is unknown, and so is each cell of a row whose cells may have shifted."""
        attribute = self._attributes[label]
        if_bad = 0.0 if attribute.name in self._certainties else None
        values = [if_bad if type(value) is BadValue else value for value in column.values]
        codes = np.where(chunk.frame.index.isin(chunk.surplus), -1, column.codes) if chunk.surplus else column.codes
        if attribute.kind.numeric:
            numbers = np.array(values, dtype=np.float64)
            if not (np.abs(numbers) >= LONGEST_EXACT).any():
                return numbers[codes]
            return pd.Series(np.fromiter(values, object, len(values))[codes], chunk.frame.index, object)
        if attribute.kind is Kind.DATETIME:
            return as_moments(values)[codes]
        merged, categories = pd.factorize(np.fromiter(values, object, len(values)))
        return pd.Categorical.from_codes(merged[codes], pd.Index(categories, dtype=object), validate=False)

    def _add_problems(self, chunk: Table, values: dict[str, Values], results: pd.DataFrame) -> None:
        numbers = chunk.frame.index
        found: dict[int, list[tuple[str | None, str]]] = defaultdict(list)
        for label, column in values.items():
            for row, code in column.bad_rows():
                message = column.values[code].diagnostics[0].message
                if isinstance(column.cells[code], Fault):
                    message += f" ({chunk.place(numbers[row], label).cell})"
                found[row].append((label, message))
        for number in chunk.surplus:
            found[int(numbers.searchsorted(number))] = [(None, chunk.surplus_problem(number).message)]
        problems = results["problems"]
        rows = np.flatnonzero(problems != "")
        for row, problem in zip(rows.tolist(), problems.iloc[rows].tolist(), strict=True):
            found[row].append((None, problem))
        self.rows += len(results)
        self.troubled += len(found)
        if not found:
            return
        texts = np.full(len(results), "", dtype=object)
        for row, troubles in sorted(found.items()):
            texts[row] = "; ".join(message for _, message in troubles)
            for where, message in troubles[: MOST_REPORTED - len(self.reported)]:
                place = chunk.place(numbers[row], where) if where else replace(self._place, cell=f"row {numbers[row]}")
                self.reported.append(Diagnostic(message.removesuffix(f" ({place.cell})"), place))
        results["problems"] = pd.Series(texts, index=numbers, dtype=object)


def _reasons(kb: KnowledgeBase, cases: pd.DataFrame, given: dict[str, object], steps: int, language: str) -> list[str]:
    """Rows that are alike share one account."""

    @cache
    def told(*cells: object) -> str:
        row = dict(zip(cases.columns, cells, strict=True))
        sureness: dict[str, Any] = {name: row.get(f"{name} (certainty)") for name in row if name in kb.model.inputs}
        case = {name: row[name] if sure is None else Answer(row[name], sure) for name, sure in sureness.items()}
        return " ".join(kb.run(case | given, steps).reasons(language=language).sentences)

    return [told(*map(plain, cells)) for _, *cells in cases.itertuples(name=None)]


def _as_cells(attribute: Attribute, column: Values) -> Any:
    """In a workbook, an input's numbers are numbers, where that changes nothing in how they are spelt."""
    pairs = zip(column.cells, column.values, strict=True)
    cells = [value if attribute.kind.numeric and cell_text(value) == cell else cell for cell, value in pairs]
    return np.fromiter(cells, object, len(cells))[column.codes]


def _is_from_excel(reader: TableReader) -> bool:
    """Whoever brought a workbook, a marked file or an old encoding will open the results in a spreadsheet."""
    if reader.dialect is None:
        return reader.sheet is not None
    with reader.source.path.open("rb") as file:
        return reader.dialect.encoding != "utf-8-sig" or file.read(3) == codecs.BOM_UTF8


def _listed(names: list[str]) -> str:
    return ", ".join(name[:40] for name in names[:_MOST_NAMES]) + (", ..." if len(names) > _MOST_NAMES else "")
