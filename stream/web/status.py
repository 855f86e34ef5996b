"""What a running process says of itself. Nothing here holds a record's contents."""

from dataclasses import dataclass

from stream.consume.status import ConsumerStatus
from stream.store.connection import Memory

SINK_PREFIX = "sink:"
"""A sink's worker is named by this and the sink's own name."""


@dataclass(frozen=True)
class WorkerStatus:
    name: str
    heartbeat_age: float
    """Seconds since its last step ended, well or badly."""
    busy_seconds: float
    errors: int
    error: str | None
    """Why its last step failed, if it did."""


@dataclass(frozen=True)
class InstanceStatus:
    roles: tuple[str, ...]
    host: str
    pid: int
    health_url: str
    serve_url: str | None
    started_at: float
    stalled: tuple[str, ...]
    """Why it should be restarted. Empty while every loop turns."""
    not_ready: tuple[str, ...]
    """Why it cannot do its job now. Empty when it can."""
    workers: tuple[WorkerStatus, ...]
    store_memory: Memory | None
    """None while the store does not answer."""
    consumer: ConsumerStatus | None
