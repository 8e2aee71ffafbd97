"""Finding the case of each row of a list's table, by keys as people save them."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kbshell.diagnostics import KBError, suggestion
from kbshell.engine.lists.columnar.sources import Joined
from kbshell.paths import Lists
from kbshell.values import cell_text, match_name
from kbshell.values.cells import Fault
from kbshell.values.distinct import distinct_cells
from kbshell.values.names import fold

# Each column of the table above, with the one that answers to it in the list's own.
Pairs = Sequence[tuple[Hashable, Hashable]]

_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")


def joins_of(
    lists: Lists, frames: Mapping[str, pd.DataFrame], keys: Mapping[str, Pairs], names: Mapping[str, str]
) -> dict[str, Joined]:
    """`frames` and their `names` go by owner. A row is as stray as the thing that it belongs to."""
    joins: dict[str, Joined] = {}
    for listed in sorted(keys, key=lambda each: len(lists.chain(each))):
        if (above := lists.owner(listed)) not in frames:
            raise KBError(f"there must also be a table called '{above}'")
        owners = [key_column(frames[above], upper, names[above]) for upper, _ in keys[listed]]
        things = [key_column(frames[listed], lower, names[listed]) for _, lower in keys[listed]]
        what = f"row of {names[above]}" if above else "case"
        join = joins[listed] = Joined(frames[listed], *_parents(owners, things, what, names[listed]))
        if outer := joins.get(above):
            lost = np.flatnonzero(np.isin(join.parents, list(outer.strays))).tolist()
            join.strays |= {row: outer.strays[join.parents[row]] for row in lost}
    return joins


def pairs_of(lists: Lists, listed: str, levels: Sequence[Pairs], frame: pd.DataFrame) -> Pairs:
    """From the key of the cases and then of each thing around the list, which is named after its item unless stated.

    Those further out count only if the list's table has them.
    """
    chain = lists.chain(listed)
    by_item: list[Pairs] = [[(lists[each], lists[each])] for each in chain[len(levels) - 1 :]]
    *outer, own = [*levels, *by_item][: len(chain)]
    headings = list(map(str, (*frame.index.names, *frame.columns)))
    return [*((lower, lower) for level in outer for _, lower in level if match_name(str(lower), headings)), *own]


def key_column(frame: pd.DataFrame, name: Hashable, table: str) -> "pd.Series[Any]":
    """A key may also be the frame's index."""
    headings = {str(heading): heading for heading in (*filter(None, frame.index.names), *frame.columns)}
    if (text := match_name(str(name), headings)) is None:
        raise KBError(f"the table of {table} needs a column '{name}' to be joined by{suggestion(str(name), headings)}")
    if (heading := headings[text]) in frame.columns:
        return pd.Series(next(column for label, column in frame.items() if label == heading), name=name)
    return pd.Series(frame.index.get_level_values(frame.index.names.index(heading)), frame.index, name=name)


def _parents(owners: list[Any], things: list[Any], what: str, table: str) -> tuple[Any, dict[int, str]]:
    if len(owners) == 1 and owners[0].dtype == things[0].dtype and owners[0].dtype.kind in "iuO":
        index = pd.Index(owners[0])
        is_plain = index.inferred_type in ("integer", "string") and not index.hasnans and "" not in index
        if is_plain and index.is_unique and (parents := index.get_indexer(things[0])).min(initial=0) >= 0:
            return parents, {}
    upper, lower = zip(*map(_codes, owners, things), strict=True)
    if len(blank := np.flatnonzero(np.min(upper, axis=0) < 0)):
        names = " and ".join(str(column.name) for column in owners)
        raise KBError(f"a {what} has no {names}, in row {owners[0].index[blank[0]]}, so its {table} cannot be found")
    index, wanted = (pd.MultiIndex.from_arrays(it) if it[1:] else pd.Index(it[0]) for it in (upper, lower))
    if not index.is_unique:
        again = int(np.argmax(index.duplicated()))
        rows = owners[0].index[[int(index.get_indexer_for(index[[again]]).min()), again]]
        raise KBError(f"more than one {what} has {_shown(owners, [again])[0]}: rows {rows[0]} and {rows[1]}")
    parents = index.get_indexer(wanted)
    if len(parents) and len(index) and parents.max() < 0:
        examples = f"the first has {_shown(things, [0])[0]}, and the first {what} {_shown(owners, [0])[0]}"
        raise KBError(f"no row of {table} has the key of any {what}: {examples}")
    rows = np.flatnonzero(parents < 0).tolist()
    return parents, {row: f"no {what} has {key}" for row, key in zip(rows, _shown(things, rows), strict=True)}


def _codes(upper: "pd.Series[Any]", lower: "pd.Series[Any]") -> list[Any]:
    """A number for each key, and -1 for none or for an error such as `#N/A`.

    Leading zeros count only where one table has a key both ways, and case only where the upper one has.
    """
    sides = [
        (codes, ["" if isinstance(cell, Fault) else _text(cell) for cell in cells])
        for codes, cells in map(distinct_cells, (upper, lower))
    ]
    loose = {
        text: (text.lstrip("0") or "0") if text.isdecimal() else fold(text) for _, texts in sides for text in texts
    }
    apart = set[str]()
    for texts in (sides[0][1], filter(str.isdecimal, sides[1][1])):
        seen: dict[str, str] = {}
        apart.update(loose[text] for text in texts if seen.setdefault(loose[text], text) != text)
    numbers = {"": -1}
    return [
        np.array([numbers.setdefault(it if loose[it] in apart else loose[it], len(numbers)) for it in texts])[codes]
        for codes, texts in sides
    ]


def _text(cell: object) -> str:
    text = cell_text(cell).strip()
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def _shown(columns: list[Any], rows: list[int]) -> list[str]:
    parts = ([f"the {it.name} {_text(cell) or '(empty)'}" for cell in it.iloc[rows].tolist()] for it in columns)
    return list(map(" and ".join, zip(*parts, strict=True)))
