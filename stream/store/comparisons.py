"""Drift between stored spans, or between a span and a reference profile."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from stream.clock import DAY, HOUR, WEEK
from stream.errors import Refused
from stream.profile.keys import UNSEGMENTED, Granularity, Segment, iso_time
from stream.profile.profile import Profile, merge
from stream.quality.drift import Change, compare
from stream.store.connection import Store
from stream.store.keys import WINDOWS, DatasetKeys
from stream.store.queries import Query, read_profiles
from stream.store.references import Reference, References

_LONGEST_ALIAS = 200


class Span(NamedTuple):
    start: int
    end: int

    def __str__(self) -> str:
        return f"{iso_time(self.start)} to {iso_time(self.end)}"

    def to_json(self) -> dict[str, str]:
        return {"from": iso_time(self.start), "to": iso_time(self.end)}


@dataclass(frozen=True)
class DriftQuery:
    """Left out, the span is the last day of data, and the baseline the week before it."""

    start: int | None = None
    end: int | None = None
    baseline_start: int | None = None
    baseline_end: int | None = None
    reference: str | None = None
    """The alias of a reference profile, which takes the place of the baseline's span."""
    by_segment: bool = False
    segment: Segment | None = None


class Comparison(NamedTuple):
    segment: Segment
    baseline_records: int
    records: int
    changes: list[Change]

    @property
    def worst(self) -> float:
        """A segment that only one side has is as different as can be."""
        if not (self.records and self.baseline_records):
            return 1.0
        return max((change.score for change in self.changes if change.drifted), default=0.0)


@dataclass(frozen=True)
class Drift:
    span: Span
    baseline: Span | str
    comparisons: list[Comparison]
    """Worst first."""
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        baseline = self.baseline
        return {
            "span": self.span.to_json(),
            "baseline": {"reference": baseline}
            if isinstance(baseline, str)
            else baseline.to_json(),
            "comparisons": [
                msgspec.to_builtins(each._asdict()) | {"segment": dict(each.segment)}
                for each in self.comparisons
            ],
            "notes": self.notes,
        }


def read_drift(store: Store, keys: DatasetKeys, query: DriftQuery, now: float) -> Drift:
    span = _span(store, keys, query, now)
    current, notes = _read(store, keys, span, query)
    baseline: Span | str
    if query.reference is None:
        baseline = _baseline_span(span, query)
        earlier, more_notes = _read(store, keys, baseline, query)
    else:
        baseline = query.reference
        earlier, more_notes = _reference(References(store, keys.name).load(baseline), query), []
    comparisons = []
    for segment in earlier | current:
        before, after = earlier.get(segment, Profile()), current.get(segment, Profile())
        changes = compare(before, after)
        comparisons.append(Comparison(segment, before.records, after.records, changes))
    comparisons.sort(key=lambda comparison: -comparison.worst)
    return Drift(span, baseline, comparisons, notes + more_notes)


def save_reference(
    store: Store, keys: DatasetKeys, query: DriftQuery, alias: str, now: float
) -> tuple[Span, int]:
    """Saves the query's span with its segments. Returns the span and its number of records."""
    if not 0 < len(alias) <= _LONGEST_ALIAS:
        raise Refused(f"expected a reference's name to have 1 to {_LONGEST_ALIAS} characters")
    span = _span(store, keys, query, now)
    profiles, notes = _read(store, keys, span, DriftQuery(by_segment=True))
    if notes:  # segments have folded away, and the total may still be whole
        profiles, notes = _read(store, keys, span, DriftQuery())
    if notes or not profiles:
        raise Refused(notes[0] if notes else f"{keys.name} has no records from {span}")
    References(store, keys.name).save(Reference.new(alias, span.start, now), profiles.items())
    return span, sum(profile.records for profile in profiles.values())


def latest_start(store: Store, keys: DatasetKeys, window: Granularity, now: float) -> int | None:
    """The latest stored hour or day that has begun."""
    found = store.call("ZREVRANGEBYSCORE", keys.starts(window), now, "-inf", "LIMIT", 0, 1)
    return int(found[0]) if found else None


def _span(store: Store, keys: DatasetKeys, query: DriftQuery, now: float) -> Span:
    end = _end_of_data(store, keys, now) if query.end is None else query.end
    return _whole_hours(end - DAY if query.start is None else query.start, end)


def _end_of_data(store: Store, keys: DatasetKeys, now: float) -> int:
    hour, day = (latest_start(store, keys, window, now) for window in WINDOWS)
    if day is None:
        return Granularity.HOUR.floor(int(now)) + HOUR
    return hour + HOUR if hour is not None and hour >= day else day + DAY


def _baseline_span(span: Span, query: DriftQuery) -> Span:
    end = span.start if query.baseline_end is None else query.baseline_end
    # From midnight, since the hours of a week ago may have folded into their day.
    start = Granularity.DAY.floor(end - WEEK)
    return _whole_hours(start if query.baseline_start is None else query.baseline_start, end)


def _whole_hours(start: int, end: int) -> Span:
    if start >= end:
        raise Refused(f"a span must start before it ends, unlike {Span(start, end)}")
    return Span(Granularity.HOUR.floor(start), Granularity.HOUR.floor(end + HOUR - 1))


def _read(
    store: Store, keys: DatasetKeys, span: Span, query: DriftQuery
) -> tuple[dict[Segment, Profile], list[str]]:
    asked = Query(span.start, span.end, by_segment=query.by_segment, segment=query.segment)
    answer = read_profiles(store, keys, asked)
    return {entry.segment: entry.profile for entry in answer.report.entries}, answer.notes


def _reference(saved: dict[Segment, Profile], query: DriftQuery) -> dict[Segment, Profile]:
    if query.segment is not None:
        return {query.segment: saved.get(query.segment, Profile())}
    return saved if query.by_segment else {UNSEGMENTED: merge(saved.values())}
