"""The distinct cells of a pandas column, so that each is read once. Importing this module loads pandas."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from kbshell.values.cells import plain


def distinct_cells(column: "pd.Series[Any]") -> tuple[Any, list[Any]]:
    """A code for each row, and the cell for each code. The last cell is None, for the code -1 of missing cells.

    Cells come in order of appearance, except that a categorical column gives its categories, used or not.
    """
    if isinstance(column.array, pd.Categorical):
        return column.array.codes, [*column.array.categories.tolist(), None]
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind == "f":
        column = pd.Series(column.to_numpy(column.dtype.pyarrow_dtype.to_pandas_dtype(), na_value=np.nan))
    if column.dtype != object:
        try:
            codes, distinct = pd.factorize(column)
        except NotImplementedError:  # Arrow cannot hash lists, structs or extension types such as UUID.
            return _by_type(column.tolist())
        # As a Python float, a 32-bit 0.1 would be 0.10000000149.
        is_narrow = getattr(column.dtype, "numpy_dtype", column.dtype) == np.float32
        return codes, [*(distinct.to_numpy(np.float32) if is_narrow else distinct.tolist()), None]
    cells = column.to_numpy()
    try:
        codes, objects = pd.factorize(cells)
    except TypeError:
        return _by_type(cells.tolist())
    if pd.api.types.infer_dtype(objects) != "string":
        types = set(map(type, cells))
        if not types.isdisjoint((bool, np.bool_)) and len(types - {str, type(None)}) > 1:
            return _by_type(cells.tolist())
    return codes, [*objects.tolist(), None]


def moments_of(column: "pd.Series[Any]") -> Any:
    """A column of timestamps without a zone as numpy's microseconds. None for any other, or one beyond the calendar."""
    if column.dtype.kind != "M" or getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None):
        return None
    if not str(column.dtype).startswith(("datetime64", "timestamp")):  # Arrow's dates are of that kind too.
        return None
    moments = column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=np.datetime64("NaT", "s"))
    known = moments[~np.isnat(moments)]
    if len(known) and not all(isinstance(plain(end), date) for end in (known.min(), known.max())):
        return None
    return moments.astype("datetime64[us]", copy=False)


def as_moments(values: list[Any]) -> Any:
    """Datetimes, or None, as numpy's microseconds. pandas does this ten times as fast as numpy."""
    return pd.DatetimeIndex(np.fromiter(values, object, len(values)), dtype="datetime64[us]").to_numpy()


def _by_type(cells: list[Any]) -> tuple[Any, list[Any]]:
    """To a hash table True is 1, and a list is no key at all."""
    code_of: dict[object, int] = {}
    distinct: list[Any] = []
    codes = []
    for cell in cells:
        if cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and cell != cell):
            codes.append(-1)
            continue
        key = (type(cell), cell if isinstance(cell, str | int | float) else _spelt(cell))
        codes.append(code_of.setdefault(key, len(distinct)))
        if codes[-1] == len(distinct):
            distinct.append(cell)
    return np.array(codes, dtype=np.intp), [*distinct, None]


def _spelt(cell: object) -> str:
    return repr(cell.tolist() if isinstance(cell, np.ndarray) else cell)
