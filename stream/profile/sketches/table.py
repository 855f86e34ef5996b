"""Every sketch of some slots, together."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from stream.decode.cells import Cells, Kind
from stream.kernels import Bytes, Ints, Mask
from stream.profile.sketches import counts, distinct, frequent, lengths, moments, quantiles
from stream.profile.sketches.hashing import hash_cells
from stream.profile.sketches.ragged import Ragged


class Table(NamedTuple):
    counts: Ints
    """A row of `Counts` per slot."""
    moments: Ragged
    huge: Ragged
    numbers: Ragged
    levels: Ragged
    distinct: Ragged
    top: Ragged
    top_text: Ragged
    lengths: Ragged

    @property
    def sketches(self) -> tuple[Ragged, ...]:
        return self[1:]

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self)

    def take(self, slots: Ints) -> "Table":
        return Table(self.counts[slots], *(sketch.take(slots) for sketch in self.sketches))

    def split(self, bounds: Sequence[int]) -> list["Table"]:
        """Views of consecutive ranges of slots."""
        rows = [self.counts[start:end] for start, end in pairwise(bounds)]
        return list(map(Table, rows, *(sketch.split(bounds) for sketch in self.sketches)))


ITEM_TYPES: list[DTypeLike] = [
    moments.ITEM,
    "u1",
    "<f8",
    "u1",
    "<u4",
    frequent.ITEM,
    "u1",
    lengths.ITEM,
]
"""Of `Table.sketches`, in order."""

EMPTY = Table(
    np.zeros((0, counts.WIDTH), np.int64), *(Ragged.of_runs([], item) for item in ITEM_TYPES)
)


def summarize(cells: Cells, text: Bytes, bounds: Ints, redacted: Mask) -> Table:
    """Sketches runs of cells. A redacted slot keeps only its counts and its distinct count."""
    shown = ~redacted
    counters = counts.count(cells, bounds)
    counters[redacted, counts.REDACTED] = counters[redacted, : len(Kind)].sum(axis=1)

    hashes = hash_cells(cells, text)
    coupons = Ragged(np.diff(bounds), hashes.coupons)
    distinct.blur(coupons, redacted)
    top = frequent.summarize(cells, hashes.keys, bounds, text)
    counters[:, counts.TOP_ERROR] = top.errors * shown

    measured, numbers, huge = (part.only(shown) for part in moments.measure(cells, text, bounds))
    levels = Ragged(numbers.sizes, np.zeros(len(numbers.items), np.uint8))
    return Table(
        counters,
        measured,
        moments.compact_huge(huge),
        *quantiles.compact(Ragged(numbers.sizes, numbers.items.copy()), levels),
        distinct.compact(coupons),
        top.items.only(shown),
        top.text.only(shown),
        lengths.summarize(cells, bounds).only(shown),
    )


def merge_tables(tables: Sequence[Table], keys: Ints) -> tuple[Table, Ints]:
    """Merges slots with equal keys, given for all tables end to end. Returns them by key."""
    if not len(keys):
        return EMPTY, keys
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    firsts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))

    def pooled(sketch_of: Callable[[Table], Ragged]) -> Ragged:
        return Ragged.pool(list(map(sketch_of, tables)), order, firsts)

    counters = counts.add_up([table.counts for table in tables], order, firsts)
    if len(firsts) == len(keys):  # no two are equal, so they only change places
        sketches = zip(*(table.sketches for table in tables), strict=True)
        return Table(counters, *(Ragged.pool(parts, order, firsts) for parts in sketches)), keys
    top = frequent.compact(pooled(lambda table: table.top), pooled(lambda table: table.top_text))
    counters[:, counts.TOP_ERROR] += top.errors
    merged = Table(
        counters,
        moments.compact(pooled(lambda table: table.moments)),
        moments.compact_huge(pooled(lambda table: table.huge)),
        *quantiles.compact(pooled(lambda table: table.numbers), pooled(lambda table: table.levels)),
        distinct.compact(pooled(lambda table: table.distinct)),
        top.items,
        top.text,
        lengths.compact(pooled(lambda table: table.lengths)),
    )
    return merged, keys[firsts]
