"""The worker that takes daily quality snapshots, and revises them after late records."""

import time
from collections.abc import Callable, Iterator
from datetime import date
from math import inf

from stream.clock import HOUR, Clock
from stream.config.dataset import Dataset
from stream.config.root import Config
from stream.profile.keys import Granularity
from stream.quality.days import day_at
from stream.quality.snapshots import Snapshot
from stream.store.connection import Store
from stream.store.day_counts import DayCounts, in_reads, touched_by
from stream.store.increments import should_await_merger
from stream.store.keys import DatasetKeys
from stream.store.quality import figures_due
from stream.store.snapshots import Snapshots

GRACE = 300
"""Rounds start this long past their time, so that a day's last checkpoints are in."""
_CLOCK_SKEW = HOUR


class Snapshotter:
    """Makes a round of the config's datasets once in each `snapshot_interval`.

    A round does whatever is missing, so downtime needs no special care. Any number may run:
    a revision can be written only once, and only where the figures have changed.
    """

    def __init__(
        self,
        config: Config,
        store: Store,
        clock: Clock = time.time,
        reached: Callable[[str], None] = lambda point: None,
    ) -> None:
        self._config = config
        self._store = store
        self._clock = clock
        self._reached = reached
        self._finished_turn = -inf
        self._waiting_since = inf
        self._round: Iterator[bool] | None = None

    def step(self) -> bool:
        if self._round is None and self._turn_at(self._clock()) <= self._finished_turn:
            return False
        # It is put back only on success: a round that fails starts again.
        under_way, self._round = self._round or self._make_round(always=False), None
        if worked := next(under_way, False):
            self._round = under_way
        return worked

    def drain(self) -> None:
        for _ in self._make_round(always=True):
            pass

    def close(self) -> None:
        """It holds nothing that the next round would miss."""

    def _turn_at(self, seconds: float) -> float:
        return (seconds - GRACE) // self._config.snapshot_interval

    def _make_round(self, always: bool) -> Iterator[bool]:
        """Yields after each piece of work."""
        now, postponed = self._clock(), False
        self._waiting_since = min(self._waiting_since, now)
        waited = now - self._waiting_since
        for name, dataset in self._config.datasets.items():
            keys = DatasetKeys(name)
            marker = keys.key("quality", "round")
            last_round = float(self._store.call("GET", marker) or 0)
            due = always or self._turn_at(last_round) != self._turn_at(now)
            if due and not always and should_await_merger(self._store, keys, waited):
                postponed = True
            elif due and self._store.call("EXISTS", keys.last_write):
                yield from self._visit(keys, dataset, last_round, now)
                self._store.call("SET", marker, now)
        if not postponed:
            self._finished_turn, self._waiting_since = self._turn_at(now), inf

    def _visit(
        self, keys: DatasetKeys, dataset: Dataset, last_round: float, now: float
    ) -> Iterator[bool]:
        # Revisions are listed before anything is counted, so no figure can replace a newer one.
        snapshots, counts = Snapshots(self._store, keys), DayCounts(self._store, keys)
        today = day_at(now - GRACE, dataset.time_zone)
        ended = {day for day in counts.calendar(today) if day < today}
        written = self._written_since(keys, last_round - _CLOCK_SKEW, now)
        wanted = (day for day in ended if written is None or day in written or day not in snapshots)
        for days in in_reads(wanted):
            due = figures_due(counts, dataset, snapshots.read(days, True), by_segment=True)
            self._reached("snapshot.computed")
            for day, figures in due.items():
                snapshots.add(day, Snapshot(int(self._clock()), figures))
            yield True

    def _written_since(self, keys: DatasetKeys, since: float, now: float) -> set[date] | None:
        """None if that is so long ago that the store no longer knows."""
        if since <= now - self._config.retention.segments:
            return None
        starts = self._store.call("ZRANGEBYSCORE", keys.written(Granularity.DAY), since, inf)
        return touched_by(map(int, starts))
