"""Every Prometheus metric. Each scrape builds them afresh, so a series goes with its subject."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from stream.config.monitors import Monitor
from stream.consume.status import ConsumerStatus
from stream.quality.alerts import Alert
from stream.web.overview import DatasetQueues
from stream.web.status import InstanceStatus

PREFIX = "streamprofile_"

GAUGES = {
    "ready": "1 if /readyz passes.",
    "worker_heartbeat_age_seconds": "Time since a worker's last step ended.",
    "worker_failing": "1 if a worker's last step failed.",
    "store_up": "1 if the store answers.",
    "store_memory_used_bytes": "Memory in use on the store's fullest server.",
    "store_memory_limit_bytes": "That server's maxmemory, if it has one.",
    "lag": "Offsets of a partition that are not yet read.",
    "stored_offset": "A partition's offset at its last checkpoint.",
    "end_offset": "How far a partition can be read.",
    "checkpoint_age_seconds": "Time since the last checkpoint, or since the start. Idle, it grows.",
    "consumer_paused": "1 while some reading waits for a dependency.",
    "dataset_halted": "1 while a dataset waits for `streamprofile offsets`.",
    "alerts_firing": "Alerts that are firing, by the monitor that raised them.",
    "unmerged_pieces": "Pieces of checkpoints and uploads that wait for the merger.",
    "deliveries": "Hours not yet sealed (pending), and deliveries waiting or in_doubt.",
    "oldest_undelivered_window_timestamp_seconds": "The start of the oldest unsent window.",
    "delivery_wait_seconds": "How long the longest-waiting delivery has been sealed.",
}

COUNTERS = {
    "worker_busy_seconds_total": "Time in steps that found work.",
    "worker_errors_total": "Steps that failed.",
    "messages_total": "Checkpointed messages by outcome: profiled, or skipped/<reason>.",
    "checkpoints_total": "Checkpoints by outcome: accepted, refused or failed.",
    "rebalances_total": "Changes of assignment by kind: assigned, revoked or lost.",
    "lost_offsets_total": "Offsets that Kafka deleted before they were read.",
    "delivered_total": "Deliveries that a sink has taken.",
    "transactions_total": "Transactions that a sink has committed.",
    "delivery_retries_total": "Attempts at delivery that failed.",
}

_Sample = tuple[str, dict[str, str], float | None]
"""A name, labels and a value. It is left out where the value is None."""


def exposition(
    instance: InstanceStatus,
    backlogs: Sequence[DatasetQueues],
    alerts: Mapping[str, Sequence[Alert]],
) -> bytes:
    now = time.time()
    samples = list(_of_instance(instance))
    if instance.consumer:
        samples += _of_consumer(instance.consumer, instance.started_at, now)
    for backlog in backlogs:
        samples += _of_backlog(backlog, now)
    for dataset, firing in alerts.items():
        samples += _of_alerts(dataset, firing)
    registry = CollectorRegistry()
    registry.register(_Samples(samples))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


@dataclass(eq=False)
class _Samples(Collector):
    samples: Sequence[_Sample]

    def collect(self) -> Iterable[Metric]:
        families = _families(GAUGES, "gauge") | _families(COUNTERS, "counter")
        for name, labels, value in self.samples:
            if value is not None:
                families[name].add_sample(PREFIX + name, labels, value)
        return [family for family in families.values() if family.samples]


def _families(declared: dict[str, str], kind: Literal["gauge", "counter"]) -> dict[str, Metric]:
    return {
        name: Metric(PREFIX + name.removesuffix("_total"), meaning, kind)
        for name, meaning in declared.items()
    }


def _of_instance(instance: InstanceStatus) -> Iterator[_Sample]:
    yield "ready", {}, not instance.not_ready
    yield "store_up", {}, instance.store_memory is not None
    if instance.store_memory:
        yield "store_memory_used_bytes", {}, instance.store_memory.used
        yield "store_memory_limit_bytes", {}, instance.store_memory.limit
    for worker in instance.workers:
        labels = {"worker": worker.name}
        yield "worker_heartbeat_age_seconds", labels, worker.heartbeat_age
        yield "worker_failing", labels, worker.error is not None
        yield "worker_busy_seconds_total", labels, worker.busy_seconds
        yield "worker_errors_total", labels, worker.errors


def _of_consumer(consumer: ConsumerStatus, started_at: float, now: float) -> Iterator[_Sample]:
    yield "checkpoint_age_seconds", {}, now - (consumer.last_checkpoint or started_at)
    yield "consumer_paused", {}, consumer.paused is not None
    for part in consumer.partitions:
        labels = {"dataset": part.dataset, "topic": part.topic, "partition": str(part.partition)}
        yield "lag", labels, part.lag
        yield "stored_offset", labels, part.offset
        yield "end_offset", labels, part.end
    for dataset, outcomes in consumer.messages.items():
        yield "dataset_halted", {"dataset": dataset}, dataset in consumer.halted
        yield "lost_offsets_total", {"dataset": dataset}, consumer.lost_offsets.get(dataset, 0)
        for outcome, count in {"profiled": 0, **outcomes}.items():
            yield "messages_total", {"dataset": dataset, "outcome": outcome}, count
    for outcome, count in consumer.checkpoints.items():
        yield "checkpoints_total", {"outcome": outcome}, count
    for kind, count in consumer.rebalances.items():
        yield "rebalances_total", {"kind": kind}, count


def _of_backlog(backlog: DatasetQueues, now: float) -> Iterator[_Sample]:
    """Every process reports the same figures, so take their max and not their sum."""
    yield "unmerged_pieces", {"dataset": backlog.name, "kind": backlog.namespace}, backlog.unmerged
    for sink, figures in backlog.sinks.items():
        labels = {"dataset": backlog.name, "sink": sink}
        yield "deliveries", labels | {"state": "pending"}, figures.pending
        yield "deliveries", labels | {"state": "waiting"}, figures.waiting
        yield "deliveries", labels | {"state": "in_doubt"}, figures.in_doubt
        yield "oldest_undelivered_window_timestamp_seconds", labels, figures.oldest_undelivered
        yield "delivery_wait_seconds", labels, now - (figures.waiting_since or now)
        yield "delivered_total", labels, figures.delivered
        yield "transactions_total", labels, figures.transactions
        yield "delivery_retries_total", labels, figures.retries


def _of_alerts(dataset: str, firing: Sequence[Alert]) -> Iterator[_Sample]:
    for monitor in Monitor:
        count = sum(alert.subject.monitor is monitor for alert in firing)
        yield "alerts_firing", {"dataset": dataset, "monitor": monitor.value}, count
