"""The files and sheets that hold the things of a table's cases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from kbshell.api.joining import Pairs, joins_of, key_column, pairs_of
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.api.list_tables import CASES, list_matcher, list_named, plain_cells, run_nested
from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, counted
from kbshell.engine.columnar.records import local_model, nested_headings, unanswered
from kbshell.engine.lists.columnar.sources import Joined
from kbshell.engine.lists.engine import ListEngine
from kbshell.model import Attribute, Kind, Model
from kbshell.paths import CASE
from kbshell.sheets.columns import values_of
from kbshell.sheets.formats import Format, open_source
from kbshell.sheets.table import MOST_REPORTED, Table, read_table
from kbshell.values import BadValue, match_headings, match_name
from kbshell.values.names import check_spelling


class ListFiles:
    """`files` go by the name of their list. Each `key` is a heading, or `ABOVE=BELOW`, or several with commas between.

    `sheet` and `expected` say where the cases themselves are, and what their headings should be.
    """

    def __init__(
        self,
        model: Model,
        cases: Path | None = None,
        sheet: str | None = None,
        files: Mapping[str, str | Path] | None = None,
        key: Sequence[str] = (),
    ) -> None:
        self.sheet, self.tables, self._model = sheet, dict[str, Table](), model
        self._levels: list[Pairs] = [
            [(part.split("=")[0].strip(), part.split("=")[-1].strip()) for part in level.split(",")] for level in key
        ]
        places = self._sheets_of(cases) if model.lists and cases and cases.is_file() else {}
        places |= {list_named(model, name): (Path(path), None) for name, path in (files or {}).items()}
        if places and not key:
            raise KBError(f"name the column that joins {next(iter(places))} to the cases, with --key")
        self.expected = self._with_keys(model) if places else model
        for listed in (each for each in model.lists if each in places):
            own = local_model(model, listed).attributes
            whole = (replace(each, name=model.lists.prefix(listed) + each.name, ask=None) for each in own)
            self.tables[listed] = read_table(*places[listed], self._with_keys(Model(attributes=(*own, *whole))))

    def notes(self) -> list[str]:
        found = []
        for listed, table in self.tables.items():
            lists = self._model.lists
            inner = [lists.local(each) for each in self.tables if lists.owner(each) == listed]
            absent = unanswered(local_model(self._model, listed), self._headings(listed), inner)
            lines = [*table.notes, *[f"no column for {', '.join(absent)}; taken as unknown."] * bool(absent)]
            lines += [f"there are no rows, so {listed} is empty in every case."] * table.frame.empty
            found += [f"{SheetPlace(table.file, table.sheet)}: {line}" for line in lines]
        return found

    def keys_of(self, cases: pd.DataFrame) -> list["pd.Series[Any]"]:
        return [key_column(cases, upper, CASES) for level in self._levels[:1] for upper, _ in level]

    def joins(self, model: Model, cases: pd.DataFrame) -> dict[str, Joined]:
        """For the lists that this base has. A wrong cell names its address."""
        frames = {listed: table.frame for listed, table in self.tables.items() if listed in model.lists}
        keys = {listed: pairs_of(model.lists, listed, self._levels, frame) for listed, frame in frames.items()}
        joins = joins_of(model.lists, {CASE: cases, **frames}, keys, {CASE: CASES} | {it: it for it in frames})
        return {listed: replace(join, frame=self._read(model, listed)) for listed, join in joins.items()}

    def strays(self, joins: Mapping[str, Joined]) -> list[Diagnostic]:
        return [
            Diagnostic(reason, self.tables[listed].row_place(join.frame.index[row]))
            for listed, join in joins.items()
            for row, reason in sorted(join.strays.items())
        ]

    def nested(
        self, cases: list[dict[Any, Any]], joins: Mapping[str, Joined], as_written: bool
    ) -> list[dict[Any, Any]]:
        """The cases' records, each with its things."""
        lists = self._model.lists
        records = {CASE: cases} | {
            listed: records_of(self.tables[listed].frame if as_written else join.frame)
            for listed, join in joins.items()
        }
        for listed, join in joins.items():
            things = defaultdict(list)
            for parent, record in zip(join.parents.tolist(), records[listed], strict=True):
                things[parent].append(record)
            for row, record in enumerate(records[lists.owner(listed)]):
                record[lists.local(listed)] = things[row]
        return cases

    def _sheets_of(self, cases: Path) -> dict[str, tuple[Path, str | None]]:
        """Also keeps the cases from being looked for on one of them."""
        with open_source(cases) as source:
            if source.format in (Format.TEXT, Format.PARQUET):
                return {}
            from kbshell.sheets.workbook.reader import visible_sheets

            names, match = visible_sheets(source), list_matcher(self._model)
        own = self.sheet and match_name(self.sheet, names)
        sheets = {listed: name for name in names if name != own and (listed := match(name))}
        if not (others := [name for name in names if name not in sheets.values()]):
            return {}
        if sheets and not self.sheet:
            from kbshell.sheets.case_sheet import read_case_sheet

            self.sheet = others[0]
            if others[1:]:
                self.sheet = read_case_sheet(source, None, self._with_keys(self._model), sheets.values()).name
        return {listed: (cases, name) for listed, name in sheets.items()}

    def _with_keys(self, model: Model) -> Model:
        names = dict.fromkeys(str(name) for level in self._levels for pair in level for name in pair)
        keys = (Attribute(name, Kind.TEXT) for name in names if not match_name(name, model.attribute))
        return replace(model, attributes=(*model.attributes, *keys))

    def _headings(self, listed: str) -> list[str]:
        return [label.removeprefix(self._model.lists.prefix(listed)) for label in self.tables[listed].frame.columns]

    def _read(self, model: Model, listed: str) -> pd.DataFrame:
        table, own, headings = self.tables[listed], local_model(model, listed), self._headings(listed)
        nested, frame = nested_headings(own, headings), table.frame.set_axis(headings, axis=1)
        try:
            answered = [*map(model.lists.local, self.tables), *(name for names in nested.values() for name in names)]
            check_spelling(own, headings, answered)
            inputs = {heading: name for heading, name in match_headings(own, headings).items() if heading not in nested}
        except KBError as error:
            raise KBError(Diagnostic(str(error), SheetPlace(table.file, table.sheet))) from None
        for heading, name in inputs.items():
            label = table.frame.columns[headings.index(heading)]
            column = values_of(own.inputs[name], table.frame[label], table.decimal_mark)
            frame[heading] = pd.Series(column.for_engine(own.inputs[name], frame.index), frame.index)
            if wrong := list(column.bad_rows()):
                cells = frame[heading].to_numpy(object, copy=True)
                for row, code in wrong:
                    cells[row] = BadValue(f"{column.values[code]} ({table.place(frame.index[row], label)})")
                frame[heading] = pd.Series(cells, frame.index, object)
        return frame.rename(columns=inputs)


def run_with_things(
    kb: KnowledgeBase,
    cases: pd.DataFrame,
    joins: Mapping[str, Joined],
    details: bool = False,
    given: Mapping[str, object] | None = None,
    steps: int = 0,
) -> pd.DataFrame:
    """As `run_table`, for cases whose things may be in tables of their own."""
    if not joins:
        return kb.run_table(cases, details, given, steps)
    return run_nested(cast("ListEngine", kb.engine), cases, details, kb.common_answers(given), joins)


def records_of(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Without the empty cells."""
    columns = [plain_cells(column) for _, column in frame.items()]
    rows = zip(*columns, strict=True) if columns else [()] * len(frame)
    headings = list(frame.columns)
    return [
        {
            key: cell
            for key, cell in zip(headings, row, strict=True)
            if cell is not None and (type(cell) is not str or cell)
        }
        for row in rows
    ]


def stray_lines(strays: Sequence[Diagnostic]) -> list[str]:
    count = f"{counted(len(strays), 'row')} {'belongs' if len(strays) == 1 else 'belong'} to no case."
    return [*map(str, strays[:MOST_REPORTED]), count] if strays else []
