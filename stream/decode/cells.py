"""Values of any type, side by side in flat arrays."""

import sys
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.kernels import Bytes, Floats, Ints, Mask, inlined, kernel, prefetch

Indexes = NDArray[np.int32]
DISCARD = -1
_LOOKAHEAD = 16
_LARGEST_FLOAT = int(sys.float_info.max)


class Kind(IntEnum):
    """The type that a value had on the wire. Stored counts follow this order."""

    NULL = 0
    FALSE = 1
    TRUE = 2
    INTEGER = 3
    HUGE_INTEGER = 4
    """Past 64 bits, so kept as decimal text."""
    FLOAT = 5
    STRING = 6
    ARRAY = 7
    OBJECT = 8
    UNAVAILABLE = 9
    """The source says that there is a value, and leaves it out."""


class Cells(NamedTuple):
    """One cell per value."""

    rows: Indexes
    """The message that it came from."""
    kinds: Bytes
    values: Ints
    """An integer itself, a float's bits, or where a text starts in the batch's buffer."""
    sizes: Indexes
    """The bytes of a text, or the elements of an array."""

    @classmethod
    def allocate(cls, count: int) -> "Cells":
        return cls(
            rows=np.empty(count, np.int32),
            kinds=np.empty(count, np.uint8),
            values=np.empty(count, np.int64),
            sizes=np.empty(count, np.int32),
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Cells"]) -> "Cells":
        return cls(*map(np.concatenate, zip(cls.allocate(0), *parts, strict=True)))

    @property
    def floats(self) -> Floats:
        """`values`, as read where the kind is `FLOAT`."""
        return self.values.view(np.float64)

    @property
    def have_text(self) -> Mask:
        strings: Mask = self.kinds == Kind.STRING.value
        return strings | np.equal(self.kinds, Kind.HUGE_INTEGER.value)

    def texts(self, text: Bytes) -> list[str]:
        """Of cells that all have one."""
        buffer = text.data
        spans = zip(self.values.tolist(), (self.values + self.sizes).tolist(), strict=True)
        return [str(buffer[start:end], "utf-8") for start, end in spans]

    def take(self, index: slice | NDArray[Any]) -> "Cells":
        return Cells(self.rows[index], self.kinds[index], self.values[index], self.sizes[index])

    def sort_by(self, keys: Indexes, key_count: int) -> tuple["Cells", Ints]:
        """A stable sort that leaves out `DISCARD`. Also returns the bounds of each key's run."""
        bounds = np.zeros(key_count + 2, np.int64)
        result = Cells.allocate(len(keys))
        _counting_sort(self, keys, bounds, result)
        return result.take(slice(bounds[-1])), bounds[:-1]


def nearest_float(huge_integer: str) -> float:
    return float(max(-_LARGEST_FLOAT, min(int(huge_integer), _LARGEST_FLOAT)))


@kernel
def _counting_sort(cells: Cells, keys: Indexes, bounds: Ints, result: Cells) -> None:
    for key in keys:
        if key != DISCARD:
            bounds[key + 2] += 1
    for index in range(2, len(bounds)):
        bounds[index] += bounds[index - 1]
    # Each cursor moves from its run's start to its end, which is the next run's bound.
    cursors = bounds[1:]
    for cell in range(len(keys)):
        key = keys[cell]
        if key != DISCARD:
            copy_cell(cells, cell, result, cursors[key])
            cursors[key] += 1


@inlined
def prefetch_text(cells: Cells, cell: int, text: Bytes) -> None:
    """For a later cell. A column's texts lie too far apart for the processor to foresee."""
    prefetch(text, cells.values[min(cell + _LOOKAHEAD, len(cells.values) - 1)])


@inlined
def copy_cell(source: Cells, cell: int, target: Cells, to: int) -> None:
    target.rows[to] = source.rows[cell]
    target.kinds[to] = source.kinds[cell]
    target.values[to] = source.values[cell]
    target.sizes[to] = source.sizes[cell]
