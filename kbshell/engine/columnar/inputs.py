"""A DataFrame's columns as the answers of many cases."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.core.types import ANY, APPROXIMATE, Type
from kbshell.diagnostics import KBError
from kbshell.engine.answers import relational
from kbshell.engine.columnar.columns import Array, At, Codec, Rows, SlotColumn, placed
from kbshell.engine.columnar.ratios import Ratios
from kbshell.engine.columnar.records import nested_headings
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers
from kbshell.values import CERTAINTY, BadValue, match_certainties, match_headings, read_values
from kbshell.values.cells import LONGEST_EXACT, is_blank
from kbshell.values.distinct import as_moments, distinct_cells, moments_of
from kbshell.values.json_text import unpacked
from kbshell.values.numbers import noise_in

_MOST_NAMES_LISTED = 12
_COUNTED_IN = {m.Kind.DATE: "datetime64[D]", m.Kind.DATETIME: "datetime64[us]"}


class Given(NamedTuple):
    """A slot's encoded values and their certainties, which are booleans while none is in doubt."""

    values: Any
    certainties: Array


class Inputs:
    """`given` holds the answers by slot, and `mistakes` what was wrong with each row's cells.

    The headings are matched with the inputs of the `model`, whose names in the plan have the `prefix` before them.
    """

    def __init__(
        self, evaluator: Evaluator, frame: pd.DataFrame, common: Answers, codec: Codec, model: m.Model, prefix: str = ""
    ) -> None:
        self._plan = plan = evaluator.plan
        self._codec = codec
        self.given: dict[int, Given] = {}
        self.mistakes: dict[int, list[str]] = defaultdict(list)
        headings: list[Hashable] = list(frame.columns)
        for heading, name in match_headings(model, headings).items():
            if plan.slots[prefix + name][0] not in common:
                self._read(plan.model.inputs[prefix + name], frame.iloc[:, headings.index(heading)])
        for heading, name in match_certainties(model, headings).items():
            self._doubt(prefix + name, frame.iloc[:, headings.index(heading)])
        for heading, (name, *_) in nested_headings(model, headings).items() if model.relations else ():
            if name in model.relation:
                if plan.slot(name) in common or plan.slot(name) in self.given:
                    raise KBError(f"{name} is given twice; leave out the column '{heading}'")
                self._read_facts(evaluator, model.relation[name], frame.iloc[:, headings.index(heading)])
        for slot, (value, certainty) in common.items():
            held_as = plan.decisions[slot].type
            values = placed(held_as, len(frame), [(slice(None), codec.encode(value, held_as))])
            self.given[slot] = Given(values, np.full(len(frame), True if certainty == 1 else certainty))

    def _read(self, attribute: m.Attribute, cells: "pd.Series[Any]") -> None:
        slots = self._plan.slots[attribute.name]
        if attribute.kind.numeric and (given := self._plain_numbers(attribute, cells)):
            self.given[slots[0]] = given
            return
        if attribute.kind in _COUNTED_IN and (moments := moments_of(cells)) is not None:
            known = ~np.isnat(moments)
            counts = moments.astype(_COUNTED_IN[attribute.kind], copy=False).view(np.int64)
            self.given[slots[0]] = Given(np.where(known, counts, 0), known)
            return
        codes, values = self._distinct(attribute, cells)
        known = np.array([value is not None for value in values])
        known = codes >= 0 if known[:-1].all() else known[codes]
        for slot in slots:
            held_as = self._plan.decisions[slot].type
            if held_as.is_numeric and all(type(value) is float for value in values if value is not None):
                encoded = _encoded(np.array([value or 0.0 for value in values]), held_as)
            elif attribute.kind is m.Kind.DATETIME:
                encoded = as_moments([value or datetime.min for value in values]).view(np.int64)
            else:
                encoded = self._codec.encode_all([self._plan.held(slot, value) for value in values], held_as)
            self.given[slot] = Given(encoded[codes], known)

    def _read_facts(self, evaluator: Evaluator, relation: m.Relation, cells: "pd.Series[Any]") -> None:
        """A wrong cell leaves the relation incomplete. Plain text under one that rules derive is an earlier result."""
        facts, slot, starts = relational(evaluator).given, self._plan.slot(relation.name), list[Any]()
        for row, raw in enumerate(cells.tolist()):
            is_result = isinstance(raw, str) and relation.name in self._plan.model.concluded and raw[:1] != "["
            try:
                answer = {} if is_result or is_blank(raw) else facts.read(relation, unpacked(raw))
                starts.append(answer[slot][0] if answer else None)
            except KBError as error:
                self.mistakes[row] += map(str, error.diagnostics)
                starts.append(replace(facts.written[slot], complete=False))
        known = np.array([start is not None for start in starts], bool)
        self.given[slot] = Given(self._codec.encode_all(starts, ANY), known)

    def _doubt(self, name: str, cells: "pd.Series[Any]") -> None:
        """An empty cell leaves the answer certain; a wrong one makes it unknown."""
        codes, stated = self._distinct(replace(CERTAINTY, name=f"{name} (certainty)"), cells, if_wrong=0.0)
        certainties = np.array([1.0 if certainty is None else certainty for certainty in stated])[codes]
        for slot in self._plan.slots[name]:
            if given := self.given.get(slot):
                self.given[slot] = Given(given.values, given.certainties * certainties)

    def _plain_numbers(self, attribute: m.Attribute, cells: "pd.Series[Any]") -> Given | None:
        """For a column of machine numbers that are all allowed."""
        if not isinstance(cells.dtype, np.dtype) or not (cells.dtype.kind == "i" or cells.dtype == np.float64):
            return None
        numbers = cells.to_numpy()
        known = numbers == numbers
        if not _all_allowed(attribute, numbers if known.all() else numbers[known]):
            return None
        numbers = numbers if known.all() else np.where(known, numbers, 0)
        if attribute.places is not None and numbers.dtype.kind == "f":
            scaled = numbers * 10.0**attribute.places
            if not np.all((abs(scaled - np.rint(scaled)) <= noise_in(scaled)) & (abs(scaled) < LONGEST_EXACT)):
                return None
            numbers = np.rint(scaled) / 10.0**attribute.places
        return Given(_encoded(numbers, self._plan.decisions[self._plan.slot(attribute.name)].type), known)

    def _distinct(
        self, attribute: m.Attribute, cells: "pd.Series[Any]", if_wrong: Any = None
    ) -> tuple[Array, list[Any]]:
        """Each cell's place among the column's values, which are read once each. The last, for -1, is unknown."""
        codes, raws = distinct_cells(cells)
        values = read_values(attribute, raws)
        wrong = {code: str(value) for code, value in enumerate(values) if isinstance(value, BadValue)}
        if wrong:
            for row in np.flatnonzero(np.isin(codes, list(wrong))).tolist():
                self.mistakes[row].append(wrong[codes[row]])
        return codes, [if_wrong if isinstance(value, BadValue) else value for value in values]


def columns_of(answers: dict[int, Given], at: At, plan: Plan, rows: Rows) -> dict[int, SlotColumn]:
    return {
        slot: SlotColumn.of(plan.decisions[slot].type, given.values[at], given.certainties[at], rows)
        for slot, given in answers.items()
    }


def _encoded(numbers: Array, held_as: Type) -> Any:
    if held_as is APPROXIMATE:
        return numbers.astype(float)
    return Ratios.of_floats(numbers) if numbers.dtype.kind == "f" else Ratios.of_integers(numbers)


def _all_allowed(attribute: m.Attribute, numbers: Array) -> bool:
    if not len(numbers):
        return True
    ends = read_values(attribute, [numbers.min(), numbers.max()])
    whole = attribute.kind is m.Kind.NUMBER or numbers.dtype.kind != "f" or bool(np.all(numbers == np.rint(numbers)))
    return whole and not any(isinstance(end, BadValue) for end in ends)


def no_input_among_columns(model: m.Model, table: str = "the table") -> KBError:
    names = list(model.inputs)
    listed = ", ".join(names[:_MOST_NAMES_LISTED]) + (", ..." if len(names) > _MOST_NAMES_LISTED else "")
    return KBError(f"no column of {table} is an input of this base; its inputs are {listed}")
