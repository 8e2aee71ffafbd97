"""Parquet files, through the optional pyarrow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kbshell.diagnostics import KBError
from kbshell.engine.columnar.outputs import list_columns
from kbshell.engine.conclusions import nested
from kbshell.model import Attribute, Kind, Model
from kbshell.sheets.cells import Cell, refusal
from kbshell.sheets.formats import Source
from kbshell.values import cell_text
from kbshell.values.distinct import distinct_cells

_TYPE_OF_KIND = {Kind.DATE: pa.date32(), Kind.TIME: pa.time64("us"), Kind.DATETIME: pa.timestamp("us")}
_TYPE_IN_LISTS = {Kind.NUMBER: pa.float64(), Kind.INTEGER: pa.int64(), Kind.BOOLEAN: pa.bool_()} | _TYPE_OF_KIND
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}


def read_headings(source: Source) -> list[str]:
    with _opened(source) as file:
        return [*_counted_indexes(file), *_own_columns(file)]


def read_frames(source: Source, size: int | None) -> Iterator[tuple[pd.DataFrame, float]]:
    """Frames of that many rows, numbered as if under a row of headings, each with the share of the file read."""
    with _opened(source) as file:
        total, done, names = file.metadata.num_rows, 0, _own_columns(file)
        far = _beyond_the_calendar(file)
        for batch in file.iter_batches(size, columns=names) if size and total else [file.read(names)]:
            frame = _as_text(batch, far).to_pandas(
                ignore_metadata=True, types_mapper=_lossless_dtype if size else _usual_dtype
            )
            for name, numbers in _counted_indexes(file).items():
                part = numbers[done : done + len(frame)]
                frame.insert(0, name, np.arange(part.start, part.stop, part.step))
            frame.index = pd.RangeIndex(done + 2, done + 2 + len(frame))
            done += len(frame)
            yield frame, done / max(1, total)


def read_rows(source: Source) -> list[list[Cell]]:
    with _opened(source) as file:
        table = _as_text(file.read(_own_columns(file)), _beyond_the_calendar(file))
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return [
        table.column_names,
        *([cell if isinstance(cell, Cell) else cell_text(cell) for cell in row] for row in rows),
    ]


def _beyond_the_calendar(file: Any) -> set[str]:
    """The columns with a moment that Python cannot hold, such as a database's `infinity`."""
    names = [it.name for it in file.schema_arrow if pa.types.is_timestamp(it.type) or pa.types.is_date(it.type)]
    far = set()
    for batch in file.iter_batches(columns=names) if names else ():
        for name, column in zip(batch.column_names, batch.columns, strict=True):
            try:
                pc.min_max(column).as_py()
            except (OverflowError, ValueError, NotImplementedError):
                far.add(name)
    return far


def _as_text(batch: Any, names: set[str]) -> Any:
    """Moments with a time zone are given in UTC."""
    for at, name in enumerate(batch.column_names):
        if name in names:
            moments = batch[at].to_numpy(zero_copy_only=False)
            texts = np.datetime_as_string(moments, timezone="UTC" if getattr(batch[at].type, "tz", None) else "naive")
            batch = batch.set_column(at, name, pa.array(texts, mask=np.isnat(moments)))
    return batch


def without_rounding(frame: pd.DataFrame, *, for_workbook: bool) -> pd.DataFrame:
    """A frame that was read here, with text for the numbers that a text file or a workbook would round."""
    frame = frame.copy(deep=False)
    for label, column in frame.items():
        kind = getattr(column.dtype, "pyarrow_dtype", pa.null())
        if pa.types.is_float64(kind) and not for_workbook:
            numbers = pa.array(column.to_numpy(np.float64, na_value=np.nan), from_pandas=True)
            frame[label] = numbers.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False)
        elif for_workbook and (pa.types.is_decimal(kind) or pa.types.is_float32(kind)):
            codes, cells = distinct_cells(column)
            frame[label] = np.fromiter(map(_for_workbook, cells), object, len(cells))[codes]
    return frame


def _for_workbook(number: object) -> object:
    is_long = isinstance(number, Decimal) and Decimal(cell_text(float(number))) != number
    return cell_text(number) if is_long else number


def write_frames(
    path: Path, headings: Sequence[str], frames: Iterable[pd.DataFrame], attributes: Mapping[int, Attribute]
) -> None:
    """Its attribute or the first frame fixes a column's type; one that mixes types, or is all empty there, is text."""
    declared = {at: _TYPE_OF_KIND.get(attribute.kind) for at, attribute in attributes.items()}
    with ExitStack() as stack:
        writer = None
        for frame in frames:
            types = writer.schema.types if writer else [declared.get(at) for at in range(len(headings))]
            arrays = [_array(frame.iloc[:, at], wanted, headings[at]) for at, wanted in enumerate(types)]
            table = pa.table(arrays, names=list(headings))
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema))
            writer.write_table(table)


def with_typed_lists(results: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The results for a list's things in the types that the base declares, which an empty list could not show."""

    def type_of(name: str) -> Any:
        attribute = model.attribute[name]
        if attribute.item:
            parts = {model.lists.local(it): type_of(it) for it in model.attribute if model.lists.owner(it) == name}
            return pa.list_(struct_of(nested(parts)))
        return pa.list_(pa.string()) if attribute.kind is Kind.MANY else _TYPE_IN_LISTS.get(attribute.kind, pa.string())

    def struct_of(parts: Any) -> Any:
        return pa.struct({name: struct_of(it) for name, it in parts.items()}) if isinstance(parts, dict) else parts

    results = results.copy(deep=False)
    for heading in list_columns(results, model):
        kind = type_of(heading) if heading in model.attribute else pa.float64()
        kind = pa.list_(kind) if heading not in model.lists or model.lists.owner(heading) else kind
        try:
            cells = pa.array(list(map(_with_sorted_sets, results[heading])), kind)
        except (pa.ArrowInvalid, OverflowError):
            raise KBError(f"{heading} outgrows its Parquet type, {kind}; write CSV or JSON") from None
        results[heading] = pd.arrays.ArrowExtensionArray(cells)
    return results


def _with_sorted_sets(cell: Any) -> Any:
    if isinstance(cell, dict):
        return {name: _with_sorted_sets(part) for name, part in cell.items()}
    return (
        list(map(_with_sorted_sets, cell))
        if isinstance(cell, list)
        else sorted(cell)
        if isinstance(cell, frozenset)
        else cell
    )


def _array(column: "pd.Series[Any]", wanted: Any, heading: str) -> Any:
    if isinstance(column.dtype, pd.ArrowDtype):
        return pa.array(column)
    is_typed = column.dtype != object and not isinstance(column.dtype, pd.CategoricalDtype)
    cells = column if is_typed else [None if isinstance(cell, str) and not cell else cell for cell in column.tolist()]
    if wanted != pa.string():
        try:
            array = pa.array(cells, type=wanted, from_pandas=True)
            if not pa.types.is_null(array.type) and not pa.types.is_nested(array.type):
                return array
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            if wanted is not None:
                raise KBError(f"{heading} outgrows its Parquet type, {wanted}, further down; write CSV") from None
    return pa.array([cell_text(cell) or None for cell in cells], type=pa.string())


def _lossless_dtype(arrow_type: Any) -> Any:
    """Arrow's own type, which every chunk can keep and which is written back unchanged."""
    return _NULLABLE.get(arrow_type) or pd.ArrowDtype(arrow_type)


def _usual_dtype(arrow_type: Any) -> Any:
    return (
        None if pa.types.is_floating(arrow_type) or pa.types.is_dictionary(arrow_type) else _lossless_dtype(arrow_type)
    )


def _own_columns(file: Any) -> list[str]:
    """A pandas index of integers that has no name only tells where the rows once stood."""
    fields = file.schema_arrow
    return [it.name for it in fields if not (it.name.startswith("__index_level_") and pa.types.is_integer(it.type))]


def _counted_indexes(file: Any) -> dict[str, range]:
    """Pandas stores an index of evenly spaced integers only as its ends and its step."""
    schema = file.schema_arrow
    indexes = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["kind"] == "range" and index["name"] is not None
    }
    return {name: it for name, it in indexes.items() if len(it) == file.metadata.num_rows and name not in schema.names}


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    try:
        with pq.ParquetFile(source.path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise refusal(source.name, "this Parquet file is damaged or incomplete") from error
