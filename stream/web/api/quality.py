"""Daily quality snapshots."""

from collections.abc import Iterable
from datetime import date

from stream.profile.keys import UNSEGMENTED, Segment
from stream.quality.days import day_at
from stream.quality.snapshots import Row
from stream.store.quality import QualityQuery, read_quality
from stream.web.api.model import Model, SegmentValues, Time
from stream.web.api.scope import Scope


class QualityRow(Model):
    id: str
    """The primary key. It is the same in every revision."""
    dataset: str
    day: date
    segment: SegmentValues
    """Empty for the total."""
    rule: str | None
    """Null for all rules together, in which a record that breaks several counts once."""
    rule_version: str | None
    records: int
    undecodable: int
    incorrect: int
    share: float | None
    revision: int | None
    """Counts from 1. Null for a current figure that no snapshot has yet."""
    asof_timestamp: Time


class Quality(Model):
    time_zone: str
    """The zone of the days."""
    rows: list[QualityRow]


def stored_quality(scope: Scope, history: bool) -> Quality:
    query, zone = scope.query, scope.settings.time_zone
    first = date.min if query.start is None else day_at(query.start, zone)
    last = date.max if query.end is None else day_at(query.end - 1, zone)
    wanted = QualityQuery(first, last, query.segmented, history)
    rows = read_quality(scope.store, scope.keys, scope.settings, wanted, scope.now)
    return quality(rows, zone.key, None if query.by_segment else query.segment or UNSEGMENTED)


def quality(rows: Iterable[Row], zone: str, only: Segment | None) -> Quality:
    kept = [QualityRow(**row.to_json()) for row in rows if only in (None, row.subject.segment)]
    return Quality(time_zone=zone, rows=kept)
