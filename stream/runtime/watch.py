"""The two workers that look after a process itself."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

import msgspec

from stream.clock import Clock
from stream.errors import Refused, Unavailable
from stream.store import instances
from stream.store.connection import Memory, Store
from stream.web.status import InstanceStatus

_PERIOD = 1
_LONGEST_SILENCE = 7
_REPORT_LIFETIME = 15


class _Periodic:
    """A worker that does one thing each second, and at every step while that fails."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._succeeded_at = -math.inf

    def step(self) -> bool:
        if self._clock() - self._succeeded_at >= _PERIOD:
            self.drain()
            self._succeeded_at = self._clock()
        return False

    def drain(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


class StoreProbe(_Periodic):
    """Keeps asking the store, so that health checks never have to wait for it."""

    def __init__(self, store: Store, clock: Clock = time.monotonic) -> None:
        super().__init__(clock)
        self._store = store
        self._memory: Memory | None = None

    @property
    def memory(self) -> Memory | None:
        """None while the store fails, or hangs."""
        return self._memory if self._clock() - self._succeeded_at < _LONGEST_SILENCE else None

    def drain(self) -> None:
        try:
            self._memory = self._store.memory()
        except (Unavailable, Refused):
            self._memory = None
            raise


class Reporter(_Periodic):
    """Leaves the process's status in the store, for `status` and the dashboard."""

    def __init__(
        self, store: Store, status: Callable[[], InstanceStatus], clock: Clock = time.monotonic
    ) -> None:
        super().__init__(clock)
        self._store = store
        self._status = status
        self._id = uuid4().hex

    def drain(self) -> None:
        status = msgspec.json.encode(self._status())
        instances.report(self._store, self._id, status, _REPORT_LIFETIME)

    def close(self) -> None:
        with suppress(Unavailable):  # it expires anyway
            instances.withdraw(self._store, self._id)
