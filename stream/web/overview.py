"""The whole system at a glance, from the store alone: for `status` and the operations page."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from stream.clock import DAY, Clock
from stream.config.store import Retention
from stream.decode.guess import diagnose
from stream.profile.keys import Granularity
from stream.store import instances
from stream.store.catalog import list_datasets
from stream.store.checkpoints import Checkpoints
from stream.store.connection import PAUSE_SHARE, Memory, Store
from stream.store.forecast import bytes_in_a_year
from stream.store.keys import DatasetKeys, Namespace
from stream.store.outbox import Figures, Outbox
from stream.store.queries import Query, read_profiles
from stream.web.status import SINK_PREFIX, InstanceStatus

NOT_PERSISTENT = (
    "the store does not persist: a restart would lose counts and halt the consumers. "
    "Set appendonly yes"
)
_HOURS_THAT_MAY_WAIT = 48  # enough for a sink that is run once a day


@dataclass(frozen=True)
class DatasetQueues:
    """What waits in the store for one dataset. It takes a few small reads."""

    name: str
    namespace: Namespace
    last_write: float
    unmerged: int
    sinks: dict[str, Figures]


@dataclass(frozen=True)
class Day:
    start: int | None
    """None before anything is merged."""
    records: int
    skipped: dict[str, int]
    diagnosis: str | None
    """Says so, with their likely format, if most messages could not be decoded."""


@dataclass(frozen=True)
class DatasetOverview(DatasetQueues):
    latest_day: Day
    lag: int | None
    """Offsets not yet read. None if no running consumer knows."""
    halt: str | None
    offsets_lost: int
    forecast_bytes: int


@dataclass(frozen=True)
class StoreOverview:
    address: str
    memory: Memory
    persists: bool
    forecast_bytes: int
    """What profiles will take a year from now, at today's traffic."""


@dataclass(frozen=True)
class Overview:
    store: StoreOverview
    instances: list[InstanceStatus]
    datasets: list[DatasetOverview]
    problems: list[str]
    """Sentences about what needs a person."""


def overview(store: Store, retention: Retention, clock: Clock = time.time) -> Overview:
    running = live_instances(store)
    datasets = [_dataset(store, backlog, running, retention) for backlog in backlogs(store)]
    forecast = sum(dataset.forecast_bytes for dataset in datasets)
    about = StoreOverview(store.address, store.memory(), store.persists(), forecast)
    problems = [
        *_store_problems(about),
        *(problem for dataset in datasets for problem in _dataset_problems(dataset)),
        *_recent_losses(store, datasets, since=clock() - DAY),
        *_neglected_sinks(datasets, running),
        *(problem for instance in running for problem in _instance_problems(instance)),
    ]
    return Overview(about, running, datasets, list(dict.fromkeys(problems)))


def live_instances(store: Store) -> list[InstanceStatus]:
    running = []
    for report in instances.live_reports(store):
        with suppress(msgspec.ValidationError):  # of another release, during an upgrade
            running.append(msgspec.json.decode(report, type=InstanceStatus))
    return sorted(running, key=lambda instance: (instance.roles, instance.host, instance.pid))


def backlogs(store: Store) -> list[DatasetQueues]:
    found = []
    for dataset in list_datasets(store):
        keys = dataset.keys
        names = sorted(sink.decode() for sink in store.call("SMEMBERS", keys.sinks))
        sinks = {sink: Outbox(store, keys.name, sink).figures() for sink in names}
        found.append(
            DatasetQueues(keys.name, keys.namespace, dataset.last_write, dataset.unmerged, sinks)
        )
    return found


def _dataset(
    store: Store, backlog: DatasetQueues, running: Sequence[InstanceStatus], retention: Retention
) -> DatasetOverview:
    keys = DatasetKeys(backlog.name, backlog.namespace)
    consumed = keys.namespace is Namespace.CONSUMED
    progress = Checkpoints(store, keys.name).load() if consumed else None
    return DatasetOverview(
        **vars(backlog),
        latest_day=_latest_day(store, keys),
        lag=_lag(keys.name, running) if consumed else None,
        halt=progress.halt if progress else None,
        offsets_lost=progress.offsets_lost if progress else 0,
        forecast_bytes=bytes_in_a_year(store, keys, retention),
    )


def _latest_day(store: Store, keys: DatasetKeys) -> Day:
    latest = store.call("ZRANGE", keys.starts(Granularity.DAY), -1, -1)
    start = int(latest[0]) if latest else None
    report = read_profiles(store, keys, Query(start=start)).report
    records, skipped = report.totals.records, report.skipped
    return Day(start, records, skipped, diagnose(records, skipped, report.totals.tallies))


def _lag(dataset: str, running: Sequence[InstanceStatus]) -> int | None:
    # By partition, since a killed consumer's last report may still claim what has moved on.
    lags: dict[tuple[str, int], int] = {}
    for instance in running:
        for partition in instance.consumer.partitions if instance.consumer else ():
            if partition.dataset == dataset and partition.lag is not None:
                key = partition.topic, partition.partition
                lags[key] = min(partition.lag, lags.get(key, partition.lag))
    return sum(lags.values()) if lags else None


def _store_problems(store: StoreOverview) -> Iterator[str]:
    if not store.persists:
        yield NOT_PERSISTENT
    if store.memory.nearly_full:
        yield f"the store is {store.memory.share:.0%} full, so consumers wait: give it more memory"
    elif store.memory.limit and store.forecast_bytes > PAUSE_SHARE * store.memory.limit:
        yield "the store will fill within a year: give it more memory, or shorten `retention`"


def _dataset_problems(dataset: DatasetOverview) -> Iterator[str]:
    if dataset.halt:
        yield dataset.halt
    if dataset.latest_day.diagnosis:
        yield f"{dataset.name}, on its latest day: {dataset.latest_day.diagnosis}"
    for sink, figures in dataset.sinks.items():
        if figures.in_doubt:
            yield (
                f"{dataset.name}: {figures.in_doubt} deliveries to {sink} are in doubt: "
                "see `streamprofile deliveries`"
            )


def _recent_losses(
    store: Store, datasets: Sequence[DatasetOverview], since: float
) -> Iterator[str]:
    for dataset in datasets:
        gaps = Checkpoints(store, dataset.name).gaps() if dataset.offsets_lost else []
        if lost := sum(gap.end - gap.start for gap in gaps if gap.noticed_at > since):
            yield (
                f"{dataset.name}: {lost:,} offsets left Kafka before they were read, in the last "
                "day: see `streamprofile offsets`"
            )


def _neglected_sinks(
    datasets: Sequence[DatasetQueues], running: Sequence[InstanceStatus]
) -> Iterator[str]:
    """Nothing undelivered expires, so a sink that has left the config slowly fills the store."""
    workers = {worker.name for instance in running for worker in instance.workers}
    for dataset in datasets:
        for sink, figures in dataset.sinks.items():
            if figures.pending > _HOURS_THAT_MAY_WAIT and SINK_PREFIX + sink not in workers:
                yield (
                    f"{dataset.name}: {figures.pending:,} hours wait for the sink {sink}, which "
                    "no process runs. Start it, or delete them with "
                    f"`streamprofile deliveries --drop-sink {sink}`"
                )


def _instance_problems(instance: InstanceStatus) -> Iterator[str]:
    yield from instance.not_ready
    for worker in instance.workers:
        if worker.error and not any(worker.error in reason for reason in instance.not_ready):
            yield f"{worker.name}: {worker.error}"
    for topic in instance.consumer.missing_topics if instance.consumer else ():
        yield f"Kafka has no topic {topic}, or this user may not see it"
