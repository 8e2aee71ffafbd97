"""Which rows of a table of real cases get other conclusions from a new base."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.engine.table.arithmetic import same_number
from kbshell.sheets.answer_log import read_log


class Change(NamedTuple):
    """`row` is numbered as in the sheet."""

    row: int
    goal: str
    old: Any
    new: Any


def changed_rows(old: KnowledgeBase, new: KnowledgeBase, path: Path) -> tuple[list[Change], int]:
    """The changes in the order of the rows, and the number of rows."""
    cases = read_log(path, expected=new.model).frame
    before, after = old.run_table(cases), new.run_table(cases)
    goals = [goal for goal in new.goals if goal in old.goals]
    changes = [change for goal in goals for change in _changes(goal, before[goal], after[goal])]
    return sorted(changes, key=lambda change: change.row), len(cases)


def _changes(goal: str, before: "pd.Series[Any]", after: "pd.Series[Any]") -> Iterator[Change]:
    was, now = (column.astype(object).where(column.notna(), None).to_numpy() for column in (before, after))
    same = was == now
    if before.dtype.kind in "if" and after.dtype.kind in "if":
        same |= same_number(before.to_numpy(float, na_value=np.nan), after.to_numpy(float, na_value=np.nan))
    for position in np.flatnonzero(~same).tolist():
        yield Change(int(before.index[position]), goal, was[position], now[position])
