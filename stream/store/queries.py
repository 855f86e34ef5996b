"""Reading profiles. An answer has every increment exactly once, whether merged yet or not."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Any

from stream.errors import Refused
from stream.profile.keys import (
    OVERFLOW_SEGMENT,
    UNSEGMENTED,
    Granularity,
    ProfileKey,
    Segment,
    iso_time,
    segment_from_text,
    segment_to_text,
)
from stream.profile.profile import Profile, merge
from stream.profile.report import Entry, Report, roll_up
from stream.profile.stored import from_bytes
from stream.store.cells import NO_SEGMENT, SEGMENT_SUM, TOTAL_PARTS, Slot, read_cells
from stream.store.connection import Store
from stream.store.keys import WINDOWS, DatasetKeys
from stream.store.revisions import read_one_state
from stream.store.spans import (
    Located,
    Stretch,
    cells_of_parts,
    cells_of_segments,
    cover,
    unmerged_cells,
)

Trim = Callable[[Profile], Profile]
"""Cuts a stored profile down to what a reader needs, so that the rest is never merged or held."""

MAX_QUERY_BYTES = 512 * 2**20
_OVERFLOW = segment_to_text(OVERFLOW_SEGMENT)
_LOSSES = {
    Granularity.HOUR: "{count} hour(s) from {first} to {last} have folded into their days, "
    "so this answer lacks their records. Whole UTC days still have them",
    Granularity.DAY: "The segments of {count} day(s) from {first} to {last} have folded away, "
    "so this answer lacks their records. Totals still have them",
}


@dataclass(frozen=True)
class Query:
    """The span is widened to whole hours. It asks for totals, unless it asks for segments."""

    start: int | None = None
    end: int | None = None
    """Exclusive."""
    granularity: Granularity = Granularity.ALL
    by_segment: bool = False
    segment: Segment | None = None
    """Only this one."""

    @property
    def segmented(self) -> bool:
        return self.by_segment or self.segment is not None

    @property
    def stretches(self) -> list[Stretch]:
        return cover(self.start, self.end, hourly=self.granularity is Granularity.HOUR)


@dataclass(frozen=True)
class Answer:
    report: Report
    notes: list[str]
    """Sentences that say what retention has taken from the span. Show them with the report."""
    barren: Sequence[Entry] = ()
    """Windows in which every message was skipped, which the report has no entries for."""

    @property
    def windows(self) -> list[Entry]:
        return sorted([*self.report.entries, *self.barren], key=lambda entry: entry.start or 0)

    def to_json(self) -> dict[str, Any]:
        return {**self.report.to_json(), "notes": self.notes}


def read_profiles(
    store: Store, keys: DatasetKeys, query: Query, trim: Trim = lambda profile: profile
) -> Answer:
    stretches = query.stretches

    def read() -> tuple[list[tuple[Slot, bytes]], dict[Granularity, list[int]]]:
        blobs = list(_fetch(store, _locate(store, keys, stretches, _parts(query))))
        return blobs, _folded(store, keys, stretches, query.segmented)

    blobs, folded = read_one_state(store, keys, read)
    found = [(_key(slot), blob) for slot, blob in blobs]
    partial = _partial_keys({key for key, _ in found}, folded, query.granularity)
    skipped: defaultdict[int, list[Profile]] = defaultdict(list)

    def decoded() -> Iterator[tuple[ProfileKey, Profile]]:
        for key, blob in found:
            profile = trim(_decode(blob, key, query))
            if profile.tallies and not profile.records:
                skipped[query.granularity.floor(key.start)].append(profile)
            yield key, profile

    report = roll_up(decoded(), query.granularity, query.segmented, partial)
    notes = [_note(window, starts) for window, starts in folded.items() if starts]
    return Answer(report, notes, _barren(skipped, report, query.granularity))


def list_segments(
    store: Store, keys: DatasetKeys, start: int | None = None, end: int | None = None
) -> list[Segment]:
    """The segments for which the span has profiles."""
    stretches = cover(start, end, hourly=False)
    parts = read_one_state(
        store, keys, lambda: {slot.part for slot, _ in _locate(store, keys, stretches, None)}
    )
    return [segment_from_text(part) for part in sorted(parts - {NO_SEGMENT})]


def list_keys(store: Store, keys: DatasetKeys, query: Query) -> set[ProfileKey]:
    """The windows and segments that an answer may have, found without reading any profile."""

    def read() -> set[Slot]:
        return {slot for slot, _ in _locate(store, keys, query.stretches, _parts(query))}

    found = map(_key, read_one_state(store, keys, read))
    return {ProfileKey(query.granularity.floor(key.start), key.segment) for key in found}


def _parts(query: Query) -> Collection[str] | None:
    """The parts of each window to read; None for all but the sum."""
    if query.segment is not None:
        return {segment_to_text(query.segment), _OVERFLOW}
    return None if query.by_segment else TOTAL_PARTS


def _locate(
    store: Store, keys: DatasetKeys, stretches: Sequence[Stretch], parts: Collection[str] | None
) -> Iterator[Located]:
    for stretch in stretches:
        yield from cells_of_parts(store, keys, stretch, parts or [NO_SEGMENT])
        if parts is None:
            yield from cells_of_segments(store, keys, stretch)
    for slot, cell in unmerged_cells(store, keys, stretches):
        if slot.part in parts if parts else slot.part != SEGMENT_SUM:
            yield slot, cell


def _fetch(store: Store, located: Iterator[Located]) -> Iterator[tuple[Slot, bytes]]:
    slots, cells = tee(located)
    size = 0
    for (slot, _), blob in zip(slots, read_cells(store, (cell for _, cell in cells)), strict=True):
        if blob is None:
            continue
        size += len(blob)
        if size > MAX_QUERY_BYTES:
            raise Refused(
                f"the query covers over {MAX_QUERY_BYTES >> 20} MiB of profiles: "
                "ask for a shorter span, for days rather than hours, or for fewer segments"
            )
        yield slot, blob


def _folded(
    store: Store, keys: DatasetKeys, stretches: Sequence[Stretch], segmented: bool
) -> dict[Granularity, list[int]]:
    """The windows that have lost something that the query asks for."""
    folded: dict[Granularity, list[int]] = {window: [] for window in WINDOWS}
    for stretch in stretches:
        if segmented or stretch.window is Granularity.HOUR:
            folded[stretch.window] += stretch.among(store, keys.folded)
    return folded


def _key(slot: Slot) -> ProfileKey:
    segment = UNSEGMENTED if slot.part in TOTAL_PARTS else segment_from_text(slot.part)
    return ProfileKey(slot.start, segment)


def _decode(blob: bytes, key: ProfileKey, query: Query) -> Profile:
    # Beside one segment, the overflow adds nothing. It only tells whether that may be partial.
    return from_bytes(blob) if query.segment in (None, key.segment) else Profile()


def _partial_keys(
    found: Collection[ProfileKey], folded: dict[Granularity, list[int]], granularity: Granularity
) -> set[ProfileKey]:
    """The keys of the entries that may lack records, because those have folded away."""
    lost = {granularity.floor(start) for starts in folded.values() for start in starts}
    return {key for key in found if granularity.floor(key.start) in lost}


def _barren(
    skipped: Mapping[int, list[Profile]], report: Report, granularity: Granularity
) -> list[Entry]:
    with_records = {entry.start or 0 for entry in report.entries}
    return [
        Entry(None if granularity is Granularity.ALL else start, UNSEGMENTED, merge(profiles))
        for start, profiles in skipped.items()
        if start not in with_records
    ]


def _note(window: Granularity, starts: Sequence[int]) -> str:
    first, last = iso_time(starts[0]), iso_time(starts[-1])
    return _LOSSES[window].format(count=len(starts), first=first, last=last) + "."
