"""What each monitor of an hour's contents finds, in words; None if all is well."""

from collections.abc import Callable
from functools import partial

from stream.config.monitors import Monitor, Monitors
from stream.quality.alerts import Subject
from stream.quality.monitors.rates import Trial, exceeds, risen_from
from stream.quality.monitors.readings import Rate, Reading
from stream.quality.monitors.shifts import shift
from stream.quality.words import percent


def finding(trial: Trial, subject: Subject, settings: Monitors) -> str | None:
    path = subject.column
    if path is None:
        limit = settings.max_incorrect_share
        found = _too_high(trial, subject, lambda reading: reading.incorrect, limit)
        return found and f"incorrect messages make up {found}"
    if subject.monitor is Monitor.DRIFT:
        return shift(trial, path, settings.max_drift.get(path))
    if subject.monitor is Monitor.SCHEMA:
        return _schema(trial, path)
    limit = settings.max_null_rate.get(path)
    if path not in trial.reading.fields and limit is None and not trial.firing:
        return None  # it has vanished, which is for the schema's monitor to say
    found = _too_high(trial, subject, partial(Reading.nulls, path=path), limit)
    return found and f"{path} is null or missing in {found}"


def _too_high(
    trial: Trial, subject: Subject, rate_of: Callable[[Reading], Rate], limit: float | None
) -> str | None:
    rate = rate_of(trial.reading)
    if limit is None:
        usual = risen_from(trial, rate_of)
        return None if usual is None else f"{percent(rate.share)} (usually {percent(usual)})"
    # A limit means what it says of a whole hour. A part of one must prove its case.
    evidence = 0 if trial.full and not subject.segment else trial.evidence
    if exceeds(rate, limit, evidence):
        return f"{percent(rate.share)} (the limit is {percent(limit)})"
    return None


def _schema(trial: Trial, path: str) -> str | None:
    field = trial.reading.fields.get(path)
    if field is None:
        usual = risen_from(trial, partial(Reading.nulls, path=path))
        return None if usual is None else f"{path} has vanished (usually in {percent(1 - usual)})"
    if risen_from(trial, partial(Reading.presence, path=path)) == 0:
        return f"{path} is a new field, in {percent(field.presence.share)}"
    for name, rate in field.types.items():
        usual = risen_from(trial, partial(Reading.type_share, path=path, name=name))
        if usual is not None:
            return f"{path} is of type {name} in {percent(rate.share)} (usually {percent(usual)})"
    return None
