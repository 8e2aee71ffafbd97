"""Tables of cases and of their things as sheets: joined by a key, or spread out from a column of lists."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.lists.plan import ListPlan
from kbshell.diagnostics import KBError, counted
from kbshell.engine.columnar.columns import EVERY_ROW, Array, At, Codec
from kbshell.engine.columnar.inputs import Given, Inputs, no_input_among_columns
from kbshell.engine.columnar.ratios import Ratios
from kbshell.engine.columnar.records import PATH, frame_of, local_model, nested_headings, with_groups_spread
from kbshell.engine.lists.columnar.blocks import Sheet
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers
from kbshell.paths import CASE, MOST_THINGS
from kbshell.values import BadValue, match_headings, read_values
from kbshell.values.cells import quoted
from kbshell.values.json_text import unpacked
from kbshell.values.names import check_spelling

_SEQUENCES = list, tuple, np.ndarray
_PRINTED = "[{'"
_DASK_ADVICE = "; to keep Dask from making text of it, set dataframe.convert-string to False"


@dataclass
class Joined:
    """One list's things. `parents` are rows of the table above, or -1 where `strays` say why there is none."""

    frame: pd.DataFrame
    parents: Array
    strays: dict[int, str] = field(default_factory=dict)


class Sources:
    """`order` says which row of its table each row of a sheet is, and `mistakes` what is wrong in it, by owner and row.

    Where a mistake begins with a declared name, that is for the caller to turn into a path.
    """

    def __init__(
        self,
        plan: ListPlan,
        evaluator: Evaluator,
        cases: pd.DataFrame,
        joined: Mapping[str, Joined],
        common: Answers,
        codec: Codec,
    ) -> None:
        self._plan, self._joined, self._common, self._codec = plan, joined, common, codec
        self._evaluator = evaluator
        self.sheets: dict[str, Sheet] = {}
        self.order: dict[str, At] = {}
        self.mistakes: dict[str, dict[int, list[str]]] = {}
        self._read(CASE, cases, np.arange(len(cases)))

    def _read(self, owner: str, frame: pd.DataFrame, parents: Array) -> None:
        plan, model = self._plan, local_model(self._plan.written, owner)
        prefix = plan.lists.prefix(owner)
        frame = frame.rename(
            columns=lambda heading: heading.removeprefix(prefix) if isinstance(heading, str) else heading
        )
        frame = _with_paths_gathered(with_groups_spread(frame, model), model)
        check_spelling(
            model,
            frame.columns,
            [*map(plan.lists.local, self._joined), *(plan.decisions[s].slot.name for s in self._common)],
        )
        headings = {prefix + name: heading for heading, name in match_headings(model, frame.columns).items()}
        spread: dict[str, Joined] = {}
        for listed in (each for each in plan.within[owner] if each in headings):
            lengths, spread[listed] = _spread_out(
                frame[headings[listed]], local_model(plan.written, listed), plan.lists.prefix(listed)
            )
            frame = frame.copy(deep=False)
            frame[headings[listed]] = lengths
        inputs = Inputs(self._evaluator, frame, {} if owner else self._common, self._codec, model, prefix)
        if (
            model.inputs
            and not inputs.given
            and len(frame.columns)
            and not (self._joined.keys() & plan.within[owner])
            and (not owner or owner in self._joined)
        ):
            raise no_input_among_columns(model, f"the table of {owner}" if owner else "the table")
        order, places = _grouping(parents)
        self.order[owner], self.sheets[owner] = order, Sheet(inputs.given, parents[order])
        for listed in (each for each in plan.within[owner] if not plan.is_filled(each)):
            if listed in self._joined and listed in spread and len(spread[listed].parents):
                raise KBError(f"{listed} is given twice: as a table, and in the column '{headings[listed]}'")
            things = self._joined.get(listed) or spread.get(listed)
            rows, owners = self._things(listed, inputs, things, len(frame))
            self._read(listed, rows, owners if order is EVERY_ROW else np.append(places, -1)[owners])
        # Encoded cells are much cheaper to put in order than the table's own.
        inputs.given.update({slot: Given(it.values[order], it.certainties[order]) for slot, it in inputs.given.items()})
        self.mistakes[owner] = {int(places[row]): texts for row, texts in inputs.mistakes.items() if places[row] >= 0}

    def _things(self, listed: str, inputs: Inputs, things: Joined | None, count: int) -> tuple[pd.DataFrame, Array]:
        """With the row of each one's owner. The owners' `inputs` are given the lengths."""
        slot, things = self._plan.slot(listed), things or Joined(pd.DataFrame(), np.zeros(0, np.intp))
        parents = things.parents
        sizes, stated = np.bincount(parents + 1, minlength=count + 1)[1:], inputs.given.get(slot)
        is_stated = np.zeros(count, bool) if stated is None else stated.certainties > 0
        lengths = sizes if stated is None else np.where(is_stated, stated.values.floor().top, sizes)
        known = is_stated.copy()
        if listed in self._joined:
            known = lengths == sizes
            for row in np.flatnonzero(~known).tolist():
                inputs.mistakes[row].append(
                    f"{listed} is given as {lengths[row]}, but has {counted(sizes[row], 'row')} in its table"
                )
        if (most := sizes.max(initial=0)) > MOST_THINGS:
            raise KBError(f"{listed} has {most:,} things in one case, and a case may hold at most {MOST_THINGS:,}")
        for row, reason in things.strays.items() if listed not in self._joined else ():
            inputs.mistakes[row].append(f"{listed}{reason}")
            known[row] = False
        inputs.given[slot] = Given(Ratios.of_integers(lengths), known)
        frame, blanks = things.frame, (lengths - sizes) * known
        _check_blanks(listed, blanks.sum(dtype=float))
        if blanks.any():
            frame = frame.reset_index(drop=True).astype(object).reindex(range(len(frame) + blanks.sum()))
            parents = np.concatenate([parents, np.repeat(np.arange(count), blanks)])
        return frame, parents


def _grouping(parents: Array) -> tuple[At, Array]:
    """The rows in the order of their owners, less the strays, and each row's place among them or -1."""
    rows = np.arange(len(parents))
    if not len(parents) or (parents[0] >= 0 and (parents[1:] >= parents[:-1]).all()):
        return EVERY_ROW, rows
    # Several times quicker than a stable argsort.
    order = np.sort(parents.astype(np.int64) << 32 | rows)[np.count_nonzero(parents < 0) :] & 0xFFFFFFFF
    places = np.full(len(parents), -1)
    places[order] = rows[: len(order)]
    return order, places


def _with_paths_gathered(frame: pd.DataFrame, model: m.Model) -> pd.DataFrame:
    """Columns such as `people[2].age` become one of lists. A thing exists if it, or a later one, has a cell filled."""
    found: dict[str, dict[int, dict[int, dict[str, Any]]]] = {}
    paths = nested_headings(model, (heading for heading in frame.columns if PATH.fullmatch(str(heading))))
    for heading, column in frame.items() if paths else ():
        if heading in paths and (path := PATH.fullmatch(str(heading))):
            name, (_, position, rest) = paths[heading][0], path.groups()
            if not 0 < int(position) <= MOST_THINGS:
                raise KBError(f"{heading}: the things of a list are numbered from 1 to {MOST_THINGS:,}")
            rows, filled = found.setdefault(name, {}), np.flatnonzero(column.notna())
            for row, cell in zip(filled.tolist(), column.iloc[filled].tolist(), strict=True):
                if not isinstance(cell, str) or cell.strip():
                    rows.setdefault(row, {}).setdefault(int(position), {})[rest] = cell
    frame, blanks = frame.drop(columns=list(paths)), 0
    headings = {name: heading for heading, name in match_headings(model, frame.columns).items()}
    for name, rows in found.items():
        cells: list[Any] = frame[headings[name]].tolist() if name in headings else [None] * len(frame)
        for row, things in rows.items():
            (stated,) = [None] if cells[row] is None else read_values(model.inputs[name], [cells[row]])
            if isinstance(unpacked(cells[row]), _SEQUENCES):
                cells[row] = BadValue(f"{name} is given twice: as a list, and by paths")
            elif isinstance(stated, int) and stated < max(things):
                cells[row] = BadValue(f"{name}[{max(things)}] is given, but the list has {stated}")
            elif not isinstance(stated, BadValue):
                length = stated if isinstance(stated, int) else max(things)
                _check_blanks(name, blanks := blanks + length - len(things))
                cells[row] = [things.get(at, {}) for at in range(1, length + 1)]
        frame[headings.get(name, name)] = pd.Series(np.fromiter(cells, object, len(cells)), frame.index, object)
    return frame


def _check_blanks(listed: str, count: int) -> None:
    if count > MOST_THINGS:
        raise KBError(
            f"the lengths given for {listed} come to more than {MOST_THINGS:,} things of which nothing is known"
        )


def _spread_out(cells: "pd.Series[Any]", model: m.Model, prefix: str) -> tuple[Any, Joined]:
    """The length of each list, or any other cell as it was, and the things of all the lists."""
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.type is list and (spread := _of_arrow(cells)):
        return spread
    if cells.dtype.kind not in "OU":
        return cells, Joined(pd.DataFrame(), np.zeros(0, np.intp))
    lengths, records, sizes, strays = cells.tolist(), list[Any](), np.zeros(len(cells), np.intp), {}
    for row, cell in enumerate(map(unpacked, lengths)):
        if isinstance(cell, _SEQUENCES):
            lengths[row] = sizes[row] = len(cell)
            records.extend(cell)
        elif isinstance(cell, Mapping):
            lengths[row], strays[row] = None, " takes a list of things, even if there is only one"
        elif isinstance(cell, str) and cell.startswith("["):
            lengths[row], strays[row] = None, f": {quoted(cell)} is not JSON{_DASK_ADVICE * cell.startswith(_PRINTED)}"
    parents = np.repeat(np.arange(len(cells)), sizes)
    for at in (at for at, record in enumerate(records) if type(record) is not dict and not isinstance(record, Mapping)):
        row, records[at] = int(parents[at]), {}
        strays[row] = f"[{at - np.searchsorted(parents, row) + 1}] needs values by name"
    return pd.Series(lengths, cells.index, object), Joined(frame_of(records, model, prefix), parents, strays)


def _of_arrow(cells: "pd.Series[Any]") -> tuple[Any, Joined] | None:
    import pyarrow as pa
    import pyarrow.compute as pc

    lists = pa.chunked_array(pa.array(cells.array)).combine_chunks()
    if not pa.types.is_struct(lists.type.value_type):
        return None
    frame = pa.Table.from_struct_array(lists.flatten()).to_pandas(
        date_as_object=False,
        integer_object_nulls=True,
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_nested(kind) else None,
    )
    lengths = pc.list_value_length(lists).to_numpy(zero_copy_only=False).astype(float)
    return lengths, Joined(frame, np.repeat(np.arange(len(cells)), np.nan_to_num(lengths).astype(np.intp)))
