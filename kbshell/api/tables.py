"""Running a table of cases that pandas or Dask holds."""

from collections.abc import Callable
from typing import Any

import pandas as pd


def over_table(run: Callable[[pd.DataFrame], pd.DataFrame], cases: Any) -> Any:
    """Applies `run` to a pandas frame now, or lazily to each partition of a Dask frame."""
    if isinstance(cases, pd.DataFrame):
        return run(cases)
    if not hasattr(cases, "map_partitions"):
        raise TypeError(f"run_table takes a pandas or Dask DataFrame, not {type(cases).__name__}")
    from dask.dataframe.dispatch import make_meta

    return cases.map_partitions(run, meta=run(make_meta(cases)))  # type: ignore[no-untyped-call]
