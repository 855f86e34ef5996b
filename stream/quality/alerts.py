"""Alerts, and all that a dataset's monitors remember between rounds and across restarts."""

from typing import Any, Literal, NamedTuple
from uuid import uuid4

import msgspec

from stream.config.monitors import Monitor
from stream.profile.keys import UNSEGMENTED, Segment, iso_time
from stream.quality.words import segment_name

MAX_FIRING = 100
RECENT_KEPT = 100


class Subject(NamedTuple):
    """What an alert is about. A subject has one firing alert at most."""

    monitor: Monitor
    column: str | None = None
    segment: Segment = UNSEGMENTED


class Alert(msgspec.Struct):
    id: str
    subject: Subject
    summary: str
    """What was wrong when it was last seen."""
    since: int
    """The hour in which it began; for silence and lost offsets, the moment."""
    last_seen: int
    until: int | None = None
    accepted: bool = False
    """It ended because the change lasted, and so became the baseline."""
    announced: bool = False
    calm_records: int = 0
    """In the full hours since it was last seen."""

    def __str__(self) -> str:
        segment = self.subject.segment
        return f"Where {segment_name(segment)}: {self.summary}" if segment else self.summary

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "state": "firing" if self.until is None else "resolved",
            "monitor": self.subject.monitor,
            "column": self.subject.column,
            "segment": dict(self.subject.segment),
            "summary": self.summary,
            "since": iso_time(self.since),
            "until": None if self.until is None else iso_time(self.until),
            "accepted": self.accepted,
        }


class Notice(msgspec.Struct):
    """That an alert fired or, if it has an end, that it resolved."""

    at: float
    alert: Alert


class Pulse(msgspec.Struct):
    """When messages reach the topics, whether or not they have been read."""

    end_offsets: int = -1
    """Their sum, which changes with every message."""
    heard_at: float = 0
    pauses: dict[int, int] = {}
    """By hour, the longest time since the last message."""


class Watch(msgspec.Struct):
    version: Literal[1] = 1
    firing: list[Alert] = []
    recent: list[Alert] = []
    """Resolved, the latest first."""
    open_from: int = 0
    """Earlier hours are full, and have been judged for good."""
    news_from: int = 0
    """An alert that was last seen before this is history, and is not announced."""
    pulse: Pulse = msgspec.field(default_factory=Pulse)
    volumes: dict[str, dict[int, int]] = {}
    """Messages by segment and hour, for weeks longer than the store keeps hours."""

    def find(self, subject: Subject) -> Alert | None:
        return next((alert for alert in self.firing if alert.subject == subject), None)

    def see(self, subject: Subject, summary: str, at: int) -> None:
        """Raises an alert, or keeps up the one that is firing."""
        if alert := self.find(subject):
            if at >= alert.last_seen:
                alert.summary, alert.last_seen, alert.calm_records = summary, at, 0
        elif len(self.firing) < MAX_FIRING or subject == Subject(subject.monitor):
            self.firing.append(Alert(uuid4().hex, subject, summary, since=at, last_seen=at))

    def resolve(self, alert: Alert, at: int) -> None:
        alert.until = at
        self.firing.remove(alert)
        self.recent.insert(0, alert)

    def announce(self, now: float) -> list[Notice]:
        """What changed since the last call. An alert that came and went in between is no news."""
        ended = [alert for alert in reversed(self.recent) if alert.announced]
        current = [alert for alert in self.firing if alert.last_seen >= self.news_from]
        begun = [alert for alert in current if not alert.announced]
        for alert in ended + begun:
            alert.announced = alert.until is None
        del self.recent[RECENT_KEPT:]
        return [Notice(now, msgspec.structs.replace(alert)) for alert in ended + begun]
