"""Parquet files, through the optional pyarrow."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kbshell.sheets.cells import Cell, refusal
from kbshell.sheets.formats import Source
from kbshell.values import cell_text

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}


def read_headings(source: Source) -> list[str]:
    with _opened(source) as file:
        return _own_columns(file)


def read_frames(source: Source, size: int | None) -> Iterator[tuple[pd.DataFrame, float]]:
    """Frames of that many rows, numbered as if under a row of headings, each with the share of the file read."""
    with _opened(source) as file:
        total, done, names = file.metadata.num_rows, 0, _own_columns(file)
        for batch in file.iter_batches(size, columns=names) if size and total else [file.read(names)]:
            frame = batch.to_pandas(ignore_metadata=True, types_mapper=_dtype)
            frame.index = pd.RangeIndex(done + 2, done + 2 + len(frame))
            done += len(frame)
            yield frame, done / max(1, total)


def read_rows(source: Source) -> list[list[Cell]]:
    with _opened(source) as file:
        table = file.read(_own_columns(file))
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return [
        table.column_names,
        *([cell if isinstance(cell, Cell) else cell_text(cell) for cell in row] for row in rows),
    ]


def write_frames(path: Path, headings: Sequence[str], frames: Iterable[pd.DataFrame]) -> None:
    """The first frame fixes each column's type; one that mixes types, or is all empty there, is text."""
    with ExitStack() as stack:
        writer = None
        for frame in frames:
            types = writer.schema.types if writer else [None] * len(headings)
            arrays = [_array(frame.iloc[:, position], wanted) for position, wanted in enumerate(types)]
            table = pa.table(arrays, names=list(headings))
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema))
            writer.write_table(table)


def _array(column: "pd.Series[Any]", wanted: Any) -> Any:
    if column.dtype != object and not isinstance(column.dtype, pd.CategoricalDtype):
        return pa.array(column, type=wanted, from_pandas=True)
    cells = [None if isinstance(cell, str) and not cell else cell for cell in column.tolist()]
    if wanted != pa.string():
        try:
            array = pa.array(cells, type=wanted, from_pandas=True)
            if not pa.types.is_null(array.type) and not pa.types.is_nested(array.type):
                return array
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            if wanted is not None:
                raise
    return pa.array([cell_text(cell) or None for cell in cells], type=pa.string())


def _dtype(arrow_type: Any) -> Any:
    """A type that every chunk can keep, whether or not it has missing cells."""
    if pa.types.is_floating(arrow_type) or pa.types.is_dictionary(arrow_type):
        return None
    return _NULLABLE.get(arrow_type) or pd.ArrowDtype(arrow_type)


def _own_columns(file: Any) -> list[str]:
    return [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    try:
        with pq.ParquetFile(source.path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise refusal(source.name, "this Parquet file is damaged or incomplete") from error
