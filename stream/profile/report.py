"""Profiles merged up to a granularity, and the JSON in which commands and the API give them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from stream.decode.limits import Skip
from stream.profile.column_json import column_to_json
from stream.profile.keys import (
    OVERFLOW_SEGMENT,
    UNSEGMENTED,
    Granularity,
    ProfileKey,
    Segment,
    iso_time,
)
from stream.profile.placement import day_of
from stream.profile.profile import BAD_TIME, SKIPPED, Profile, merge
from stream.profile.verdicts import verdict_of, violations

_MERGE_BYTES = 16 * 2**20


class Entry(NamedTuple):
    start: int | None
    segment: Segment
    profile: Profile
    partial: bool = False
    """Some of its records are counted elsewhere: in the overflow segment, or only in their day."""

    def to_json(self) -> dict[str, Any]:
        columns = self.profile.columns
        return {
            "start": None if self.start is None else iso_time(self.start),
            "segment": dict(self.segment),
            "records": self.profile.records,
            **_quality(self.profile),
            "partial": self.partial,
            "columns": {path: column_to_json(columns[path]) for path in sorted(columns)},
        }


@dataclass(frozen=True)
class Report:
    entries: list[Entry]
    totals: Profile
    """The records, tallies and examples of the whole span, with no columns."""

    @property
    def skipped(self) -> dict[str, int]:
        return {Skip.TOMBSTONE: 0, Skip.UNPARSEABLE: 0, **self.totals.tallies_under(SKIPPED)}

    def to_json(self) -> dict[str, Any]:
        examples = sorted(self.totals.examples.items())
        return {
            "skipped": self.skipped,
            "bad_time": self.totals.tallies.get(BAD_TIME, 0),
            **_quality(self.totals),
            "tallies": self.totals.tallies_under(""),
            "examples": {name: [at._asdict() for at in found] for name, found in examples},
            "profiles": [entry.to_json() for entry in self.entries],
        }


def _quality(profile: Profile) -> dict[str, Any]:
    return {"incorrect": verdict_of(profile).incorrect, "violations": violations(profile)}


class _Pile:
    """Merges as it grows, so that a long span takes no more memory than a short one."""

    def __init__(self) -> None:
        self.profiles: list[Profile] = []
        self.days: set[int] = set()
        self.partial = False
        self._unmerged_bytes = 0

    def add(self, profile: Profile) -> None:
        self.profiles.append(profile)
        self._unmerged_bytes += profile.nbytes
        if self._unmerged_bytes > _MERGE_BYTES:
            self.profiles, self._unmerged_bytes = [merge(self.profiles)], 0


def roll_up(
    pairs: Iterable[tuple[ProfileKey, Profile]],
    granularity: Granularity,
    by_segment: bool,
    partial: Collection[ProfileKey] = (),
) -> Report:
    """Merges disjoint profiles. `partial` names those among them that are known to lack records."""
    piles: defaultdict[ProfileKey, _Pile] = defaultdict(_Pile)
    for key, profile in pairs:
        segment = key.segment if by_segment else UNSEGMENTED
        pile = piles[ProfileKey(granularity.floor(key.start), segment)]
        pile.add(profile)
        pile.days.add(day_of(key))
        pile.partial |= key in partial

    entries = []
    for key in sorted(piles, key=_reading_order):
        pile, overflow = piles[key], piles.get(ProfileKey(key.start, OVERFLOW_SEGMENT))
        # A segment is admitted for a whole day, so only a day without it can hide some of it.
        hidden = overflow is not None and not overflow.days <= pile.days
        start = None if granularity is Granularity.ALL else key.start
        pile.profiles = [merge(pile.profiles)]
        entries.append(Entry(start, key.segment, pile.profiles[0], pile.partial or hidden))

    blank = Profile()
    totals = merge(replace(entry.profile, paths=(), table=blank.table) for entry in entries)
    return Report([entry for entry in entries if entry.profile.records], totals)


def _reading_order(key: ProfileKey) -> tuple[object, ...]:
    values = [(field, value is None, value) for field, value in key.segment]
    return key.start, key.segment == OVERFLOW_SEGMENT, values
