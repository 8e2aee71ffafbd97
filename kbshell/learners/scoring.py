"""Compares a base's conclusions with the answers that a table holds for them."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.dependencies import goals_of
from kbshell.diagnostics import KBError, counted
from kbshell.engine.answers import evaluator_for
from kbshell.engine.columnar import run_table
from kbshell.learners.columns import cells_in_order
from kbshell.learners.notes import Notes, listed
from kbshell.values import BadValue, Fault, cell_text, read_values, show_value
from kbshell.values.names import attribute_matcher

_MOST_PROBLEMS = 10


@dataclass(frozen=True)
class Score:
    """One goal. `confusion` counts rows by the table's value, then by the conclusion, which is None if undecided."""

    goal: str
    confusion: Mapping[str, Mapping[str | None, int]]

    @property
    def rows(self) -> int:
        return sum(sum(verdicts.values()) for verdicts in self.confusion.values())

    @property
    def right(self) -> int:
        return sum(verdicts.get(value, 0) for value, verdicts in self.confusion.items())

    @property
    def undecided(self) -> int:
        return sum(verdicts.get(None, 0) for verdicts in self.confusion.values())

    @property
    def wrong(self) -> int:
        return self.rows - self.right - self.undecided

    @property
    def accuracy(self) -> float:
        """The share of all rows that are right: an undecided row is not."""
        return self.right / self.rows

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the table's commonest value."""
        return max(sum(verdicts.values()) for verdicts in self.confusion.values()) / self.rows


def score_table(model: m.Model, frame: pd.DataFrame, notes: Notes) -> list[Score]:
    headings = _goal_headings(model, frame)
    cases = frame.drop(columns=list(headings.values()))
    outcome = run_table(evaluator_for(Plan(replace(model, goals=tuple(headings)))), cases)
    scores = [
        Score(goal, _confusion(model.attribute[goal], frame[heading], outcome.iloc[:, place], notes))
        for place, (goal, heading) in enumerate(headings.items())
    ]
    troubled = outcome["problems"][outcome["problems"] != ""]
    for row, problem in troubled.iloc[:_MOST_PROBLEMS].items():
        notes.problems.append(f"{notes.row(row)}: {problem}")
    if len(troubled) > _MOST_PROBLEMS:
        notes.problems.append(
            f"Problems in {counted(len(troubled) - _MOST_PROBLEMS, 'more row')}; `kbshell run` lists all."
        )
    if not any(score.rows for score in scores):
        raise KBError(f"no row has a value for {listed(headings)}, so there is nothing to score against")
    return [score for score in scores if score.rows]


def _goal_headings(model: m.Model, frame: pd.DataFrame) -> dict[str, Hashable]:
    goals = [goal for goal in goals_of(model) if goal in model.attribute]
    match = attribute_matcher(model.attributes)
    headings: dict[str, Hashable] = {}
    for heading in frame.columns:
        if (name := match(str(heading))) in goals:
            if name in headings:
                raise KBError(f"two columns stand for {name}; rename or remove one")
            headings[name] = heading
    if not headings:
        wanted = f"; name one {' or '.join(goals)}" if goals else ", which has none"
        raise KBError(f"no column of the table holds the answers to a goal of this base{wanted}")
    return {goal: headings[goal] for goal in goals if goal in headings}


def _confusion(
    goal: m.Attribute, cells: "pd.Series[Any]", verdicts: "pd.Series[Any]", notes: Notes
) -> dict[str, dict[str | None, int]]:
    places, distinct = cells_in_order(cells)
    actual = [*_answers(goal, cells, places, distinct, notes), None]
    verdict_places, distinct = cells_in_order(verdicts)
    concluded = [*(_shown(value, goal) for value in distinct), None]
    pairs, counts = np.unique(
        places % len(actual) * len(concluded) + verdict_places % len(concluded), return_counts=True
    )
    confusion: dict[str | None, Counter[str | None]] = {value: Counter() for value in goal.values}
    for pair, rows in zip(pairs.tolist(), counts.tolist(), strict=True):
        confusion.setdefault(actual[pair // len(concluded)], Counter())[concluded[pair % len(concluded)]] += rows
    if None in confusion:
        notes.lines.append(f"Left out {counted(confusion[None].total(), 'row')} with no {goal.name}.")
    return {value: dict(row) for value, row in confusion.items() if value is not None and row}


def _shown(value: object, goal: m.Attribute) -> str:
    """With its places and unit, but a choice by its name."""
    return show_value(value, goal if goal.kind.numeric else None)


def _answers(
    goal: m.Attribute, cells: "pd.Series[Any]", places: Any, distinct: list[object], notes: Notes
) -> Iterator[str | None]:
    """A value that the base cannot conclude still counts, against it."""
    reported = 0
    for place, (cell, value) in enumerate(zip(distinct, read_values(goal, distinct), strict=True)):
        if not isinstance(value, BadValue):
            yield None if value is None else _shown(value, goal)
            continue
        if (reported := reported + 1) <= _MOST_PROBLEMS:
            where = notes.cell(cells.index[int(np.argmax(places == place))], cells.name)
            notes.problems.append(f"{where}: {value.diagnostics[0].message}")
        yield None if isinstance(cell, Fault) else cell_text(cell).strip()
