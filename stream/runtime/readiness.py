"""The rules of `/healthz` and `/readyz`."""

from collections.abc import Iterator, Sequence

from stream.consume.status import ConsumerStatus
from stream.runtime.roles import CONSUMER
from stream.store.connection import Memory
from stream.web.status import SINK_PREFIX, WorkerStatus

PROBE = "store"


def stalled(workers: Sequence[WorkerStatus], limit: float) -> tuple[str, ...]:
    return tuple(
        f"{worker.name} has been in one step for {worker.heartbeat_age:.0f} s"
        for worker in workers
        if worker.heartbeat_age > limit
    )


def obstacles(
    workers: Sequence[WorkerStatus], memory: Memory | None, consumer: ConsumerStatus | None
) -> tuple[str, ...]:
    """What keeps the roles from their jobs. Chores that fail, such as merging, do not count."""
    errors = {worker.name: worker.error for worker in workers if worker.error}
    if memory is None:
        return (errors.get(PROBE, "the store has not answered"),)  # all else follows from it
    reasons = [errors[CONSUMER]] if CONSUMER in errors else []
    reasons += [f"{name}: {why}" for name, why in errors.items() if name.startswith(SINK_PREFIX)]
    if consumer:
        reasons += _consumer_obstacles(consumer)
    return tuple(dict.fromkeys(reasons))


def _consumer_obstacles(consumer: ConsumerStatus) -> Iterator[str]:
    if consumer.kafka_error:
        yield consumer.kafka_error
    if not consumer.joined:
        yield "the consumer has not joined its Kafka group"
    if consumer.paused:
        yield consumer.paused
    yield from consumer.halted.values()
