"""Daily quality figures: the snapshots, brought up to date from the stored profiles."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from stream.config.dataset import Dataset
from stream.quality.days import day_at
from stream.quality.snapshots import Figures, Row, Snapshot, changes, empty_day, rows_of
from stream.store.connection import Store
from stream.store.day_counts import DayCounts, in_reads
from stream.store.keys import DatasetKeys
from stream.store.snapshots import Snapshots


@dataclass(frozen=True)
class QualityQuery:
    first: date = date.min
    last: date = date.max
    """Included."""
    by_segment: bool = False
    """Each segment's rows, beside the totals."""
    history: bool = False
    """Every revision of a row, not only the latest."""


def read_quality(
    store: Store, keys: DatasetKeys, dataset: Dataset, query: QualityQuery, now: float
) -> Iterator[Row]:
    """By day, from the dataset's first to today. It writes nothing and needs no running role."""
    snapshots, counts = Snapshots(store, keys), DayCounts(store, keys)
    calendar = counts.calendar(day_at(now, dataset.time_zone))
    for days in in_reads(day for day in calendar if query.first <= day <= query.last):
        taken = snapshots.read(days, query.by_segment)
        due = figures_due(counts, dataset, taken, query.by_segment)
        for day in days:
            current = Snapshot(int(now), due.get(day, {}))
            yield from rows_of(keys.name, day, taken[day], current, query.history)


def figures_due(
    counts: DayCounts, dataset: Dataset, taken: Mapping[date, Sequence[Snapshot]], by_segment: bool
) -> dict[date, Figures]:
    """What the next revision of each day would hold, for the days that need one."""
    current = counts.read(list(taken), by_segment=False)
    # A segment cannot change unless its total does, so most days' segments are never read.
    stale = [day for day, totals in current.items() if changes(taken[day], totals)]
    if by_segment:
        current |= counts.read(stale, by_segment=True)
    empty = {day: empty_day(dataset) for day in taken if not taken[day] and day not in current}
    return empty | {day: changes(taken[day], current[day]) for day in stale}
