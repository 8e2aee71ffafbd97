"""Which rows of a table of real cases get other conclusions from a new base."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbshell.api.case_file import CaseFile
from kbshell.api.knowledge_base import KnowledgeBase, needed_facts
from kbshell.api.list_tables import plain_cells
from kbshell.core.numbers import near
from kbshell.diagnostics import KBError
from kbshell.engine.columnar.outputs import heading_of
from kbshell.paths import Lists
from kbshell.values import cell_text

_MOST_PROBLEMS_SHOWN = 5


class Change(NamedTuple):
    """`row` is numbered as in the sheet, and `key` holds the case's own. `goal` is a path where it is one thing's."""

    row: int
    key: dict[str, str]
    goal: str
    old: Any
    new: Any


class ChangedRows(NamedTuple):
    """`changes` are in the order of the rows. `notes` name what may have hidden a change."""

    changes: list[Change]
    keys: list[str]
    row_count: int
    notes: list[str]

    def counts(self, lists: Lists) -> dict[str, Counter[tuple[Any, Any]]]:
        """For each goal, how often it goes from one value to another."""
        counts = defaultdict[str, Counter[tuple[Any, Any]]](Counter)
        for change in self.changes:
            counts[lists.declared(re.sub(r"\[\d+\]$", "", change.goal))][change.old, change.new] += 1
        return counts


def changed_rows(
    old: KnowledgeBase, new: KnowledgeBase, cases: CaseFile, facts: Sequence[Mapping[str, object]]
) -> ChangedRows:
    """Each base has its `facts`, which hold for every row."""
    absent = list(dict.fromkeys(name for kb in (new, old) for name in cases.absent(kb, {*facts[0], *facts[1]})))
    for name in (each for kb in (new, old) for each in needed_facts(kb) if each in absent):
        raise KBError(f"the cases have no facts of {name}; give --facts {name}=TABLE, or each case a list of its rows")
    before, after = (cases.run(kb, cases.frame(kb.model), it) for kb, it in zip((old, new), facts, strict=True))
    keys, rows = {name: plain_cells(column) for name, column in cases.keys(new.model).items()}, after.index.tolist()
    changes = [
        Change(rows[at], {name: cell_text(cells[at]).strip() for name, cells in keys.items()}, *change)
        for goal in new.goals
        if goal in old.goals
        for at, was, now in _changes(before[heading_of(goal, False)], after[heading_of(goal, False)])
        for change in _parts(goal, was, now, new.model.lists)
    ]
    notes = [f"no column for {', '.join(absent)}; taken as unknown"] if absent else []
    notes += _problems(before["problems"], after["problems"], cases.table.unit)
    return ChangedRows(
        sorted(changes, key=lambda change: change.row), list(keys), len(after), [*cases.table.notes, *notes]
    )


def _problems(before: "pd.Series[str]", after: "pd.Series[str]", unit: str) -> Iterator[str]:
    problems = after.where(after != "", "in the old base, " + before)[(before != "") | (after != "")]
    yield from (f"{unit} {row}: {text}" for row, text in problems.head(_MOST_PROBLEMS_SHOWN).items())
    if len(problems) > _MOST_PROBLEMS_SHOWN:
        yield f"{len(problems) - _MOST_PROBLEMS_SHOWN:,} more rows have problems, which 'kbshell run' lists"


def _changes(before: "pd.Series[Any]", after: "pd.Series[Any]") -> Iterator[tuple[int, Any, Any]]:
    was, now = (np.fromiter(plain_cells(column), object, len(column)) for column in (before, after))
    for position in np.flatnonzero(was != now).tolist():
        yield position, was[position], now[position]


def _parts(name: str, was: Any, now: Any, lists: Lists) -> Iterator[tuple[str, Any, Any]]:
    """What differs, thing by thing. A list that gains or loses things changes as a whole."""
    if isinstance(was, dict) and isinstance(now, dict):
        for part in (each for each in now if each in was):
            yield from _parts(f"{name}.{part}", was[part], now[part], lists)
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        owner = lists.owner(name) if len(lists.chain(lists.owner(name))) == 1 else ""
        for at, pair in enumerate(zip(was, now, strict=True), 1):
            yield from _parts(f"{owner}[{at}].{lists.local(name)}" if owner else f"{name}[{at}]", *pair, lists)
    elif isinstance(was, list) or isinstance(now, list):
        yield name, None if was is None else cell_text(was), None if now is None else cell_text(now)
    elif was != now and not (float in (type(was), type(now)) and are_numbers(was, now) and near(was, now)):
        yield name, was, now


def are_numbers(*values: object) -> bool:
    return all(type(value) in (int, float) and math.isfinite(value) for value in values)  # type: ignore[arg-type]
