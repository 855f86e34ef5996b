"""Each local day's quality figures as they are now, from the tallies of stored profiles."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from math import inf

from stream.clock import DAY
from stream.profile.keys import UNSEGMENTED, Granularity, Segment, segment_from_text
from stream.profile.profile import Profile
from stream.profile.stored import from_bytes
from stream.profile.verdicts import Verdict
from stream.quality.days import days_between, split_by_day, utc_day, utc_start
from stream.quality.snapshots import Figures, Subject, figures_of
from stream.store.cells import TOTAL_PARTS, Slot, read_cells
from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.revisions import read_one_state
from stream.store.spans import Stretch, cells_of_parts, cells_of_segments, unmerged_cells

_ALL_DAYS = Stretch(Granularity.DAY, -inf, inf)
_A_DAY = timedelta(1)
_DAYS_PER_READ = 16
_EARLIEST_EMPTY_DAY = date(1970, 1, 1)
"""So that one record dated in the Middle Ages does not bring a row for every day since."""


def in_reads(days: Iterable[date]) -> list[list[date]]:
    """Groups days that are close together, so that reading one group takes little memory."""
    groups = groupby(sorted(days), lambda day: day.toordinal() // _DAYS_PER_READ)
    return [list(group) for _, group in groups]


def touched_by(starts: Iterable[int]) -> set[date]:
    """The local days, in any zone, that have a part in these UTC days."""
    return {utc_day(start) + timedelta(shift) for start in starts for shift in (-1, 0, 1)}


class DayCounts:
    def __init__(self, store: Store, keys: DatasetKeys) -> None:
        self._store = store
        self._keys = keys
        # In this order, an increment that is merged meanwhile is seen at least once.
        unmerged = {slot.start for slot, _ in unmerged_cells(store, keys, [_ALL_DAYS])}
        self._starts = unmerged.union(_ALL_DAYS.among(store, keys.starts))
        self._touched = touched_by(self._starts)

    def calendar(self, today: date) -> list[date]:
        """Every day from the first with a message, to today; and later ones that have some."""
        if not self._starts:
            return []
        first = min(self.read(sorted(touched_by([min(self._starts)])), False), default=today)
        last = max([today, *self.read(sorted(touched_by([max(self._starts)])), False)])
        ancient = sorted(day for day in self._touched if first <= day < _EARLIEST_EMPTY_DAY)
        ahead = sorted(day for day in self._touched if max(first, today + _A_DAY) <= day <= last)
        return ancient + days_between(max(first, _EARLIEST_EMPTY_DAY), today) + ahead

    def read(self, days: Sequence[date], by_segment: bool) -> dict[date, Figures]:
        """Takes days in order. Leaves out those with no messages, and segments that expired."""
        if self._touched.isdisjoint(days):
            return {}
        stretch = Stretch(Granularity.DAY, utc_start(days[0]) - DAY, utc_start(days[-1]) + 2 * DAY)
        blobs, folded = read_one_state(
            self._store, self._keys, lambda: self._fetch(stretch, by_segment)
        )
        found: defaultdict[date, dict[Subject, Verdict]] = defaultdict(dict)
        for day, segment, profile in _add_up(blobs, folded):
            found[day] |= figures_of(segment, profile)
        return {day: found[day] for day in days if day in found}

    def _fetch(
        self, stretch: Stretch, by_segment: bool
    ) -> tuple[list[tuple[Slot, bytes]], list[int]]:
        store, keys = self._store, self._keys
        located = [
            *cells_of_parts(store, keys, stretch, TOTAL_PARTS),
            *(cells_of_segments(store, keys, stretch) if by_segment else ()),
            *unmerged_cells(store, keys, [stretch]),
        ]
        wanted = [(slot, cell) for slot, cell in located if by_segment or slot.part in TOTAL_PARTS]
        blobs = zip(wanted, read_cells(store, (cell for _, cell in wanted)), strict=True)
        return [(slot, blob) for (slot, _), blob in blobs if blob], stretch.among(
            store, keys.folded
        )


def _add_up(
    blobs: Iterable[tuple[Slot, bytes]], folded: Collection[int]
) -> Iterator[tuple[date, Segment, Profile]]:
    records: Counter[tuple[date, Segment]] = Counter()
    tallies: defaultdict[tuple[date, Segment], Counter[str]] = defaultdict(Counter)
    expired = set()
    for slot, blob in blobs:
        segment = UNSEGMENTED if slot.part in TOTAL_PARTS else segment_from_text(slot.part)
        for day, part in split_by_day(from_bytes(blob), slot.start).items():
            records[day, segment] += part.records
            tallies[day, segment].update(part.tallies)
            if slot.start in folded:
                expired.add(day)
    for (day, segment), counts in tallies.items():
        # What a late record brings back of an expired segment is only a part of it.
        if not (segment and day in expired):
            yield day, segment, Profile(records[day, segment], tallies=counts)
