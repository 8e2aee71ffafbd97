"""A block's conclusions as the columns of a DataFrame."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import compress
from typing import Any, cast

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.numbers import EXACT_WHOLES
from kbshell.core.types import APPROXIMATE, BOOLEAN, DATETIME, INTEGER, NUMBER
from kbshell.engine.columnar.blocks import BlockRun
from kbshell.engine.columnar.columns import Array, SlotColumn, distinct_rows
from kbshell.engine.columnar.conditions import Block
from kbshell.engine.columnar.expressions import probabilities
from kbshell.engine.conclusions import CERTAINTY_PLACES, members_present
from kbshell.engine.missing import Missing
from kbshell.values import show_value

_NAMES_AT_ONCE = 12


def goal_column(block: Block, goal: str) -> Any:
    rows, plan = block.rows, block.plan
    attribute, held_as = plan.model.attribute.get(goal), plan.decisions[plan.slots[goal][0]].type
    columns = [block.columns[slot] for slot in plan.slots[goal]]
    if attribute is None:
        return _facts(block, plan.model.relation[goal], columns[0])
    if attribute.kind is m.Kind.MANY:
        return _sets(block, attribute, columns)
    values, unknown = columns[0].encoded(rows), rows.unpack(rows.all ^ columns[0].known)
    if held_as is BOOLEAN:
        return pd.arrays.BooleanArray(values, unknown)
    if held_as is DATETIME:
        return np.where(unknown, np.datetime64("NaT", "us"), values.astype("datetime64[us]"))
    if held_as.column == "counts":
        codes, counts = pd.factorize(values)
        return _objects([*block.codec.decode_all(counts, held_as), None])[np.where(unknown, -1, codes)]
    if held_as is APPROXIMATE:
        return np.where(unknown, np.nan, values)
    if held_as is INTEGER and (wholes := values.floor().top).dtype != object:
        return pd.arrays.IntegerArray(wholes.astype(np.int64), unknown)
    if held_as is NUMBER and (values.top_size < EXACT_WHOLES or np.all(abs(values.floats) < EXACT_WHOLES)):
        return values.floats if columns[0].known == rows.all else np.where(unknown, np.nan, values.floats)
    if held_as.is_numeric:
        exact = list(map(held_as.public, values.tolist()))
        return np.where(unknown, np.nan, _objects(exact) if int in map(type, exact) else exact)
    codes, distinct = pd.factorize(np.where(unknown, -1, values))
    return texts([None if code < 0 else block.codec.symbols[code] for code in distinct], codes)


def missing_column(run: BlockRun) -> Any:
    plan, rows = run.block.plan, run.block.rows
    by_name: dict[str, int] = defaultdict(int)
    for slot, cases in sorted(Missing(plan, run).found().items()):
        by_name[plan.decisions[slot].slot.name] |= cases
    flags = [rows.unpack(cases) for cases in by_name.values()]
    samples, kinds = distinct_rows(flags, rows.count)
    # Many rows lack a different set of answers each, so the lists are put together from shorter ones that they share.
    lists = _objects([""] * len(samples))
    for start in range(0, len(flags), _NAMES_AT_ONCE):
        part, names = [each[samples] for each in flags[start : start + _NAMES_AT_ONCE]], list(by_name)[start:]
        firsts, codes = distinct_rows(part, len(samples))
        chosen = np.stack(part, axis=1)[firsts].tolist()
        lists += _objects(["".join(f", {name}" for name in compress(names, row)) for row in chosen])[codes]
    return texts([text[2:] for text in lists], kinds)


def detail_columns(block: Block, goal: str, name: str) -> Iterator[tuple[str, Array]]:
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
    yield f"{name} (certainty)", least.round(CERTAINTY_PLACES)
    decision = block.plan.decisions[slots[0]]
    for value in (hypothesis.value for hypothesis in decision.hypotheses if hypothesis.is_written):
        heading = f"probability({name} = {show_value(decision.type.public(value))})"
        yield heading, probabilities(block.log_odds[decision.index][value])


def heading_of(goal: str, details: bool) -> str:
    return f"{goal} (concluded)" if goal in ("problems", *["missing"] * details) else goal


def list_columns(results: pd.DataFrame, model: m.Model) -> list[str]:
    """The headings of those that hold a list for each case."""
    names = {str(heading): str(heading).removeprefix("probability(") for heading in results.columns}
    return [
        heading for heading, name in names.items() if name in model.lists or ("." in name and model.lists.owner(name))
    ]


def remarks(by_row: Mapping[int, Sequence[str]], count: int, separator: str) -> Any:
    """A column of text that is empty but for these rows."""
    codes = np.zeros(count, np.intp)
    codes[list(by_row)] = np.arange(1, len(by_row) + 1)
    return texts(["", *map(separator.join, by_row.values())], codes)


def joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return pd.concat([pd.Series(part, copy=False) for part in parts], ignore_index=True).array


def texts(distinct: list[Any], codes: Array) -> Any:
    """A column of text, in pandas' default type for it even when every cell is missing."""
    return pd.Series([*distinct, ""]).array.take(codes)


def _sets(block: Block, attribute: m.Attribute, columns: list[SlotColumn]) -> Array:
    rows = block.rows
    states = [rows.unpack(c.values).view(np.int8) + rows.unpack(c.known) for c in columns]
    samples, kinds = distinct_rows(states, rows.count)
    presence = [[(None, False, True)[state] for state in sample] for sample in np.stack(states, 1)[samples].tolist()]
    sets: Array = _objects([members_present(attribute, sample) for sample in presence])[kinds]
    return sets


def _facts(block: Block, relation: m.Relation, column: SlotColumn) -> Array:
    """An incomplete relation without facts is missing, not empty."""
    codes, distinct = pd.factorize(column.values)
    sets = [cast(Any, block.codec.symbols[code]).public(relation) for code in distinct]
    shown = block.rows.unpack(column.known) | np.array(list(map(bool, sets)), bool)[codes]
    facts: Array = _objects([*sets, None])[np.where(shown, codes, -1)]
    return facts


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))
