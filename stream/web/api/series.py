"""Volume and incorrect records, over time and by segment. These need no column's sketches."""

from dataclasses import replace
from typing import Any

from stream.decode.paths import enclosing_elements
from stream.profile.profile import Profile
from stream.profile.report import Entry
from stream.profile.sketches.table import EMPTY
from stream.profile.verdicts import verdict_of
from stream.store.queries import Answer
from stream.web.api.model import Model, SegmentValues, Time, time_or_none
from stream.web.api.scope import is_partial


class Volume(Model):
    records: int
    correct: int
    incorrect: int
    """Records that broke a rule, and messages that could not be decoded."""
    incorrect_share: float | None
    partial: bool
    """Some of its records are counted elsewhere: in the overflow segment, or only in their day."""


class Window(Volume):
    start: Time | None


class Series(Model):
    total: Volume
    skipped: dict[str, int]
    """Messages that did not become records, by reason."""
    windows: list[Window]
    """In order. One with no messages is left out."""
    notes: list[str]
    """What retention has taken from the span."""


class SegmentFigures(Volume):
    segment: SegmentValues
    null_rate: float | None
    """Of the column that was asked for, like the two below."""
    median: float | None
    distinct: int | None


class Breakdown(Model):
    segments: list[SegmentFigures]
    """Largest first."""
    notes: list[str]


def without_columns(profile: Profile) -> Profile:
    return replace(profile, paths=(), table=EMPTY)


def series(answer: Answer) -> Series:
    report = answer.report
    return Series(
        total=Volume(**_volume(report.totals, is_partial(answer))),
        skipped={reason: count for reason, count in report.skipped.items() if count},
        windows=[
            Window(start=time_or_none(entry.start), **_volume(entry.profile, entry.partial))
            for entry in answer.windows
        ],
        notes=answer.notes,
    )


def breakdown(answer: Answer, path: str | None) -> Breakdown:
    """Takes an answer by segment for the whole span."""
    entries = sorted(answer.report.entries, key=lambda entry: -entry.profile.records)
    segments = [_segment_figures(entry, path) for entry in entries if entry.segment]
    return Breakdown(segments=segments, notes=answer.notes)


def null_rate(profile: Profile, path: str) -> float | None:
    """A column that is absent was missing, unless there was nothing for it to be missing from."""
    if column := profile.columns.get(path):
        return column.null_rate
    elements = enclosing_elements(path)
    could_be_present = profile.records if elements is None else elements in profile.paths
    return 1.0 if could_be_present else None


def _volume(profile: Profile, partial: bool) -> dict[str, Any]:
    verdict = verdict_of(profile)
    return {
        "records": verdict.records,
        "correct": verdict.records - verdict.broken,
        "incorrect": verdict.incorrect,
        "incorrect_share": verdict.share,
        "partial": partial,
    }


def _segment_figures(entry: Entry, path: str | None) -> SegmentFigures:
    column = None if path is None else entry.profile.columns.get(path)
    return SegmentFigures(
        segment=dict(entry.segment),
        null_rate=None if path is None else null_rate(entry.profile, path),
        median=column.quantile(0.5) if column else None,
        distinct=column.distinct if column else None,
        **_volume(entry.profile, entry.partial),
    )
