"""The worker that seals and sends for one sink."""

import math
import random
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

from sinks.destination import Destination, Reached, carry_on
from sinks.errors import SinkError, Unreachable
from sinks.outbox import Delivery, Outbox, Taken

log = structlog.get_logger()

_LARGEST_BATCH = 200  # The original server commits only the first 500 uploads of a transaction.
_LONGEST_BACKOFF = 60
_DRAIN_TRIES = 6
_RECOVERIES_AWAITED = 3
_MOST_UNCONCLUDED = 3  # Each may end in doubt, so a receiver that commits nothing gets no more.


@dataclass(frozen=True)
class Schedule:
    """A round starts `grace` seconds after each multiple of `interval`."""

    window: float
    interval: float
    grace: float

    def round_at(self, now: float) -> float:
        """The latest round, named by its multiple of `interval`."""
        return (now - self.grace) // self.interval * self.interval

    def open_window(self, round_time: float) -> float:
        """The start of the first window that had not ended."""
        return round_time // self.window * self.window


@dataclass
class _Lane:
    """One dataset's progress, kept apart so that its trouble holds up no other."""

    outbox: Outbox
    sealed_round: float | None = None
    batch: int = _LARGEST_BATCH
    error: SinkError | None = None
    failures: int = 0
    resume_at: float = 0
    failed_recoveries: int = 0
    suspects: list[Delivery] = field(default_factory=list)
    """Deliveries that failed on their own. They take turns, after all others."""

    def next_deliveries(self) -> list[Delivery]:
        waiting = self.outbox.waiting(self.batch + len(self.suspects))
        suspects = set(self.suspects)
        if others := [delivery for delivery in waiting if delivery not in suspects]:
            return others[: self.batch]
        gone = suspects.difference(waiting)
        self.suspects = [delivery for delivery in self.suspects if delivery not in gone]
        return [self.suspects.pop(0)] if self.suspects else []

    def may_put_off_recovery(self) -> bool:
        """While both fail, recovering and sending take turns."""
        return (
            self.failed_recoveries >= _RECOVERIES_AWAITED
            and self.failures % 2 == 0
            and len(self.outbox.shipments()) < _MOST_UNCONCLUDED
        )

    def succeeded(self) -> None:
        self.error, self.failures = None, 0
        self.batch = min(self.batch * 2, _LARGEST_BATCH)

    def failed(self, error: SinkError, now: float) -> None:
        backoff = min(2**self.failures, _LONGEST_BACKOFF) * random.uniform(0.5, 1)
        asked = error.retry_after if isinstance(error, Unreachable) else 0
        self.error, self.failures = error, self.failures + 1
        self.resume_at = now + max(backoff, asked)
        # Under a rate limit, a large transaction might never get as far as its commit.
        self.batch = 1


class Forwarder:
    def __init__(
        self,
        outboxes: Iterable[Outbox],
        destination: Destination,
        schedule: Schedule,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
        reached: Reached = carry_on,
    ) -> None:
        self._lanes = [_Lane(outbox) for outbox in outboxes]
        self._destination = destination
        self._schedule = schedule
        self._clock = clock
        self._sleep = sleep
        self._reached = reached

    def step(self) -> bool:
        """Seals and sends a little of each dataset. If only failed work is left, raises why."""
        worked = False
        for lane in self._lanes:
            worked |= self._seal_round(lane)
            if self._clock() >= lane.resume_at:
                worked |= self._send(lane)
        if not worked:
            self._raise_failure()
        return worked

    def drain(self) -> None:
        """Sends everything, open windows too. Waits out about half a minute of failures."""
        for lane in self._lanes:
            while self._seal(lane, before=math.inf):
                pass
            while self._send(lane) or self._waited_to_retry(lane):
                pass
        self._raise_failure()

    def check(self) -> None:
        self._destination.check()

    def close(self) -> None:
        self._destination.close()

    def _seal_round(self, lane: _Lane) -> bool:
        current = self._schedule.round_at(self._clock())
        if lane.sealed_round == current:
            return False
        more = self._seal(lane, before=self._schedule.open_window(current))
        if not more:
            lane.sealed_round = current
        return more

    def _seal(self, lane: _Lane, before: float) -> bool:
        more = lane.outbox.seal(before)
        self._reached("delivery.sealed")
        return more

    def _send(self, lane: _Lane) -> bool:
        try:
            if lane.may_put_off_recovery():
                worked = self._send_waiting(lane) or self._recover(lane)
            else:
                worked = self._recover(lane) or self._send_waiting(lane)
        except SinkError as error:
            log.warning("delivery failed", dataset=lane.outbox.dataset, error=str(error))
            lane.failed(error, self._clock())
            lane.outbox.count_retry()
            return False
        lane.succeeded()
        return worked

    def _recover(self, lane: _Lane) -> bool:
        try:
            worked = self._destination.recover(lane.outbox)
        except SinkError:
            lane.failed_recoveries += 1
            raise
        lane.failed_recoveries = 0
        return worked

    def _send_waiting(self, lane: _Lane) -> bool:
        deliveries = lane.next_deliveries()
        if not deliveries:
            return False
        try:
            with suppress(Taken):
                self._destination.send(lane.outbox, deliveries)
        except SinkError:
            if len(deliveries) == 1:
                lane.suspects += deliveries
            raise
        return True

    def _waited_to_retry(self, lane: _Lane) -> bool:
        if not isinstance(lane.error, Unreachable) or lane.failures >= _DRAIN_TRIES:
            return False
        pause = lane.resume_at - self._clock()
        if pause > _LONGEST_BACKOFF:
            return False
        self._sleep(max(pause, 0))
        return True

    def _raise_failure(self) -> None:
        for lane in self._lanes:
            if lane.error:
                # Raising one error again and again would grow its traceback without end.
                raise lane.error.with_traceback(None)
