"""Rules across fields.

Arrow's arrays have one type each and a record's fields do not, so the rows of a batch are
grouped by the types of the fields that a condition names. There are seldom more than a few groups.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.decode.batch import Batch
from stream.decode.cells import Cells, Kind
from stream.kernels import Bytes, Ints, Mask, bounds_of
from stream.quality.arrays import of_kind, strings, to_mask
from stream.quality.sql import Condition, Value, WrongType

MAX_FIELDS = 16


class _Type(IntEnum):
    NULL = 0
    BOOLEAN = auto()
    INTEGER = auto()
    FLOAT = auto()
    STRING = auto()
    ARRAY = auto()
    OBJECT = auto()
    UNAVAILABLE = auto()


_ALIKE = {Kind.FALSE: _Type.BOOLEAN, Kind.TRUE: _Type.BOOLEAN, Kind.HUGE_INTEGER: _Type.FLOAT}
_TYPE_OF_KIND = np.array([_ALIKE.get(kind) or _Type[kind.name] for kind in Kind], np.uint8)


class ConditionRule:
    """Like SQL's CHECK, it is broken where it is false, and not where a null leaves it unknown."""

    def __init__(self, text: str) -> None:
        self._condition = Condition(text)
        self.fields = self._condition.fields
        if len(self.fields) > MAX_FIELDS:
            raise ValueError(f"names more than {MAX_FIELDS} fields")

    def broken(self, batch: Batch) -> Mask:
        columns = [_by_row(batch, path) for path in self.fields]
        types = [_TYPE_OF_KIND.take(cells.kinds) for cells in columns]
        broken = np.zeros(len(batch), np.bool_)
        for rows in _alike_rows(types) if len(batch) else ():
            group = [_Type(of_field[rows][0]) for of_field in types]
            if _Type.UNAVAILABLE not in group:
                parts = (cells.take(rows) for cells in columns)
                arrays = [_array(batch, *pair) for pair in zip(parts, group, strict=True)]
                broken[rows] = self._is_false(arrays)
        return broken

    def _is_false(self, arrays: Sequence[Value]) -> Mask | bool:
        try:
            outcome = self._condition.evaluate(dict(zip(self.fields, arrays, strict=True)))
        except WrongType:
            return True
        if isinstance(outcome, pa.Scalar):
            return outcome.as_py() is False
        return ~to_mask(pc.fill_null(outcome, True))


def _by_row(batch: Batch, path: str) -> Cells:
    """One cell for each row, and a null where the field is missing."""
    cells = batch.column(path)
    if len(cells.rows) == len(batch):
        return cells
    spread = Cells.allocate(len(batch))
    spread.kinds[:] = Kind.NULL.value
    rows = cells.rows.astype(np.int64)
    _, spread.kinds[rows], spread.values[rows], spread.sizes[rows] = cells
    return spread


def _alike_rows(types: Sequence[Bytes]) -> Iterator[slice | Ints]:
    varying = [of_field for of_field in types if of_field.min() != of_field.max()]
    if not varying:
        yield slice(None)
        return
    order = np.lexsort(varying)
    changes = np.any([np.diff(of_field[order]) for of_field in varying], axis=0)
    yield from np.split(order, np.flatnonzero(changes) + 1)


def _array(batch: Batch, cells: Cells, of_type: _Type) -> Value:
    match of_type:
        case _Type.BOOLEAN:
            return pa.array(of_kind(cells, Kind.TRUE))
        case _Type.INTEGER:
            return pa.array(cells.values)
        case _Type.FLOAT:
            any_huge = of_kind(cells, Kind.HUGE_INTEGER).any()
            return pa.array(batch.numbers(cells) if any_huge else cells.floats)
        case _Type.STRING:
            return strings(batch, cells)
        case _Type.ARRAY:
            bounds = bounds_of(cells.sizes)
            return pa.LargeListArray.from_arrays(bounds, pa.nulls(bounds[-1]))
        case _Type.OBJECT:
            return pa.scalar({}, pa.struct([]))
    return None
