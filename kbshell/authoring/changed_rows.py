"""Which rows of a table of real cases get other conclusions from a new base."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbshell.api.examples import read_cases
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.core.numbers import near
from kbshell.values import match_headings

_MOST_PROBLEMS_SHOWN = 5


class Change(NamedTuple):
    """`row` is numbered as in the sheet."""

    row: int
    goal: str
    old: Any
    new: Any


class ChangedRows(NamedTuple):
    """`changes` are in the order of the rows. `notes` name what may have hidden a change."""

    changes: list[Change]
    row_count: int
    notes: list[str]


def changed_rows(old: KnowledgeBase, new: KnowledgeBase, path: Path) -> ChangedRows:
    cases, read = read_cases(path, None, new.model)
    before, after = old.run_table(cases), new.run_table(cases)
    goals = [goal for goal in new.goals if goal in old.goals]
    changes = [change for goal in goals for change in _changes(goal, before[goal], after[goal])]
    present = {name for kb in (old, new) for name in match_headings(kb.model, cases.columns).values()}
    absent = [name for name in dict.fromkeys((*new.inputs, *old.inputs)) if name not in present]
    notes = [f"no column for {', '.join(absent)}; taken as unknown"] if absent else []
    notes += _problems(before.iloc[:, -1], after.iloc[:, -1])
    return ChangedRows(sorted(changes, key=lambda change: change.row), len(cases), [*read.lines, *notes])


def _problems(before: "pd.Series[str]", after: "pd.Series[str]") -> Iterator[str]:
    problems = after.where(after != "", "in the old base, " + before)[(before != "") | (after != "")]
    yield from (f"row {row}: {text}" for row, text in problems.head(_MOST_PROBLEMS_SHOWN).items())
    if len(problems) > _MOST_PROBLEMS_SHOWN:
        yield f"{len(problems) - _MOST_PROBLEMS_SHOWN:,} more rows have problems, which 'kbshell run' lists"


def _changes(goal: str, before: "pd.Series[Any]", after: "pd.Series[Any]") -> Iterator[Change]:
    was, now = (column.astype(object).where(column.notna(), None).to_numpy() for column in (before, after))
    same = was == now
    if "f" in (before.dtype.kind, after.dtype.kind) and before.dtype.kind in "if" and after.dtype.kind in "if":
        same |= near(before.to_numpy(float, na_value=np.nan), after.to_numpy(float, na_value=np.nan))
    for position in np.flatnonzero(~same).tolist():
        yield Change(int(before.index[position]), goal, was[position], now[position])
