"""The stored windows that make up a span of time, and the cells that hold them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from math import inf

from stream.clock import DAY, HOUR
from stream.profile.keys import Granularity
from stream.store.cells import Cell, Slot, read_fields
from stream.store.connection import Store
from stream.store.increments import unmerged
from stream.store.keys import DatasetKeys

Located = tuple[Slot, Cell]


@dataclass(frozen=True)
class Stretch:
    """The hours, or the days, from `start` up to `end`."""

    window: Granularity
    start: float
    end: float

    def among(self, store: Store, index: Callable[[Granularity], str]) -> list[int]:
        """Those of its windows that a sorted set of starts lists."""
        starts = store.call("ZRANGEBYSCORE", index(self.window), self.start, f"({self.end}")
        return [int(start) for start in starts]


def cover(start: int | None, end: int | None, hourly: bool) -> list[Stretch]:
    """Widens a span to whole hours, and covers it with days where it can unless `hourly`."""
    first = -inf if start is None else Granularity.HOUR.floor(start)
    last = inf if end is None else Granularity.HOUR.floor(end + HOUR - 1)
    first_day = -inf if start is None else Granularity.DAY.floor(int(first) + DAY - 1)
    last_day = inf if end is None else Granularity.DAY.floor(int(last))
    if hourly or first_day >= last_day:
        return [Stretch(Granularity.HOUR, first, last)]
    stretches = [
        Stretch(Granularity.HOUR, first, first_day),
        Stretch(Granularity.DAY, first_day, last_day),
        Stretch(Granularity.HOUR, last_day, last),
    ]
    return [stretch for stretch in stretches if stretch.start < stretch.end]


def cells_of_parts(
    store: Store, keys: DatasetKeys, stretch: Stretch, parts: Collection[str]
) -> Iterator[Located]:
    """Where these parts of each window are merged, if they exist."""
    for start in stretch.among(store, keys.starts):
        for part in parts:
            slot = Slot(start, part)
            yield slot, slot.cell(keys, stretch.window)


def cells_of_segments(store: Store, keys: DatasetKeys, stretch: Stretch) -> Iterator[Located]:
    """Where each segment of each window is merged."""
    starts = {keys.segments(stretch.window, s): s for s in stretch.among(store, keys.starts)}
    for cell in read_fields(store, starts):
        yield Slot(starts[cell.key], cell.field), cell


def unmerged_cells(
    store: Store, keys: DatasetKeys, stretches: Sequence[Stretch]
) -> Iterator[Located]:
    """The span's increments, each under the start of the window that will take it.

    The queue is read in one command, so they include all of a publication or none of it.
    """
    for cell in read_fields(store, unmerged(store, keys)):
        hour, part = Slot.from_field(cell.field)
        for stretch in stretches:
            if stretch.start <= hour < stretch.end:
                yield Slot(stretch.window.floor(hour), part), cell
