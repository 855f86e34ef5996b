"""Puts one hour before every monitor, and raises and resolves alerts by what they find."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from stream.clock import DAY, HOUR
from stream.config.monitors import Monitor, Monitors
from stream.config.privacy import covers
from stream.profile.keys import UNSEGMENTED, Segment, segment_to_text
from stream.quality.alerts import Alert, Subject, Watch
from stream.quality.monitors import volume
from stream.quality.monitors.baseline import Baseline
from stream.quality.monitors.findings import finding
from stream.quality.monitors.rates import Trial
from stream.quality.monitors.readings import Reading
from stream.quality.monitors.silence import was_silent

Readings = Mapping[Segment, Mapping[int, Reading]]
"""By hour, for the total and for each watched segment. An hour that is left out is unknown."""

_PATIENCE = {
    Monitor.NULL_RATE: 3 * DAY,
    Monitor.INCORRECT_SHARE: 3 * DAY,
    Monitor.SCHEMA: DAY,
    Monitor.DRIFT: DAY,
    Monitor.VOLUME: DAY,
}
"""How long a change is kept out of its own baseline. After that it is the new normal."""
_OF_FIELDS = Monitor.SCHEMA, Monitor.NULL_RATE, Monitor.DRIFT
_CALM_RECORDS = 30


def note_volumes(watch: Watch, readings: Readings) -> None:
    """Remembers the sizes of the full hours, and forgets the oldest."""
    for segment, known in readings.items():
        sizes = {hour: r.verdict.judged for hour, r in known.items() if hour < watch.open_from}
        watch.volumes.setdefault(segment_to_text(segment), {}).update(sizes)
    oldest = watch.open_from - volume.MEMORY
    watch.volumes = {
        name: kept
        for name, sizes in watch.volumes.items()
        if (kept := {hour: size for hour, size in sizes.items() if hour >= oldest})
    }


@dataclass(frozen=True)
class Hearing:
    """An hour that is not yet full can raise alerts, but only a full one can resolve them."""

    watch: Watch
    settings: Monitors
    readings: Readings
    hour: int
    full: bool

    def hold(self) -> None:
        if self.hour not in self.readings[UNSEGMENTED]:
            return
        for alert in [a for a in self.watch.firing if a.subject.monitor in _PATIENCE]:
            self._review(alert)
        for segment in sorted(self.readings, key=bool):  # the total first
            self._look_at(segment)

    def _review(self, alert: Alert) -> None:
        subject = alert.subject
        if self.hour < alert.last_seen:
            return
        patient = self.hour - alert.since < _PATIENCE[subject.monitor]
        baseline = self._baseline(subject, alert.since if patient else self.hour)
        if summary := self._find(subject, baseline, True):
            self.watch.see(subject, summary, self.hour)
        elif self.full:
            known = self.readings.get(subject.segment, self.readings[UNSEGMENTED])
            alert.calm_records += known[self.hour].verdict.judged if self.hour in known else 0
            if alert.calm_records >= _CALM_RECORDS or self.hour - alert.last_seen >= DAY:
                original = self._baseline(subject, alert.since)
                alert.accepted = not patient and bool(self._find(subject, original, True))
                self.watch.resolve(alert, alert.last_seen + HOUR)

    def _look_at(self, segment: Segment) -> None:
        baseline = Baseline(self.readings[segment], self.hour, end=self.hour)
        firing = {alert.subject for alert in self.watch.firing}
        for subject in self._subjects(segment, baseline):
            summary = subject not in firing and self._find(subject, baseline, False)
            if summary and not self._is_told_already(subject):
                self.watch.see(subject, summary, self.hour)

    def _subjects(self, segment: Segment, baseline: Baseline[Reading]) -> Iterator[Subject]:
        yield Subject(Monitor.VOLUME, None, segment)
        yield Subject(Monitor.INCORRECT_SHARE, None, segment)
        known = self.readings[segment]
        hours = self.hour, self.hour - HOUR, *baseline.same_hour
        paths = {path for hour in hours if hour in known for path in known[hour].fields}
        for path in sorted(paths | self.settings.max_null_rate.keys()):  # parents come first
            yield from (Subject(monitor, path, segment) for monitor in _OF_FIELDS)

    def _is_switched_off(self, subject: Subject) -> bool:
        ignored = subject.column is not None and covers(self.settings.ignore, subject.column)
        return ignored or subject.monitor in self.settings.disabled

    def _baseline(self, subject: Subject, end: int) -> Baseline[Reading]:
        return Baseline(self.readings.get(subject.segment, {}), self.hour, end)

    def _find(self, subject: Subject, baseline: Baseline[Reading], firing: bool) -> str | None:
        reading = baseline.known.get(self.hour)
        if reading is None or self._is_switched_off(subject):
            return None
        peers = len(self.readings) if subject.segment else 1
        trial = Trial(reading, baseline, self.full, firing, peers)
        if subject.monitor is Monitor.VOLUME:
            return self._volume(trial, subject.segment) if self.full else None
        return finding(trial, subject, self.settings)

    def _volume(self, trial: Trial, segment: Segment) -> str | None:
        count = trial.reading.verdict.judged
        low, high = self.settings.min_volume, self.settings.max_volume
        if not trial.firing and was_silent(self.watch, self.hour):
            return None
        if segment or (low is None and high is None):
            known = self.watch.volumes.get(segment_to_text(segment), {})
            return volume.unusual_volume(known, self.hour, count, trial.evidence)
        if low is not None and count < low:
            return f"{count:,} messages in an hour (the least allowed is {low:,})"
        if high is not None and count > high:
            return f"{count:,} messages in an hour (the most allowed is {high:,})"
        return None

    def _is_told_already(self, subject: Subject) -> bool:
        """One fault is one alert: not one for each nested field, nor for each segment."""
        monitor, path, segment = subject
        for told in (alert.subject for alert in self.watch.firing):
            absent = {told.monitor, monitor} <= {Monitor.SCHEMA, Monitor.NULL_RATE}
            nested = (
                told.column and path and path.startswith((f"{told.column}.", f"{told.column}[]"))
            )
            if absent and nested and told.segment in (segment, UNSEGMENTED):
                return True
        total = self.watch.find(Subject(monitor, path)) if segment else None
        return total is not None and self._is_widespread(total)

    def _is_widespread(self, total: Alert) -> bool:
        parts = [total.subject._replace(segment=segment) for segment in self.readings if segment]
        found = [self._find(part, self._baseline(part, total.since), True) for part in parts]
        return 2 * sum(map(bool, found)) > len(parts)
