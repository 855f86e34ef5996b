"""The worker that merges increments, sweeps unpublished pieces and folds old detail away."""

import time
from collections.abc import Callable
from contextlib import suppress
from math import inf

from stream.clock import Clock
from stream.config.store import Retention
from stream.errors import Refused
from stream.store.backlog import Backlog
from stream.store.catalog import known_datasets, list_datasets
from stream.store.connection import Store
from stream.store.increments import sweep, unmerged
from stream.store.keys import DatasetKeys
from stream.store.retention import expiry_batch
from stream.store.revisions import Claim, Outdated, Revision
from stream.store.samples import fold_samples

_STEP_SECONDS = 1.0
_TURN_MS = 5_000
_TIDY_SECONDS = 60
_RETRY_SECONDS = 0.05


class _NotOurTurn(Exception):
    """Another merger is at work on the dataset."""


class Merger:
    """Looks after every dataset in the store, even when that is full. Any number may run."""

    def __init__(
        self,
        store: Store,
        retention: Retention,
        clock: Clock = time.time,
        reached: Callable[[str], None] = lambda point: None,
    ) -> None:
        self._store = store
        self._retention = retention
        self._clock = clock
        self._reached = reached
        self._next_tidy = -inf

    def step(self) -> bool:
        worked = self._clock() >= self._next_tidy and self._tidy()
        behind = [dataset.keys for dataset in list_datasets(self._store) if dataset.unmerged]
        refusal = None
        for keys in behind:
            try:
                worked |= self._take_turn(keys, _STEP_SECONDS / len(behind))
            except _NotOurTurn:
                pass
            except Refused as error:  # one unreadable dataset must not hold up the others
                refusal = Refused(f"cannot merge {keys.name}: {error}")
        if refusal:
            raise refusal
        return worked

    def drain(self) -> None:
        for keys in known_datasets(self._store):
            published = set(unmerged(self._store, keys))
            while published.intersection(unmerged(self._store, keys)):
                try:
                    if not self._take_turn(keys, _STEP_SECONDS):
                        break
                except _NotOurTurn:
                    time.sleep(_RETRY_SECONDS)
        while self._tidy():
            pass

    def close(self) -> None:
        """It holds nothing between steps."""

    def _take_turn(self, keys: DatasetKeys, seconds: float) -> bool:
        # Taking turns only saves work. What keeps mergers from counting twice is the revision.
        turn = Claim(self._store, keys.key("merging"))
        if not turn.take(_TURN_MS):
            raise _NotOurTurn
        try:
            return self._merge(keys, seconds)
        except Outdated:
            time.sleep(_RETRY_SECONDS)
            return True
        finally:
            turn.release()

    def _merge(self, keys: DatasetKeys, seconds: float) -> bool:
        revision = Revision(self._store, keys)
        backlog = Backlog(self._store, keys, unmerged(self._store, keys))
        found = bool(backlog)
        deadline = time.monotonic() + seconds
        while backlog and time.monotonic() < deadline:
            batch = backlog.next_batch(self._clock())
            self._reached("merge.computed")
            revision.write(batch)
            self._reached("merge.written")
        return found

    def _tidy(self) -> bool:
        now = self._clock()
        worked = False
        for keys in known_datasets(self._store):
            worked |= sweep(self._store, keys, now)
            worked |= fold_samples(self._store, keys, now)
            revision = Revision(self._store, keys)
            if batch := expiry_batch(self._store, keys, self._retention, now):
                worked = True
                with suppress(Outdated):
                    revision.write(batch)
        if not worked:
            self._next_tidy = now + _TIDY_SECONDS
        return worked
