"""Some roles, running in this process: their workers, their health and their HTTP servers."""

import os
import socket
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NoReturn

import structlog
from fastapi import Depends, FastAPI

from stream.config.root import Config
from stream.consume.consumer import Consumer
from stream.errors import Fatal, Unavailable
from stream.runtime import readiness
from stream.runtime.http import listen, listen_for_api, serving, url_of
from stream.runtime.loop import Loop
from stream.runtime.roles import CONSUMER, MERGER, Role, workers_for
from stream.runtime.watch import Reporter, StoreProbe
from stream.store.connection import Store
from stream.web.access import require_key
from stream.web.app import create_app
from stream.web.health import health_routes
from stream.web.overview import NOT_PERSISTENT
from stream.web.status import InstanceStatus

_CLOSING_SECONDS = 6
_WATCH_SECONDS = 0.5

log = structlog.get_logger()


class Service:
    """Runs on background threads inside `with service.running():`, and handles no signals.

    It starts, and waits, while Kafka, the store or a sink is down. Bad settings raise `Refused`.
    """

    def __init__(self, roles: Collection[Role], config: Config, store: Store) -> None:
        _vet(store)
        self._roles = tuple(roles)
        self._config = config
        self._store = store
        self._started_at = time.time()
        self._stopping = threading.Event()
        self._workers = workers_for(roles, config, store)
        self._probe = StoreProbe(store)
        watchers = {readiness.PROBE: self._probe, "reporter": Reporter(store, self.status)}
        self._loops = {
            name: Loop(name, worker) for name, worker in {**self._workers, **watchers}.items()
        }
        self.health_url = ""
        self.serve_url: str | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, the workers close first: a sink may be uploading to this very process."""
        with ExitStack() as stack:
            self._serve_health(stack)
            if Role.SERVE in self._roles:
                self._serve_api(stack)
            for loop in self._loops.values():
                loop.start()
            stack.callback(self._stop_workers)
            log.info("started", roles=",".join(self._roles), health_url=self.health_url)
            yield

    def drain(self) -> None:
        """Has each worker in turn do all that is there now. One that fails holds up no other."""
        failures: dict[str, str] = {}
        for name in self._workers:
            for turn in dict.fromkeys([name, MERGER]):
                if failure := self._drain_one(self._loops[turn]):
                    failures[turn] = failure
        if failures:
            raise Unavailable("\n".join(f"{name}: {why}" for name, why in failures.items()))

    def wait(self) -> NoReturn:
        """Blocks for as long as every worker can go on."""
        while not (errors := self._fatal_errors()):
            time.sleep(_WATCH_SECONDS)
        raise Fatal("\n".join(errors))

    def status(self) -> InstanceStatus:
        """Waits for nothing, and may be called from any thread."""
        workers = tuple(loop.status() for loop in self._loops.values())
        consumer = self._workers.get(CONSUMER)
        consumer_status = consumer.status() if isinstance(consumer, Consumer) else None
        memory = self._probe.memory
        stalled = readiness.stalled(workers, self._config.health.stalled_after)
        stalled += self._fatal_errors()
        obstacles = readiness.obstacles(workers, memory, consumer_status)
        return InstanceStatus(
            roles=self._roles,
            host=socket.gethostname(),
            pid=os.getpid(),
            health_url=self.health_url,
            serve_url=self.serve_url,
            started_at=self._started_at,
            stalled=stalled,
            not_ready=tuple(dict.fromkeys(stalled + obstacles)),
            workers=workers,
            store_memory=memory,
            consumer=consumer_status,
        )

    def _fatal_errors(self) -> tuple[str, ...]:
        return tuple(loop.fatal_error for loop in self._loops.values() if loop.fatal_error)

    def _drain_one(self, loop: Loop) -> str | None:
        if isinstance(loop.worker, Consumer):
            return loop.run_between_steps(partial(loop.worker.drain, self._stopping.is_set))
        return loop.run_between_steps(loop.worker.drain)

    def _serve_health(self, stack: ExitStack) -> None:
        health = self._config.health
        listener = stack.enter_context(listen(health.host, health.port, "health.port"))
        app = FastAPI(openapi_url=None)
        app.include_router(health_routes(self.status, self._store))
        self.health_url = url_of(listener)
        stack.enter_context(serving(app, listener))

    def _serve_api(self, stack: ExitStack) -> None:
        listener = stack.enter_context(listen_for_api(self._config.serve))
        app = create_app(self._config, self._store)
        app.include_router(health_routes(self.status, self._store, [Depends(require_key)]))
        self.serve_url = url_of(listener)
        stack.enter_context(serving(app, listener))
        log.info("serving", url=self.serve_url)

    def _stop_workers(self) -> None:
        self._stopping.set()
        for loop in self._loops.values():
            loop.stop()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for loop in self._loops.values():
            if not loop.join(max(deadline - time.monotonic(), 0)):
                log.warning("worker left behind: its work will be done again", worker=loop.name)


def _vet(store: Store) -> None:
    """Refuses an unfit store at once. One that is down is vetted when it answers."""
    with suppress(Unavailable):
        if not store.persists():
            log.warning(NOT_PERSISTENT, store=store.address)
