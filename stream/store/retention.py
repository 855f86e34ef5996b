"""Old detail folds away and totals stay. Pending profiles and increments are never touched."""

from collections.abc import Iterator

from stream.config.store import Retention
from stream.profile.keys import Granularity
from stream.store import admission
from stream.store.connection import Command, Store
from stream.store.keys import DatasetKeys

_WINDOWS_PER_BATCH = 100


def expiry_batch(
    store: Store, keys: DatasetKeys, retention: Retention, now: float
) -> list[Command]:
    """The writes that fold away some of what is due; none if nothing is."""
    commands: list[Command] = []
    for hour in _due(store, keys.written(Granularity.HOUR), now - retention.hours):
        commands += _fold_hour(keys, hour)
    for day in _due(store, keys.written(Granularity.DAY), now - retention.segments):
        commands += _fold_day(store, keys, day)
    return commands


def _due(store: Store, written: str, cutoff: float) -> list[int]:
    starts = store.call("ZRANGEBYSCORE", written, "-inf", cutoff, "LIMIT", 0, _WINDOWS_PER_BATCH)
    return [int(start) for start in starts]


def _fold_hour(keys: DatasetKeys, hour: int) -> Iterator[Command]:
    yield "UNLINK", keys.segments(Granularity.HOUR, hour)
    yield "UNLINK", keys.totals(Granularity.HOUR, hour)
    yield "ZREM", keys.starts(Granularity.HOUR), hour
    yield "ZREM", keys.written(Granularity.HOUR), hour
    yield "ZADD", keys.folded(Granularity.HOUR), hour, hour


def _fold_day(store: Store, keys: DatasetKeys, day: int) -> Iterator[Command]:
    segments = keys.segments(Granularity.DAY, day)
    if store.call("EXISTS", segments):
        yield "UNLINK", segments
        yield "ZADD", keys.folded(Granularity.DAY), day, day
    for kind in admission.KINDS:
        yield "UNLINK", keys.admitted(kind, day)
    yield "ZREM", keys.written(Granularity.DAY), day
