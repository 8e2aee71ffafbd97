"""Tables of cases with lists: one that holds its things in its cells, or several that are joined by a key."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from kbshell.diagnostics import KBError, suggestion
from kbshell.engine.columnar.outputs import heading_of
from kbshell.engine.conclusions import nested
from kbshell.engine.lists.columnar.frames import Conclusions
from kbshell.engine.lists.columnar.sources import Joined
from kbshell.engine.lists.engine import ListEngine
from kbshell.engine.reference.state import Answers
from kbshell.paths import CASE
from kbshell.values import match_name

CASES = "cases"
# The column that all tables share; or for each list, those that its table shares with the one above.
Key = Hashable | Mapping[str, Hashable | list[Hashable]]


def run_nested(engine: ListEngine, cases: pd.DataFrame, details: bool, common: Answers) -> pd.DataFrame:
    """A goal of a list's things is a column of lists, and a list that is a goal has a dictionary for each thing."""
    plan = engine.plan
    found = Conclusions(plan, engine.evaluator, cases, {}, common, details)
    own, columns = found.frames[CASE], dict[str, Any]()
    for goal in plan.layout.goals:
        owner, heading = plan.lists.owner(goal), heading_of(plan.lists.local(goal), details)
        cells = (
            _things(found, goal, details)
            if goal in plan.lists
            else _plain(found.frames[owner][heading])
            if owner
            else None
        )
        columns[heading_of(goal, details)] = own[heading] if cells is None else _by_case(found, owner, cells)
    for owner, frame in found.frames.items() if details else ():
        stems = [plan.lists.local(goal) for goal in plan.layout.goals if plan.lists.owner(goal) == owner]
        for heading in frame.columns:
            for stem in (
                each
                for each in stems
                if heading == f"{each} (certainty)" or heading.startswith(f"probability({each} = ")
            ):
                name = (
                    heading.replace(stem, plan.lists.prefix(owner) + stem, 1)
                    if heading.startswith(stem)
                    else heading.replace(f"({stem}", f"({plan.lists.prefix(owner)}{stem}", 1)
                )
                columns[name] = _by_case(found, owner, _plain(frame[heading])) if owner else frame[heading]
    columns |= {heading: own[heading] for heading in ("missing", "problems")[not details :]}
    return pd.DataFrame(columns, copy=False).set_axis(cases.index)


def run_joined(
    engine: ListEngine, tables: Mapping[str, pd.DataFrame], key: Key, details: bool, common: Answers
) -> dict[str, pd.DataFrame]:
    plan, frames, names = engine.plan, dict[str, pd.DataFrame](), dict[str, str]()
    for name, frame in tables.items():
        owner = CASE if name == CASES else _list_named(engine, name)
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"run_tables takes pandas DataFrames, but {name} is a {type(frame).__name__}")
        if names.setdefault(owner, name) != name:
            raise KBError(f"{owner} is given twice, as '{names[owner]}' and as '{name}'")
        frames[owner] = frame
    for owner in frames.keys() | {CASE}:
        if (above := plan.lists.owner(owner)) not in frames:
            raise KBError(f"there must also be a table called '{above or CASES}'")
    keys = {owner: _key_of(engine, owner, names[owner], key) for owner in frames if owner}
    joins = {owner: _joined(frames, owner, plan.lists.owner(owner), keys[owner], names) for owner in keys}
    for owner in plan.outside_in:
        if owner in joins and (outer := joins.get(plan.lists.owner(owner))):
            lost = np.flatnonzero(np.isin(joins[owner].parents, list(outer.strays))).tolist()
            joins[owner].strays |= {row: outer.strays[joins[owner].parents[row]] for row in lost}
    found = Conclusions(plan, engine.evaluator, frames[CASE], joins, common, details)
    results = {}
    for owner, frame in found.frames.items():
        unwanted = [
            heading_of(plan.lists.local(each), details)
            for each in found.goals[owner]
            if each in plan.lists and not plan.is_filled(each)
        ]
        frame = frame.drop(columns=unwanted)
        if owner in joins:
            results[names[owner]] = _in_rows_of(joins[owner], frame, found.rows[owner])
        elif not owner:
            results[CASES] = frame.set_axis(frames[CASE].index)
        elif found.goals[owner]:
            results[owner] = _with_keys(found, owner, frame, frames, keys, key, details)
    return {name: results.pop(name) for name in tables} | results


def _list_named(engine: ListEngine, name: str) -> str:
    """A list within another may go without the name of its owner."""
    plan = engine.plan
    given = [listed for listed in plan.written.lists if not plan.is_filled(listed)]
    short = {plan.lists.local(listed): listed for listed in given}
    if not (listed := match_name(name, given) or short.get(match_name(name, short) or "")):
        raise KBError(f"there is no list called '{name}' that a case can give{suggestion(name, [*given, CASES])}")
    return listed


def _key_of(engine: ListEngine, listed: str, name: str, key: Key) -> list[Hashable]:
    """Unless it is stated, a list within another also needs a column named after each thing around it."""
    lists = engine.plan.lists
    if not isinstance(key, Mapping):
        return [key, *map(lists.__getitem__, lists.chain(listed)[:-1])]
    if (columns := key.get(name, key.get(listed))) is None:
        raise KBError(f"the key does not say how {name} is joined")
    return columns if isinstance(columns, list) else [columns]


def _keys_in(frame: pd.DataFrame, key: Sequence[Hashable], table: str) -> pd.Index:
    """A key may also be the frame's index."""
    parts = []
    for name in key:
        headings = {str(heading): heading for heading in (*filter(None, frame.index.names), *frame.columns)}
        if (text := match_name(str(name), headings)) is None:
            raise KBError(
                f"the table of {table} needs a column '{name}' to be joined by{suggestion(str(name), headings)}"
            )
        heading = headings[text]
        parts.append(
            pd.Index(frame[heading])
            if heading in frame.columns
            else frame.index.get_level_values(frame.index.names.index(heading))
        )
    return parts[0] if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)


def _joined(
    frames: Mapping[str, pd.DataFrame], listed: str, above: str, key: list[Hashable], names: Mapping[str, str]
) -> Joined:
    owners, things = _keys_in(frames[above], key, names[above]), _keys_in(frames[listed], key, names[listed])
    columns, what = " and ".join(map(str, key)), f"row of {names[above]}" if above else "case"
    if owners.to_frame().isna().any(axis=None):
        raise KBError(f"a {what} has no {columns}, so its {names[listed]} cannot be found")
    if not owners.is_unique:
        raise KBError(f"more than one {what} has the {columns} {owners[owners.duplicated()][0]}")
    parents = owners.get_indexer(things)
    if len(parents) and parents.max() < 0:
        examples = (
            f": they have such as {_shown(things[0])}, and the others such as {_shown(owners[0])}"
            if len(owners)
            else ""
        )
        raise KBError(f"no row of {names[listed]} has the {columns} of any {what}{examples}")
    strays = {row: f"no {what} has the {columns} {_shown(things[row])}" for row in np.flatnonzero(parents < 0).tolist()}
    return Joined(frames[listed], parents, strays)


def _shown(key: Any) -> str:
    if isinstance(key, tuple):
        return " and ".join(map(_shown, key))
    return f"'{key}'" if isinstance(key, str) else "(empty)" if pd.isna(key) else str(key)


def _in_rows_of(table: Joined, concluded: pd.DataFrame, rows: Any) -> pd.DataFrame:
    """A row that belongs to no case, or to a list whose question does not apply, has no conclusions."""
    if not np.array_equal(rows, np.arange(len(table.frame))):
        concluded = concluded.set_axis(rows).reindex(range(len(table.frame)))
        concluded["problems"] = concluded["problems"].fillna(pd.Series(table.strays, dtype=object)).fillna("")
    return concluded.set_axis(table.frame.index)


def _with_keys(
    found: Conclusions,
    listed: str,
    concluded: pd.DataFrame,
    frames: Mapping[str, pd.DataFrame],
    keys: Mapping[str, list[Hashable]],
    key: Key,
    details: bool,
) -> pd.DataFrame:
    """Things that had no table get their case's key and their positions. Those of an open list are left out."""
    lists, rows, columns = found.plan.lists, np.arange(len(concluded)), dict[Hashable, Any]()
    is_listed = np.ones(len(rows), bool)
    for each in reversed(lists.chain(listed)):
        parents = found.parents[each]
        columns = {lists[each]: rows - np.searchsorted(parents, parents[rows]) + 1} | columns
        rows = parents[rows]
        is_listed &= found.frames[lists.owner(each)][heading_of(lists.local(each), details)].notna().to_numpy()[rows]
    names = next((keys[each] for each in keys if not lists.owner(each)), [] if isinstance(key, Mapping) else [key])
    columns = {name: _keys_in(frames[CASE], [name], CASES)[rows] for name in names} | columns
    return pd.concat([pd.DataFrame(columns), concluded], axis=1)[is_listed].reset_index(drop=True)


def _plain(column: "pd.Series[Any]") -> list[Any]:
    return column.astype(object).where(column.notna(), None).tolist()


def _things(found: Conclusions, listed: str, details: bool) -> list[Any]:
    """For each thing that has this list, its things as dictionaries."""
    lists, frame = found.plan.lists, found.frames[listed]
    columns = {
        lists.local(goal): _things(found, goal, details)
        if goal in lists
        else _plain(frame[heading_of(lists.local(goal), details)])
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
