"""Tables of cases with lists: one that holds its things in its cells, or several that are joined by a key."""

from collections.abc import Callable, Hashable, Mapping
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd

from kbshell.api.joining import Pairs, joins_of, key_column, pairs_of
from kbshell.diagnostics import KBError, suggestion
from kbshell.engine.columnar.outputs import heading_of
from kbshell.engine.conclusions import nested
from kbshell.engine.lists.columnar.frames import Conclusions
from kbshell.engine.lists.columnar.sources import Joined
from kbshell.engine.lists.engine import ListEngine
from kbshell.engine.reference.state import Answers
from kbshell.model import Model
from kbshell.paths import CASE, Lists
from kbshell.values import match_name
from kbshell.values.names import unique

CASES = "cases"
# The column that all tables share; or for each list, those that its table shares with the one above.
Key = Hashable | Mapping[str, Hashable | list[Hashable]]


def run_nested(
    engine: ListEngine, cases: pd.DataFrame, details: bool, common: Answers, joins: Mapping[str, Joined] | None = None
) -> pd.DataFrame:
    """A goal of a list's things is a column of lists, and a list that is a goal has a dictionary for each thing."""
    plan = engine.plan
    found = Conclusions(plan, engine.evaluator, cases, joins or {}, common, details)
    own, columns = found.frames[CASE], dict[str, Any]()
    for goal in plan.layout.goals:
        owner, heading = plan.lists.owner(goal), heading_of(plan.lists.local(goal), details)
        cells = (
            _things(found, goal, details)
            if goal in plan.lists
            else plain_cells(found.frames[owner][heading])
            if owner
            else None
        )
        columns[heading_of(goal, details)] = own[heading] if cells is None else _by_case(found, owner, cells)
    for owner, frame in found.frames.items() if details else ():
        stems = [plan.lists.local(goal) for goal in plan.layout.goals if plan.lists.owner(goal) == owner]
        prefix = plan.lists.prefix(owner)
        for heading, stem in product(frame.columns, stems):
            if heading == f"{stem} (certainty)" or heading.startswith(f"probability({stem} = "):
                name = prefix + heading if heading.endswith("(certainty)") else heading.replace("(", f"({prefix}", 1)
                columns[name] = _by_case(found, owner, plain_cells(frame[heading])) if owner else frame[heading]
    columns |= {heading: own[heading] for heading in ("missing", "problems")[not details :]}
    return pd.DataFrame(columns, copy=False).set_axis(cases.index)


def run_joined(
    engine: ListEngine, tables: Mapping[str, pd.DataFrame], key: Key, details: bool, common: Answers
) -> dict[str, pd.DataFrame]:
    plan, frames, names = engine.plan, dict[str, pd.DataFrame](), dict[str, str]()
    for name, frame in tables.items():
        owner = CASE if name == CASES else list_named(plan.written, name)
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"run_tables takes pandas DataFrames, but {name} is a {type(frame).__name__}")
        if names.setdefault(owner, name) != name:
            raise KBError(f"{owner} is given twice, as '{names[owner]}' and as '{name}'")
        frames[owner] = frame
    if CASE not in frames:
        raise KBError(f"there must also be a table called '{CASES}'")
    keys = {owner: _key_of(plan.lists, owner, names[owner], key, frames[owner]) for owner in frames if owner}
    joins = joins_of(plan.lists, frames, keys, names)
    own = next(
        (keys[each] for each in keys if not plan.lists.owner(each)), [] if isinstance(key, Mapping) else [(key, key)]
    )
    case_keys = [key_column(frames[CASE], name, CASES) for name, _ in own]
    results = concluded_tables(engine, frames[CASE], joins, case_keys, details, common)
    return {name: results.pop(owner) for owner, name in names.items()} | results


def concluded_tables(
    engine: ListEngine,
    cases: pd.DataFrame,
    joins: Mapping[str, Joined],
    keys: list["pd.Series[Any]"],
    details: bool,
    common: Answers,
) -> dict[str, pd.DataFrame]:
    """By owner: a row for each row of its table, or else for each thing that has goals, under its case's `keys`."""
    plan, results = engine.plan, {}
    found = Conclusions(plan, engine.evaluator, cases, joins, common, details)
    for owner, frame in found.frames.items():
        lengths = (each for each in found.goals[owner] if each in plan.lists and not plan.is_filled(each))
        frame = frame.drop(columns=[heading_of(plan.lists.local(each), details) for each in lengths])
        if owner in joins:
            results[owner] = _in_rows_of(joins[owner], frame, found.rows[owner])
        elif not owner:
            results[owner] = frame.set_axis(cases.index)
        elif found.goals[owner]:
            results[owner] = _with_keys(found, owner, frame, keys, details)
    return results


def list_matcher(model: Model) -> Callable[[str], str | None]:
    """Of the lists that a case can give. One within another may go without the name of its owner."""
    given = [listed for listed in model.lists if listed in model.inputs]
    short = unique((model.lists.local(listed), listed) for listed in given)
    return lambda name: match_name(name, given) or short.get(match_name(name, short) or "")


def list_named(model: Model, name: str) -> str:
    if not (listed := list_matcher(model)(name)):
        raise KBError(f"there is no list called '{name}' that a case can give{suggestion(name, model.lists)}")
    return listed


def _key_of(lists: Lists, listed: str, name: str, key: Key, frame: pd.DataFrame) -> Pairs:
    if not isinstance(key, Mapping):
        return pairs_of(lists, listed, [[(key, key)]], frame)
    if (columns := key.get(name, key.get(listed))) is None:
        raise KBError(f"the key does not say how {name} is joined")
    return [(column, column) for column in (columns if isinstance(columns, list) else [columns])]


def _in_rows_of(table: Joined, concluded: pd.DataFrame, rows: Any) -> pd.DataFrame:
    """A row that belongs to no case, or to a list whose question does not apply, has no conclusions."""
    places, own = np.full(len(table.frame), -1), np.arange(len(rows))
    places[rows] = own
    if len(rows) < len(places):
        concluded = concluded.reindex(places).reset_index(drop=True)
        concluded["problems"] = concluded["problems"].fillna(pd.Series(table.strays, dtype=object)).fillna("")
    elif not np.array_equal(places, own):
        concluded = concluded.take(places)
    return concluded.set_axis(table.frame.index)


def _with_keys(
    found: Conclusions, listed: str, concluded: pd.DataFrame, keys: list[Any], details: bool
) -> pd.DataFrame:
    """Things that had no table get their case's key and their positions. Those of an open list are left out."""
    lists, rows, columns = found.plan.lists, np.arange(len(concluded)), dict[Hashable, Any]()
    is_listed = np.ones(len(rows), bool)
    for each in reversed(lists.chain(listed)):
        parents = found.parents[each]
        columns = {lists[each]: rows - np.searchsorted(parents, parents[rows]) + 1} | columns
        rows = parents[rows]
        is_listed &= found.frames[lists.owner(each)][heading_of(lists.local(each), details)].notna().to_numpy()[rows]
    columns = {key.name: key.array[rows] for key in keys} | columns
    return pd.concat([pd.DataFrame(columns), concluded], axis=1)[is_listed].reset_index(drop=True)


def plain_cells(column: "pd.Series[Any]") -> list[Any]:
    return [None if absent else cell for cell, absent in zip(column.tolist(), column.isna().tolist(), strict=True)]


def _things(found: Conclusions, listed: str, details: bool) -> list[Any]:
    """For each thing that has this list, its things as dictionaries."""
    lists, frame = found.plan.lists, found.frames[listed]
    columns = {
        lists.local(goal): _things(found, goal, details)
        if goal in lists
        else plain_cells(frame[heading_of(lists.local(goal), details)])
        for goal in found.goals[listed]
    }
    return found.gathered(
        listed, [nested({name: cells[row] for name, cells in columns.items()}) for row in range(len(frame))]
    )


def _by_case(found: Conclusions, owner: str, cells: list[Any]) -> Any:
    for depth, listed in enumerate(reversed(found.plan.lists.chain(owner))):
        cells = found.gathered(listed, cells)
        cells = [None if each is None or None in each else list(chain(*each)) for each in cells] if depth else cells
    return np.fromiter(cells, object, len(cells))
