"""Running a table of cases that pandas or Dask holds."""

from collections.abc import Callable, Collection, Hashable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from kbshell.engine.columnar.records import nested_headings
from kbshell.model import Attribute, Model, at_path
from kbshell.values import Spelling, match_headings, read_values
from kbshell.values.distinct import distinct_cells
from kbshell.values.names import check_spelling

Inputs = dict[Hashable, Attribute]
Spellings = dict[Hashable, Spelling]


def over_table(run: Callable[[pd.DataFrame], pd.DataFrame], cases: Any, model: Model, given: Collection[str]) -> Any:
    """Applies `run` to a pandas frame now, or lazily to each partition of a Dask frame."""
    if not isinstance(cases, pd.DataFrame) and not hasattr(cases, "map_partitions"):
        raise TypeError(f"run_table takes a pandas or Dask DataFrame, not {type(cases).__name__}")
    if not model.lists:
        check_spelling(model, cases.columns, [*given, *chain(*nested_headings(model, cases.columns).values())])
    if isinstance(cases, pd.DataFrame):
        return run(cases)
    from dask.dataframe.dispatch import make_meta
    from dask.delayed import delayed

    run = partial(_with_arrow_lists, run, model) if model.lists else run
    empty = make_meta(cases)  # type: ignore[no-untyped-call]
    inputs = spelt_inputs(model, empty)
    if not inputs or cases.npartitions == 1:
        return cases.map_partitions(run, meta=run(empty))
    parts = [delayed(spellings_of)(part, delayed(inputs, traverse=False)) for part in cases[list(inputs)].to_delayed()]
    return cases.map_partitions(
        lambda part, whole: run(settled(part, inputs, whole)), delayed(_merged)(parts), meta=run(empty)
    )


def _with_arrow_lists(run: Callable[[pd.DataFrame], pd.DataFrame], model: Model, cases: pd.DataFrame) -> pd.DataFrame:
    """Dask takes a column of objects for text."""
    from kbshell.sheets.parquet import with_typed_lists

    return with_typed_lists(run(cases), model)


def spelt_inputs(model: Model, frame: pd.DataFrame) -> Inputs:
    """The columns that may hold numbers or dates as text, whose reading depends on their other cells."""
    inputs = {heading: model.inputs[name] for heading, name in match_headings(model, frame.columns).items()}
    cells = {heading: model.lists.declared(str(heading)) for heading in frame.columns if "]." in str(heading)}
    inputs |= {it: at_path(model.inputs[name], str(it)) for it, name in cells.items() if name in model.inputs}
    return {
        heading: attribute
        for heading, attribute in inputs.items()
        if attribute.kind.ordered and not attribute.item and frame[heading].dtype.kind in "OU"
    }


def spellings_of(frame: pd.DataFrame, inputs: Inputs, table_mark: str = "") -> Spellings:
    return {
        heading: Spelling.of(attribute, distinct_cells(frame[heading])[1], table_mark)
        for heading, attribute in inputs.items()
    }


def settled(frame: pd.DataFrame, inputs: Inputs, spellings: Spellings) -> pd.DataFrame:
    """The frame with values, or refusals, in the columns where the engine might read a cell otherwise."""
    frame = frame.copy(deep=False)
    for heading, attribute in inputs.items():
        codes, cells = distinct_cells(frame[heading])
        if spellings[heading].matters_to(cells):
            values = np.fromiter(read_values(attribute, cells, spellings[heading]), object, len(cells))
            frame[heading] = pd.Series(values[codes], frame.index, object)
    return frame


def _merged(parts: list[Spellings]) -> Spellings:
    whole = {heading: Spelling(spelling.kind) for heading, spelling in parts[0].items()}
    for part in parts:
        for heading, spelling in part.items():
            whole[heading].merge(spelling)
    return whole
