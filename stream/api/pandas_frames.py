"""pandas DataFrames, a slice at a time.

A column whose values are of one type goes through Arrow. Any other is "loose" and goes through
JSON, because Arrow would change it silently: 1 beside 2.5 to 1.0, or a missing key to a null.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stream.api.slicing import Slicer
from stream.api.tables import SOURCE, require_unique
from stream.decode.arrow import decode_arrow
from stream.decode.batch import Batch, Messages, Record
from stream.decode.cells import Kind
from stream.decode.limits import Skip
from stream.decode.records import decode_records, to_json
from stream.decode.regroup import beside, regroup
from stream.errors import Refused

_ARROW_TYPES = {
    str: pa.large_string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    bytes: pa.large_binary(),
    date: pa.date32(),
}


def pandas_batches(frame: pd.DataFrame) -> Iterator[Batch]:
    if frame.columns.nlevels > 1:
        raise Refused("the columns have several levels: give each column one name")
    names = list(map(str, frame.columns))
    require_unique(names)
    columns = dict(zip(names, (column.array for _, column in frame.items()), strict=True))
    slicer = Slicer()
    while slicer.position < len(frame):
        rows = slice(slicer.position, min(slicer.position + slicer.rows, len(frame)))
        messages = Messages.numbered(SOURCE, (), np.arange(rows.start, rows.stop))
        yield slicer.passed(_decode(messages, {name: columns[name][rows] for name in names}))


def _decode(messages: Messages, columns: dict[str, Any]) -> Batch:
    typed, loose = {}, {}
    for name, values in columns.items():
        if (array := _to_arrow(values)) is not None:
            typed[name] = array
        else:
            loose[name] = np.array(values, object)
            loose[name][pd.isna(values)] = None
    if not loose:
        return decode_arrow(messages, _table(typed, messages))
    rest = _decode_loose(messages, loose)
    return _joined(decode_arrow(messages, _table(typed, messages), rest.skipped), rest)


def _table(columns: dict[str, pa.Array], messages: Messages) -> pa.RecordBatch:
    """Has a row for each message, even with no columns."""
    padded = pa.record_batch([*columns.values(), messages.offsets], [*columns, ""])
    return padded.select(range(len(columns)))


def _to_arrow(values: Any) -> pa.Array | None:
    """With pandas's missing values as nulls. None for a loose column."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _categories(values)
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return pa.array(list(map(str, values)), pa.large_string(), mask=values.isna())
    if isinstance(values, pd.arrays.SparseArray | pd.arrays.NumpyExtensionArray):
        values = np.asarray(values)
    try:
        array = _objects(values) if values.dtype == object else pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if array is not None and pa.types.is_floating(array.type):
        array = array.cast(pa.float64())
        return pc.if_else(pc.is_nan(array), None, array)
    return array


def _categories(values: pd.Categorical) -> pa.Array | None:
    """Converts only the categories that the slice has: there may be millions."""
    codes = pa.array(values.codes, mask=values.codes < 0).dictionary_encode()
    used = _to_arrow(values.categories.take(codes.dictionary.to_numpy()).array)
    return None if used is None else pa.DictionaryArray.from_arrays(codes.indices, used)


def _objects(values: Any) -> pa.Array | None:
    is_null = pd.isna(values)
    kinds = set(map(type, values[~is_null])) or {str}
    if len(kinds) > 1 or (kind := _ARROW_TYPES.get(kinds.pop())) is None:
        return None
    return pa.array(values, kind, mask=is_null)


def _decode_loose(messages: Messages, columns: dict[str, Any]) -> Batch:
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    batch = decode_records(records, messages)
    for row in batch.skipped.get(Skip.UNPARSEABLE, ()):
        for name, value in records[row].items():
            if not to_json(value):
                raise Refused(
                    f"column {name!r} has a {type(value).__name__} in row {messages.offsets[row]} "
                    "that JSON cannot hold: convert or drop the column"
                )
    cells = batch.cells
    cells.kinds[(cells.kinds == Kind.FLOAT.value) & np.isnan(cells.floats)] = Kind.NULL.value
    return batch


def _joined(typed: Batch, loose: Batch) -> Batch:
    """`typed` lists the skipped rows of both."""

    def records(rows: Sequence[int]) -> list[Record]:
        return [a | b for a, b in zip(typed.records(rows), loose.records(rows), strict=True)]

    kept = regroup(loose, [lambda _: None, lambda path: path], typed.is_record().astype(np.int64))
    return replace(beside(typed, kept), records=records)
