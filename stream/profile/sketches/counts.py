"""Exact counts of a column's values, by type."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream.decode.cells import Cells, Kind
from stream.kernels import Floats, Ints, kernel


class Counts(NamedTuple):
    """A slot's row of counters, all of which add up on merging. It begins in `Kind`'s order."""

    null: int = 0
    false: int = 0
    true: int = 0
    integer: int = 0
    huge_integer: int = 0
    float: int = 0
    string: int = 0
    array: int = 0
    object: int = 0
    unavailable: int = 0
    nan: int = 0
    """Among the floats, like `inf`."""
    inf: int = 0
    empty: int = 0
    """Among the strings."""
    redacted: int = 0
    """Values of any type that were counted but not kept."""
    top_error: int = 0
    """The most by which the weight of a frequent value falls short."""

    @property
    def present(self) -> int:
        return sum(self[: len(Kind)])


WIDTH = len(Counts._fields)
NAN, INF, EMPTY, REDACTED, TOP_ERROR = range(len(Kind), WIDTH)


def count(cells: Cells, bounds: Ints) -> Ints:
    counts = np.zeros((len(bounds) - 1, WIDTH), np.int64)
    _count(cells, cells.floats, bounds, counts)
    return counts


def add_up(parts: Sequence[Ints], order: Ints, firsts: Ints) -> Ints:
    """Pools rows as `Ragged.pool` does slots."""
    places = np.empty_like(order)
    places[order] = np.arange(len(firsts)).repeat(np.diff(firsts, append=len(order)))
    totals = np.zeros((len(firsts), WIDTH), np.int64)
    for part in parts:
        _add_rows(part, places, totals)
        places = places[len(part) :]
    return totals


@kernel
def _add_rows(rows: Ints, places: Ints, totals: Ints) -> None:
    for row in range(len(rows)):
        for counter in range(WIDTH):
            totals[places[row], counter] += rows[row, counter]


@kernel
def _count(cells: Cells, floats: Floats, bounds: Ints, counts: Ints) -> None:
    for slot in range(len(counts)):
        for cell in range(bounds[slot], bounds[slot + 1]):
            kind = cells.kinds[cell]
            counts[slot, kind] += 1
            if kind == Kind.FLOAT and not np.isfinite(floats[cell]):
                counts[slot, NAN if np.isnan(floats[cell]) else INF] += 1
            elif kind == Kind.STRING and not cells.sizes[cell]:
                counts[slot, EMPTY] += 1
