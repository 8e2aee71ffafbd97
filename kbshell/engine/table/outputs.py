"""A block's conclusions as the columns of a DataFrame."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, cast

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.engine.conditions import members_present
from kbshell.engine.relations.facts import Facts
from kbshell.engine.table.columns import Array, Column, as_dates, distinct_rows
from kbshell.engine.table.conditions import Block, probabilities
from kbshell.values import show_value


def goal_column(block: Block, goal: str) -> Any:
    rows, plan = block.rows, block.plan
    attribute = plan.model.attribute.get(goal)
    columns = [block.columns[slot] for slot in plan.slots[goal]]
    if attribute is None:
        return _facts(block, columns[0])
    if attribute.kind is m.Kind.MANY:
        return _sets(block, attribute, columns)
    values, unknown = columns[0].values, rows.unpack(rows.without(rows.all, columns[0].known))
    if attribute.kind is m.Kind.BOOLEAN:
        return pd.arrays.BooleanArray(rows.unpack(values), unknown)
    if attribute.kind is m.Kind.DATE:
        return np.where(unknown, None, as_dates(values).astype(object))  # type: ignore[call-overload]
    if attribute.kind is m.Kind.INTEGER and np.all(np.abs(values) < 2.0**63):
        return pd.arrays.IntegerArray(values.astype(np.int64), unknown)
    if attribute.kind.numeric:
        return np.where(unknown, np.nan, values)
    codes, distinct = pd.factorize(np.where(unknown, 0, values))
    return texts([block.codec.symbols[code] for code in distinct], codes)


def detail_columns(block: Block, goal: str) -> Iterator[tuple[str, Array]]:
    """A goal's certainty, and the probability of each of its hypotheses."""
    rows, slots = block.rows, block.plan.slots[goal]
    columns = [block.columns[slot] for slot in slots]
    certainties = [np.maximum(column.certainties(rows), 0) for column in columns]
    least = reduce(np.minimum, certainties)
    if len(slots) > 1:
        of_present = [
            np.where(rows.unpack(c.values), sure, np.inf) for c, sure in zip(columns, certainties, strict=True)
        ]
        least_present = reduce(np.minimum, of_present)
        least = np.where(least_present <= 1, least_present, least)
    yield f"{goal} (certainty)", least
    for value, log_odds in block.log_odds.get(slots[0], {}).items():
        yield f"probability({goal} = {show_value(value)})", probabilities(log_odds)


def texts(distinct: list[Any], codes: Array) -> Any:
    """A column of text, in pandas' default type for it even when every cell is missing."""
    return pd.Series([*distinct, ""]).array.take(codes)


def _sets(block: Block, attribute: m.Attribute, columns: list[Column]) -> Array:
    rows = block.rows
    states = np.stack([rows.unpack(c.values).view(np.int8) + rows.unpack(c.known) for c in columns], axis=1)
    samples, kinds = distinct_rows(states)
    presence = [[(None, False, True)[state] for state in sample] for sample in states[samples].tolist()]
    sets: Array = _objects([members_present(attribute, sample) for sample in presence])[kinds]
    return sets


def _facts(block: Block, column: Column) -> Array:
    """An incomplete relation without facts is missing, not empty."""
    codes, distinct = pd.factorize(column.values)
    sets = [cast("Facts", block.codec.symbols[code]).frozen for code in distinct]
    shown = block.rows.unpack(column.known) | np.array(list(map(bool, sets)), bool)[codes]
    facts: Array = _objects([*sets, None])[np.where(shown, codes, -1)]
    return facts


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))
