"""A dataset's last eight days as monitors see them. An hour is read again only if it changed."""

from collections.abc import Collection, Iterator

from stream.clock import DAY, HOUR, WEEK
from stream.profile.keys import OVERFLOW_SEGMENT, UNSEGMENTED, Granularity, Segment
from stream.quality.monitors.readings import Reading, take_reading
from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.queries import Query, list_segments, read_profiles

LOOK_BACK = DAY
"""How far before the newest hour monitors judge, after downtime or lag."""

_SEGMENTS = 10
_FIELDS_IN_ALL = 600

_Stamp = tuple[object, bool]
"""When an hour was last written, and whether it was full."""


class History:
    def __init__(self, store: Store, keys: DatasetKeys, segments: int | None) -> None:
        self.readings: dict[Segment, dict[int, Reading]] = {UNSEGMENTED: {}}
        self._store = store
        self._keys = keys
        self._most_segments = segments
        self._stamps: dict[tuple[Segment, int], _Stamp] = {}
        self._full_before: int | None = None
        self._ranked_on: int | None = None

    def refresh(self, newest: int, full_before: int, pinned: Collection[Segment]) -> Iterator[None]:
        """Yields after each small read. Late records for full hours are taken in once an hour."""
        thorough = full_before != self._full_before
        first = self._store.call("ZRANGE", self._keys.starts(Granularity.HOUR), 0, 0)
        oldest = max(int(first[0]) if first else newest, newest - LOOK_BACK - WEEK)
        hours = range(oldest if thorough else max(oldest, full_before), newest + HOUR, HOUR)
        stamps = self._stamps_of(hours, full_before)
        yield from self._read(UNSEGMENTED, stamps)
        if thorough:
            self._choose_segments(newest, pinned)
            self._forget(before=oldest)
        for segment in filter(None, self.readings):
            yield from self._read(segment, stamps)
        self._full_before = full_before

    def _stamps_of(self, hours: range, full_before: int) -> dict[int, _Stamp]:
        if not hours:
            return {}
        written = self._store.call("ZMSCORE", self._keys.written(Granularity.HOUR), *hours)
        return {hour: (at, hour < full_before) for hour, at in zip(hours, written, strict=True)}

    def _read(self, segment: Segment, stamps: dict[int, _Stamp]) -> Iterator[None]:
        for hour, stamp in stamps.items():
            if self._stamps.get((segment, hour)) == stamp:
                continue
            query = Query(hour, hour + HOUR, Granularity.HOUR, segment=segment or None)
            answer = read_profiles(self._store, self._keys, query)
            if not answer.notes:  # an hour that has folded away is unknown, not empty
                entries = answer.report.entries
                profile = entries[0].profile if entries else answer.report.totals
                self.readings[segment][hour] = take_reading(profile)
            self._stamps[segment, hour] = stamp
            yield

    def _choose_segments(self, newest: int, pinned: Collection[Segment]) -> None:
        width = max((len(r.fields) for r in self.readings[UNSEGMENTED].values()), default=0)
        most = self._most_segments
        if most is None:
            most = min(_SEGMENTS, max(1, _FIELDS_IN_ALL // max(width, 1) - 1))
        today = Granularity.DAY.floor(newest)
        if self._ranked_on == today and len(self.readings) > most:
            return
        chosen = [UNSEGMENTED, *pinned, *self._largest_segments(newest, most)]
        self.readings = {segment: self.readings.get(segment, {}) for segment in chosen}
        self._ranked_on = today

    def _largest_segments(self, newest: int, most: int) -> list[Segment]:
        since = Granularity.DAY.floor(newest) - DAY
        segments = [
            s for s in list_segments(self._store, self._keys, since) if s != OVERFLOW_SEGMENT
        ]
        if 0 < most < len(segments):
            query = Query(newest - HOUR, newest + HOUR, by_segment=True)
            entries = read_profiles(self._store, self._keys, query).report.entries
            sizes = {entry.segment: entry.profile.records for entry in entries}
            segments.sort(key=lambda segment: -sizes.get(segment, 0))
        return segments[:most]

    def _forget(self, before: int) -> None:
        for segment, hour in list(self._stamps):
            if hour < before or segment not in self.readings:
                del self._stamps[segment, hour]
                self.readings.get(segment, {}).pop(hour, None)
