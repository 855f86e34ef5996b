"""One worker on one thread: stepped until told to stop, whatever it raises."""

import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol

import structlog
from confluent_kafka import KafkaException

from sinks.errors import SinkError
from stream.clock import Clock
from stream.errors import Fatal, Refused, Unavailable
from stream.runtime.logs import log_as_worker, without_secrets
from stream.web.status import WorkerStatus

_IDLE_SECONDS = 0.2
_LONGEST_BACKOFF = 2.0  # a consumer must go on polling to stay in its group
_EXPECTED = (Refused, Unavailable, SinkError, KafkaException, OSError)

log = structlog.get_logger()


class Worker(Protocol):
    """A long-running part. All three methods are called from the same thread."""

    def step(self) -> bool:
        """Does a bounded piece of work and says whether there was any. Safe to call after it
        raises."""

    def drain(self) -> None:
        """Does all the work that is there now."""

    def close(self) -> None:
        """Saves what it can. Being abandoned after a few seconds must lose nothing."""


def explain(error: Exception) -> str:
    """An error in words that are safe to show. The text of a surprise may quote a record."""
    if isinstance(error, _EXPECTED):
        return without_secrets(str(error)) or type(error).__name__
    return f"unexpected {type(error).__name__}"


class Loop:
    def __init__(self, name: str, worker: Worker, clock: Clock = time.monotonic) -> None:
        self.name = name
        self.worker = worker
        self.fatal_error: str | None = None
        self._clock = clock
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._stopping = False
        self._wake = threading.Event()
        self._job: tuple[Callable[[], None], Future[str | None]] | None = None
        self._heartbeat = clock()
        self._busy_seconds = 0.0
        self._errors = 0
        self._error: str | None = None

    def start(self) -> None:
        self._heartbeat = self._clock()
        self._thread.start()

    def run_between_steps(self, job: Callable[[], None]) -> str | None:
        """Runs a job, such as a drain, on the worker's thread. Returns why it failed, if it did."""
        outcome: Future[str | None] = Future()
        self._job = job, outcome
        self._wake.set()
        return outcome.result()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()

    def join(self, timeout: float) -> bool:
        """Whether the worker closed in time."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def status(self) -> WorkerStatus:
        # A drain is one call that may rightly take hours.
        age = 0 if self._job else self._clock() - self._heartbeat
        return WorkerStatus(self.name, age, self._busy_seconds, self._errors, self._error)

    def _run(self) -> None:
        log_as_worker(self.name)
        backoff = _IDLE_SECONDS
        while not self._stopping:
            try:
                pause = 0 if self._turn() else _IDLE_SECONDS
                backoff = _IDLE_SECONDS
            except Exception as error:
                self._failed(error)
                pause, backoff = backoff, min(2 * backoff, _LONGEST_BACKOFF)
            if self._wake.wait(pause):
                self._wake.clear()
        try:
            self.worker.close()
        except Exception as error:
            self._failed(error)

    def _turn(self) -> bool:
        started = self._clock()
        try:
            if self._job:
                self._run_job(*self._job)
                return True
            worked = self.worker.step()
        finally:
            self._heartbeat = self._clock()
        if worked:
            self._busy_seconds += self._heartbeat - started
        if self._error:
            log.info("recovered")
            self._error = None
        return worked

    def _run_job(self, job: Callable[[], None], outcome: Future[str | None]) -> None:
        self._error = None
        try:
            job()
        except Exception as error:
            self._failed(error)
        self._job = None
        outcome.set_result(self._error)

    def _failed(self, error: Exception) -> None:
        self._errors += 1
        self._error = explain(error)
        if isinstance(error, Fatal):
            self.fatal_error = self._error
        if isinstance(error, _EXPECTED):
            log.warning("worker failed", error=self._error)
        else:
            stack = "".join(traceback.format_tb(error.__traceback__))
            log.error("worker crashed", error=self._error, stack=stack)
