"""The worker that runs the monitors of every dataset in the config."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from stream.clock import Clock
from stream.config.monitors import Monitors
from stream.config.root import Config
from stream.errors import Refused, Unavailable
from stream.runtime.alerting.rounds import Rounds
from stream.store.connection import Store
from stream.store.increments import should_await_merger
from stream.store.keys import DatasetKeys
from stream.store.revisions import Claim, Outdated
from stream.web.overview import live_instances

_STEP_SECONDS = 1.0
_LEASE_MS = 90_000
_SHORTEST_REST = 5
_LONGEST_REST = 60
_REST_FACTOR = 20
"""Rounds take about a twentieth of the time, however wide the dataset."""


class _Duty:
    """One dataset. A lease keeps it with one process, so that only one holds its history."""

    def __init__(self, store: Store, dataset: str, settings: Monitors, clock: Clock) -> None:
        self._keys = DatasetKeys(dataset)
        self.lease = Claim(store, self._keys.key("monitoring"))
        self._due = clock()
        self._store = store
        self._clock = clock
        self._new_rounds = partial(Rounds, store, dataset, settings, clock)
        self._rounds = self._new_rounds()
        self._round: Iterator[None] | None = None
        self._spent = self._spent_before = 0.0

    def is_due(self) -> bool:
        overdue = self._clock() - self._due
        return overdue >= 0 and not should_await_merger(self._store, self._keys, overdue)

    def work(self, seconds: float) -> bool:
        """Returns whether a round is left unfinished."""
        started, unfinished = time.monotonic(), False
        try:
            unfinished = self._advance(deadline=started + seconds)
        except Outdated:
            pass  # the lease ran out, and another process has judged the same hours
        finally:
            self._spent += time.monotonic() - started
            if not unfinished:
                self._rest()
        return unfinished

    def _rest(self) -> None:
        usual = min(self._spent, self._spent_before)  # loading the history happens only once
        self._due = self._clock() + min(max(_SHORTEST_REST, _REST_FACTOR * usual), _LONGEST_REST)
        self._round, self._spent, self._spent_before = None, 0.0, self._spent

    def _advance(self, deadline: float) -> bool:
        if not self.lease.take(_LEASE_MS):
            self._rounds = self._new_rounds()
            return False
        if self._round is None:
            consumers = [i.consumer for i in live_instances(self._store) if i.consumer]
            self._round = self._rounds.run(consumers)
        return any(time.monotonic() > deadline for _ in self._round)


class MonitorWorker:
    """Any number may run."""

    def __init__(self, config: Config, store: Store, clock: Clock = time.time) -> None:
        self._clock = clock
        self._duties = [
            _Duty(store, name, dataset.monitors, clock) for name, dataset in config.datasets.items()
        ]
        self._failures: dict[_Duty, Exception] = {}

    def step(self) -> bool:
        due = [duty for duty in self._duties if duty.is_due()]
        busy = False
        for duty in due:
            self._failures.pop(duty, None)
            try:
                busy |= duty.work(_STEP_SECONDS / len(due))
            except (Refused, Unavailable) as error:  # one dataset must not hold up the others
                self._failures[duty] = error
        if self._failures and not busy:
            raise next(iter(self._failures.values())).with_traceback(None)
        return busy

    def drain(self) -> None:
        for duty in self._duties:
            # The first may finish a round that began before the latest checkpoint.
            for _ in range(2):
                while duty.work(_STEP_SECONDS):
                    pass

    def close(self) -> None:
        with suppress(Unavailable):  # a lease runs out anyway
            for duty in self._duties:
                duty.lease.release()
