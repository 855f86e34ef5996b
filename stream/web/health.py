"""The routes that every role serves to probes, people and Prometheus."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any, TypeVar

from fastapi import APIRouter, Response, params
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST

from stream.errors import Refused, Unavailable
from stream.store.alerts import firing_alerts
from stream.store.connection import Store
from stream.web.metrics import exposition
from stream.web.overview import backlogs
from stream.web.status import InstanceStatus

_Found = TypeVar("_Found")


def health_routes(
    status: Callable[[], InstanceStatus], store: Store, guards: Sequence[params.Depends] = ()
) -> APIRouter:
    """`status` must not block. `guards` apply to all but `/healthz`, which names no host."""
    router = APIRouter(tags=["operations"])

    def if_known(instance: InstanceStatus, read: Callable[[Store], _Found]) -> _Found | None:
        if instance.store_memory is not None:
            with suppress(Unavailable, Refused):
                return read(store)
        return None

    # The probes are coroutines, so that they answer while every thread waits for the store.
    @router.get("/healthz")
    async def healthz() -> JSONResponse:
        """Whether every loop is turning. A dependency that is down does not fail it."""
        return _verdict(status().stalled)

    @router.get("/readyz", dependencies=guards)
    async def readyz() -> JSONResponse:
        """Whether the process can do its job now, and if not, why."""
        return _verdict(status().not_ready)

    @router.get("/status", dependencies=guards)
    def full_status() -> dict[str, Any]:
        """This process's workers and partitions, and what waits in the store."""
        instance = status()
        return asdict(instance) | {"backlogs": if_known(instance, backlogs) or []}

    @router.get("/metrics", dependencies=guards, response_class=Response)
    def metrics() -> Response:
        """The same, for Prometheus."""
        instance = status()
        waiting, alerts = if_known(instance, backlogs), if_known(instance, firing_alerts)
        text = exposition(instance, waiting or [], alerts or {})
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    return router


def _verdict(reasons: Sequence[str]) -> JSONResponse:
    return JSONResponse({"ok": not reasons, "reasons": reasons}, 503 if reasons else 200)
