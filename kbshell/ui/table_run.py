"""`kbshell run KB TABLE`: every row's conclusions, beside the table's own columns."""

import codecs
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from kbshell.api.knowledge_base import KnowledgeBase, needed_facts
from kbshell.api.list_files import ListFiles, records_of, run_with_things, stray_lines
from kbshell.api.list_tables import concluded_tables
from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, printable
from kbshell.engine.columnar.outputs import list_columns
from kbshell.engine.columnar.records import frame_of, local_model, nested_headings, unanswered
from kbshell.engine.lists.columnar.sources import Joined
from kbshell.engine.lists.engine import ListEngine
from kbshell.files import replacing
from kbshell.model import Attribute, Kind, at_path
from kbshell.paths import CASE
from kbshell.sheets import json_file
from kbshell.sheets.answer_log import pending_note
from kbshell.sheets.cells import refusal
from kbshell.sheets.columns import ColumnReader, Values, values_of
from kbshell.sheets.formats import Format, Source
from kbshell.sheets.header import matcher_for
from kbshell.sheets.table import MOST_REPORTED, Column, Table, TableReader, open_table
from kbshell.sheets.writer import check_table_name, sheet_of, text_blocks, write_table
from kbshell.ui.json_results import json_blocks, result_records
from kbshell.ui.output import FINDINGS, nobody_reads, note, progress
from kbshell.ui.output_file import remember_output
from kbshell.ui.settings import with_doubts
from kbshell.values import CERTAINTY, BadValue, Fault, cell_text, match_certainties, match_headings
from kbshell.values.json_text import encode, unpacked
from kbshell.values.names import check_spelling, concluded_headings

Advance = Callable[[float, float | None], None]
_Read = dict[str, tuple[Attribute, Values]]

_MOST_NAMES = 12


class Job(NamedTuple):
    """`reasons_in` is the language for a column of reasons. `check` refuses a file that must not be replaced."""

    kb: KnowledgeBase
    lists: ListFiles
    output: Path | None
    as_json: bool
    details: bool
    given: dict[str, object]
    steps: int
    reasons_in: str | None
    check: Callable[[Path], None]


def run_table_file(source: Source, job: Job) -> int:
    """Writes the results to the job's file or to standard output, and gives the exit status."""
    output = job.output
    suffix = output.suffix.lower() if output else ""
    if output is not None and suffix not in json_file.SUFFIXES:
        check_table_name(output)
    rows_on_screen = output is None and sys.stdout.isatty()
    with open_table(source, job.lists.sheet, job.lists.expected) as reader:
        as_json = suffix in json_file.SUFFIXES or (output is None and bool(job.as_json or reader.json_shape))
        shape = "lines" if suffix in json_file.SUFFIXES[1:] else reader.json_shape or "lines"
        shape = "array" if suffix == ".json" and shape == "lines" else shape
        run = _Run(reader, job._replace(details=job.details or (as_json and shape == "object")))
        if output is not None and suffix == ".xlsx" and reader.sheet is None:
            from kbshell.sheets.workbook_writer import check_height

            # Counting takes a second, where finding out by writing would take minutes.
            check_height(output, 1 + sum(len(chunk.frame) for chunk in reader.chunks()))
        said = [*reader.notes, *job.lists.notes(), pending_note(Path(source.name))]
        said.append("" if reader.json_shape else run.absent_note())
        for text in filter(None, said):
            note(text)
        with nullcontext(lambda done, total: None) if rows_on_screen else progress(source.name) as advance:
            if output is not None and not as_json:
                _write_pages(output, run.pages(advance), _is_from_excel(reader), job.check)
            elif output is not None:
                with replacing(output) as draft, draft.open("w", encoding="utf-8", newline="") as file:
                    file.writelines(json_blocks(run.records(advance), shape))
                remember_output(output)
            else:
                for block in json_blocks(run.records(advance), shape) if as_json else run.pages(advance)[0].as_csv():
                    sys.stdout.write(printable(block) if rows_on_screen else block)
                    if nobody_reads():
                        return 0
                sys.stdout.flush()
    for text in (*(it for it in (*reader.notes, run.absent_note()) if it and it not in said), *map(str, run.reported)):
        note(text)
    if run.troubled:
        rows = "cases" if reader.json_shape else "rows"
        note(f"{run.troubled:,} of {run.rows:,} {rows} {'has' if run.troubled == 1 else 'have'} problems.")
    for text in stray_lines(run.strays):
        note(text)
    return FINDINGS if run.troubled or run.strays else 0


class _Page(NamedTuple):
    name: str
    headings: list[str]
    frames: Iterable[pd.DataFrame]
    attributes: dict[int, Attribute]

    def as_csv(self) -> Iterator[str]:
        return text_blocks(self.headings, self.frames, attributes=self.attributes)


def _write_pages(output: Path, pages: list[_Page], bom: bool, check: Callable[[Path], None]) -> None:
    """A sheet for each, or else a file: `out.people.csv` beside `out.csv`."""
    if output.suffix.lower() == ".xlsx":
        from kbshell.sheets.workbook_writer import write_workbook

        write_workbook(output, [sheet_of(*page) for page in pages])
        remember_output(output)
        return
    names = (re.sub(r"[^\w. -]", "_", page.name) for page in pages[1:])
    paths = [output, *(output.with_name(f"{output.stem}.{name}{output.suffix}") for name in names)]
    for path in paths[1:]:
        check(path)
    for path, page in zip(paths, pages, strict=True):
        write_table(path, page.headings, page.frames, bom=bom, attributes=page.attributes)
        remember_output(path)
    if paths[1:]:
        note(f"Wrote {', '.join(map(str, paths))}.")


class _Run:
    """Cells are read here rather than in the engine, which knows neither their addresses nor the other chunks."""

    def __init__(self, reader: TableReader, job: Job) -> None:
        self.rows = self.troubled = 0
        self.reported: list[Diagnostic] = []
        self.strays: list[Diagnostic] = []
        self._reader, self._job, self._model = reader, job, local_model(job.kb.model, CASE)
        self._suffix = job.output.suffix.lower() if job.output else ""
        self._place = SheetPlace(reader.source.name, reader.sheet)
        self._given = [*job.given, *job.lists.tables]
        self._absent = [*self._model.inputs, *needed_facts(job.kb)]
        self._attributes: dict[str, Attribute] = {}
        self._nested: list[str] = []
        self._certainties: set[str] = set()
        if not reader.json_shape:
            self._match_columns()

    def _match_columns(self) -> None:
        model, columns, given = self._model, self._reader.columns, self._job.given
        headings = [column.heading for column in columns]
        nested = nested_headings(model, headings)
        try:
            answers = match_headings(model, headings)
            check_spelling(model, headings, [*self._given, *chain(*nested.values())])
        except KBError as error:
            raise KBError(Diagnostic(str(error), self._place)) from None
        self._see(headings, [column.label for column in columns], "column")
        attributes = {h: model.inputs[name] for h, name in answers.items() if name not in given and h not in nested}
        for heading, name in match_certainties(model, headings).items():
            if name not in given:
                attributes[heading] = replace(CERTAINTY, name=f"{name} (certainty)")
                self._certainties.add(attributes[heading].name)
        if (whole := self._job.kb.model).lists:
            match = matcher_for(whole)
            for heading in nested:
                if (cell := whole.inputs.get(match(heading.strip()) or "")) and whole.lists.owner(cell.name):
                    attributes[heading] = at_path(cell, heading.strip())
        self._attributes = {it.label: attributes[it.heading] for it in columns if it.heading in attributes}
        self._nested = [it.label for it in columns if it.heading in nested and it.heading not in attributes]

    def _see(self, headings: list[str], labels: list[str], part: str) -> None:
        """Refuses the table if its first headings answer nothing."""
        model = self._model
        is_useless = len(unanswered(model, headings, self._job.lists.tables)) == len(model.inputs) > 0
        if is_useless and labels and not self.rows and not nested_headings(model, headings):
            reason = f"no {part} is an input of this base. Inputs: {_listed(list(model.inputs))}. "
            reason += f"{'Keys' if part == 'key' else 'Headings'}: {_listed(labels)}"
            raise refusal(self._place.file, reason, self._place.sheet)
        self._absent = unanswered(model, headings, self._given, self._absent)

    def absent_note(self) -> str:
        part = "key" if self._reader.json_shape else "column"
        return f"{self._place}: no {part} for {', '.join(self._absent)}; taken as unknown." if self._absent else ""

    def records(self, advance: Advance) -> Iterator[Iterator[dict[str, Any]]]:
        for chunk, _, joins, results in self._concluded(advance, apart=False):
            cases = records_of(chunk.frame) if chunk.records is None else chunk.records
            cases = self._job.lists.nested(cases, joins, as_written=True)
            yield result_records(cases, results[CASE], self._job.kb.goals, self._job.details)

    def pages(self, advance: Advance) -> list[_Page]:
        """The cases' results. In a file, those of things that came in tables are tables too."""
        reader, lists = self._reader, self._job.lists
        parts = self._concluded(advance, apart=bool(lists.tables and self._job.output))
        first = next(parts)
        columns = reader.columns if reader.json_shape else first[0].columns
        frames = (
            self._beside(chunk, columns, values, results[CASE]) for chunk, values, _, results in chain([first], parts)
        )
        # The midnights of an input that has times must not be written as dates.
        is_typed = self._suffix != ".parquet" and reader.source.format is not Format.TEXT
        own = [self._attributes.get(column.label) for column in columns]
        timed = {at: it for at, it in enumerate(own) if is_typed and it and it.kind is Kind.DATETIME}
        pages = [self._page(CASE, columns, first[3][CASE], frames, timed)]
        for owner, results in list(first[3].items())[1:]:
            frame, table = results, lists.tables.get(owner)
            if table:
                model = local_model(self._job.kb.model, owner)
                inputs = match_headings(model, table.frame.columns) if self._suffix == ".xlsx" else {}
                read = {
                    it: (model.inputs[name], values_of(model.inputs[name], table.frame[it], table.decimal_mark))
                    for it, name in inputs.items()
                }
                frame = self._beside(table, table.columns, read, results)
            pages.append(self._page(owner, table.columns if table else [], results, [frame], {}))
        return pages

    def _page(
        self,
        owner: str,
        columns: list[Column],
        results: pd.DataFrame,
        frames: Iterable[pd.DataFrame],
        timed: dict[int, Attribute],
    ) -> _Page:
        model = self._job.kb.model
        # Parquet has no room for a column without a name, or for two of one name.
        own = [column.label if self._suffix == ".parquet" else column.heading for column in columns]
        names = (model.lists.prefix(owner) + heading.removesuffix(" (concluded)") for heading in results.columns)
        goals = {at: model.attribute[name] for at, name in enumerate(names, len(own)) if name in model.attribute}
        goals = {at: it for at, it in goals.items() if model.lists.owner(it.name) == owner and not it.item}
        return _Page(owner or "Results", own + concluded_headings(results.columns, own), frames, goals | timed)

    def _beside(self, table: Table, columns: list[Column], values: _Read, results: pd.DataFrame) -> pd.DataFrame:
        own, model = table.frame, self._job.kb.model
        if table.records is not None:
            own = own.reindex(columns=[column.label for column in columns]).astype(object)
        elif self._suffix != ".parquet" and any(isinstance(kind, pd.ArrowDtype) for kind in own.dtypes):
            from kbshell.sheets.parquet import without_rounding

            own = without_rounding(own, for_workbook=self._suffix == ".xlsx")
        elif self._suffix == ".xlsx" and table.sheet is None:
            own = own.assign(**{label: _as_cells(*it) for label, it in values.items()})
        if (lists := list_columns(results, model)) and not (self._job.lists.tables and self._job.output):
            if self._suffix == ".parquet":
                from kbshell.sheets.parquet import with_typed_lists

                results = with_typed_lists(results, model)
            else:
                results = results.assign(**{it: results[it].map(encode, na_action="ignore") for it in lists})
        return pd.concat([own, results], axis=1)

    def _concluded(
        self, advance: Advance, apart: bool
    ) -> Iterator[tuple[Table, _Read, dict[str, Joined], dict[str, pd.DataFrame]]]:
        """Each chunk with its values, its things and its results by owner."""
        reader, (kb, lists, _, _, details, given, steps, language, _) = self._reader, self._job
        columns = ColumnReader(reader, self._attributes)
        # A Parquet column has one type, and that of a workbook or of JSON may change half way down.
        is_mixed = self._suffix == ".parquet" and bool(reader.sheet is not None or reader.json_shape)
        for chunk in reader.chunks(whole=is_mixed or bool(lists.tables)):
            share, values = reader.share_read, columns.read(chunk)
            cases, joins = self._cases(chunk, values), lists.joins(kb.model, chunk.frame)
            self.strays += lists.strays(joins)
            if apart:
                engine, keys = cast("ListEngine", kb.engine), lists.keys_of(chunk.frame)
                results = concluded_tables(engine, cases, joins, keys, details, kb.common_answers(given))
            else:
                results = {CASE: run_with_things(kb, cases, joins, details, given, steps)}
            if language:
                records = lists.nested(records_of(cases), joins, as_written=False)
                heading = "reasons (in words)" if "reasons" in results[CASE] else "reasons"
                results[CASE][heading] = _reasons(kb, records, given, steps, language)
            self._add_problems(chunk, values, results[CASE])
            yield chunk, {label: (self._attributes[label], it) for label, it in values.items()}, joins, results
            advance(share, 1)

    def _cases(self, chunk: Table, values: dict[str, Values]) -> pd.DataFrame:
        """A cell that is not allowed is unknown, and so is each cell of a row whose cells may have shifted."""
        index = chunk.frame.index
        if chunk.records is not None:
            cases = frame_of(chunk.records, self._model).set_axis(index)
            self._see(
                list(chunk.frame.columns) + [it for it in cases.columns if cases[it].notna().any()],
                list(chunk.frame.columns),
                "key",
            )
            return cases
        shifted = index.isin(chunk.surplus)
        columns = {
            label: chunk.frame[label].mask(shifted) if chunk.surplus else chunk.frame[label] for label in self._nested
        }
        for label, column in values.items():
            attribute = self._attributes[label]
            column = column._replace(codes=np.where(shifted, -1, column.codes)) if chunk.surplus else column
            if attribute.cell_of:
                # Whatever is written under a path says that its thing exists.
                cells = [
                    "?" if isinstance(it, BadValue | None) and cell_text(cell).strip() else it
                    for cell, it in zip(column.cells, column.values, strict=True)
                ]
                columns[attribute.name] = pd.Series(np.fromiter(cells, object, len(cells))[column.codes], index, object)
            else:
                if_bad = 0.0 if attribute.name in self._certainties else None
                columns[attribute.name] = column.for_engine(attribute, index, if_bad)
        return pd.DataFrame(columns, index=index, copy=False)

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
                place = chunk.place(numbers[row], where) if where else chunk.row_place(numbers[row])
                self.reported.append(Diagnostic(message.removesuffix(f" ({place.cell})"), place))
        results["problems"] = pd.Series(texts, index=numbers, dtype=object)


def _reasons(
    kb: KnowledgeBase, cases: list[dict[Any, Any]], given: dict[str, object], steps: int, language: str
) -> list[str]:
    """Cases that are alike share one account. One that is too large for it, or has a wrong thing, says so."""

    plain_inputs = {name for name, attribute in kb.model.inputs.items() if not attribute.item}

    def told(case: dict[Any, Any]) -> str:
        try:
            case = with_doubts({name: cell if name in plain_inputs else unpacked(cell) for name, cell in case.items()})
            return " ".join(kb.run(case | given, steps, ignore_extra=True).reasons(language=language).sentences)
        except KBError as error:
            return str(error.said(language))

    accounts: dict[str, str] = {}
    return [accounts.get(key := repr(case)) or accounts.setdefault(key, told(case)) for case in cases]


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
