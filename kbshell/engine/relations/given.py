"""The facts that a relation starts from: those that the base holds, and those that come with a case."""

import csv
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from operator import countOf, itemgetter
from typing import Any, cast

from kbshell import model as m
from kbshell.core.numbers import exact
from kbshell.core.plan import Plan
from kbshell.core.types import TYPE_OF
from kbshell.dependencies import tallied
from kbshell.diagnostics import Diagnostic, KBError, suggestion
from kbshell.engine.reference.state import Answers
from kbshell.engine.relations.facts import Facts, Start, with_numbers
from kbshell.values import BadValue, cell_text, match_name, read_values

_MOST_MISTAKES = 10


class GivenFacts:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    @cached_property
    def written(self) -> dict[int, Start]:
        """The facts that the base itself holds, by slot. A relation that nothing fills is unknown until it is given."""
        plan = self._plan
        rows: dict[str, list[m.Row]] = defaultdict(list)
        for fact in plan.model.rows:
            rows[fact.relation].append(fact.row)
        starts = {}
        for relation in plan.model.relations:
            facts = Facts(len(relation.columns), _held(relation, [*rows[relation.name], *relation.loaded]))
            slot = plan.slot(relation.name)
            starts[slot] = Start(facts, complete=not plan.decisions[slot].needs_rows)
        return starts

    def start(self, slot: int, answers: Answers) -> Start:
        start: Start = answers[slot][0] if slot in answers else self.written[slot]
        return start

    def read(self, relation: m.Relation, raw: object) -> Answers:
        return self.answer(relation, read_rows(relation, raw, self._plan.model))

    def answer(self, relation: m.Relation, rows: list[m.Row]) -> Answers:
        """The answer that adds these facts to the written ones."""
        slot = self._plan.slot(relation.name)
        written = self.written[slot]
        if written.complete and not rows:
            return {}
        return {slot: (Start(Facts(written.facts.width, written.facts.listed + _held(relation, rows))), 1.0)}


def _held(relation: m.Relation, rows: list[m.Row]) -> list[m.Row]:
    return cast("list[m.Row]", with_numbers(relation, rows, exact))


def read_rows(relation: m.Relation, raw: Any, model: m.Model) -> list[m.Row]:
    """Typed facts from tuples, lists, mappings by column or a DataFrame; for one column, from bare values too."""
    rows = _typed(relation, listed := _listed(relation, raw))
    if hasattr(raw, "itertuples"):
        if len(raw.columns) > len(relation.columns):
            check_merging(model, relation, rows, lambda at: raw.iloc[at].to_dict(), range(1, len(rows) + 1))
    elif rows is not listed and any(isinstance(row, Mapping) and len(row) > len(relation.columns) for row in listed):
        check_merging(model, relation, rows, listed.__getitem__, range(1, len(rows) + 1))
    return rows


def check_merging(
    model: m.Model, relation: m.Relation, rows: Sequence[m.Row], whole: Callable[[int], Any], numbers: Any
) -> None:
    """Refuses rows that differ only in a column which the relation lacks, where a total would then leave one out."""
    if len(set(rows)) == len(rows) or relation.name not in tallied(model):
        return
    firsts: dict[m.Row, int] = {}
    for at, row in enumerate(rows):
        if (first := firsts.setdefault(row, at)) == at:
            continue
        one, other = (it if isinstance(it, Mapping) else {} for it in (whole(first), whole(at)))
        for heading in {**one, **other}:
            is_declared = match_name(str(heading), (column.name for column in relation.columns))
            if not is_declared and cell_text(one.get(heading)) != cell_text(other.get(heading)):
                raise KBError(
                    f"rows {numbers[first]} and {numbers[at]} differ only in '{heading}', which {_signature(relation)} "
                    "lacks, so they would count once; add that column to the relation, or make it a list"
                )


def _typed(relation: m.Relation, rows: list[Any]) -> list[m.Row]:
    width = len(relation.columns)
    if countOf(map(type, rows), tuple) < len(rows):
        rows = [_as_tuple(relation, row) for row in rows]
    if countOf(map(len, rows), width) < len(rows):
        number, row = next((number, row) for number, row in enumerate(rows, 1) if len(row) != width)
        raise KBError(
            f"{_signature(relation)}, fact {number}: {row!r:.80} has too {'many' if len(row) > width else 'few'} values"
        )
    flat = list(chain.from_iterable(rows))
    cells = [flat[position::width] for position in range(width)]
    columns = list(map(_read_column, relation.columns, cells))
    if all(read is given for read, given in zip(columns, cells, strict=True)):
        return rows
    mistakes = [
        (number, value or f"{column.name}: a fact cannot have an unknown cell")
        for column, values in zip(relation.columns, columns, strict=True)
        if not {type(None), BadValue}.isdisjoint(map(type, values))
        for number, value in enumerate(values, 1)
        if value is None or isinstance(value, BadValue)
    ]
    if mistakes:
        first = sorted(mistakes, key=itemgetter(0))[:_MOST_MISTAKES]
        raise KBError(Diagnostic(f"{relation.name}, fact {number}: {reason}") for number, reason in first)
    return list(zip(*columns, strict=True))


def read_fact(named: Callable[[str], m.Relation | None], name: str, raw: object) -> tuple[str, m.Row] | None:
    if relation := named(name):
        if raw is True and [column.kind for column in relation.columns] != [m.Kind.BOOLEAN]:
            raise KBError(f"name a fact: {_signature(relation)}")
        return (relation.name, _held(relation, _typed(relation, [raw]))[0]) if raw is not None else None
    for cut in (position for position, letter in enumerate(name) if letter == "(" and name.rstrip().endswith(")")):
        if relation := named(name[:cut].strip().strip("`")):
            (cells,) = csv.reader([" ".join(name.rstrip()[cut + 1 : -1].splitlines())], skipinitialspace=True)
            return relation.name, _held(relation, [_read_pattern(relation, cells)])[0]
    return None


def _read_pattern(relation: m.Relation, cells: list[str]) -> tuple[Any, ...]:
    """A row with None for each `_`."""
    blanks = {column for column, cell in enumerate(cells) if cell.strip() == "_"}
    columns = tuple(m.Column(c.name, m.Kind.TEXT) if at in blanks else c for at, c in enumerate(relation.columns))
    (row,) = _typed(replace(relation, columns=columns), [cells])
    return tuple(None if column in blanks else cell for column, cell in enumerate(row))


def _listed(relation: m.Relation, raw: Any) -> list[Any]:
    if hasattr(raw, "itertuples"):
        return list(raw[_labels(relation, raw.columns)].itertuples(index=False, name=None))
    if isinstance(raw, str | bytes | Mapping) or not isinstance(raw, Iterable):
        raise KBError(f"{_signature(relation)} is a relation, so it takes a list of rows, or --facts with a table")
    return list(raw)


def _as_tuple(relation: m.Relation, row: Any) -> tuple[Any, ...]:
    if isinstance(row, Mapping):
        return tuple(row[label] for label in _labels(relation, row))
    return (row,) if isinstance(row, str | bytes) or not isinstance(row, Iterable) else tuple(row)


def _labels(relation: m.Relation, headings: Iterable[Any]) -> list[Any]:
    by_text = {str(heading): heading for heading in headings}
    labels = []
    for column in relation.columns:
        if (text := match_name(column.name, by_text)) is None:
            raise KBError(f"{relation.name} needs a column '{column.name}'{suggestion(column.name, by_text)}")
        labels.append(by_text[text])
    return labels


def _read_column(column: m.Column, cells: list[Any]) -> Sequence[Any]:
    """The very list that it was given when every cell is already as it would be read."""
    if countOf(map(type, cells), TYPE_OF[column.kind].python) == len(cells) and _are_clean(column.kind, cells):
        return cells
    return read_values(m.Attribute(column.name, column.kind), cells)


def _are_clean(kind: m.Kind, cells: list[Any]) -> bool:
    if kind.numeric:
        try:
            return math.isfinite(sum(cells, 0.0))
        except OverflowError:
            return False
    if kind is not m.Kind.TEXT:
        return kind not in (m.Kind.TIME, m.Kind.DATETIME) or all(cell.tzinfo is None for cell in cells)
    text = "|".join(cells)
    is_stripped = text.split(maxsplit=1) == [text] or list(map(str.strip, cells)) == cells
    is_known = all(cells) and ("?" not in text or "?" not in cells)
    return is_stripped and is_known and unicodedata.is_normalized("NFC", text)


def _signature(relation: m.Relation) -> str:
    return f"{relation.name}({', '.join(column.name for column in relation.columns)})"
