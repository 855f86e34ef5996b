"""Drift and alerts."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from stream.config.monitors import Monitor
from stream.store.alerts import read_alerts
from stream.store.comparisons import DriftQuery, read_drift
from stream.store.connection import Store
from stream.web.api.model import Model, SegmentValues, Time
from stream.web.api.scope import Baseline, Scope


class Span(Model):
    start: Time = Field(alias="from")
    to: Time


class Reference(Model):
    reference: str


class Change(Model):
    column: str
    kind: str
    """`numbers`, `categories`, `null_rate`, `type`, `new_field` or `vanished_field`."""
    measure: str
    """`ks`, `hellinger` or `share`."""
    score: float
    """From 0 to 1."""
    drifted: bool
    """Large enough to matter, more than chance explains, and not an id or a time moving on."""
    summary: str


class Comparison(Model):
    segment: SegmentValues
    baseline_records: int
    records: int
    changes: list[Change]
    """Worst first."""


class Drift(Model):
    span: Span
    baseline: Span | Reference
    comparisons: list[Comparison]
    notes: list[str]


class Alert(Model):
    id: str
    dataset: str
    state: Literal["firing", "resolved"]
    monitor: Monitor
    column: str | None
    segment: SegmentValues
    summary: str
    since: Time
    until: Time | None
    accepted: bool
    """It ended because the change lasted, and so became the baseline."""


class Alerts(Model):
    firing: list[Alert]
    recent: list[Alert]
    """Resolved, the latest first."""


def drift(scope: Scope, baseline: Baseline) -> dict[str, Any]:
    span = scope.query
    query = DriftQuery(
        start=span.start,
        end=span.end,
        baseline_start=baseline.start,
        baseline_end=baseline.end,
        reference=baseline.reference,
        by_segment=span.by_segment,
        segment=span.segment,
    )
    return read_drift(scope.store, scope.keys, query, scope.now).to_json()


def alerts(store: Store, datasets: Iterable[str]) -> Alerts:
    found = Alerts(firing=[], recent=[])
    for name in datasets:
        stored = read_alerts(store, name)
        found.firing += [Alert(dataset=name, **alert.to_json()) for alert in stored.firing]
        found.recent += [Alert(dataset=name, **alert.to_json()) for alert in stored.recent]
    found.recent.sort(key=lambda alert: alert.until or "", reverse=True)
    return found
