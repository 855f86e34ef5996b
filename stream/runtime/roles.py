"""Which workers each role runs."""

from collections.abc import Collection
from enum import StrEnum

from stream.config.root import Config
from stream.consume.consumer import Consumer
from stream.quality.inspectors import inspectors_for
from stream.runtime.alerting.webhook import Notifier
from stream.runtime.alerting.worker import MonitorWorker
from stream.runtime.forwarders import forwarders
from stream.runtime.loop import Worker
from stream.store.connection import Store
from stream.store.merger import Merger
from stream.store.snapshotter import Snapshotter
from stream.web.status import SINK_PREFIX
from stream.web.upload.puller import pullers

CONSUMER = "consumer"
MERGER = "merger"


class Role(StrEnum):
    CONSUME = "consume"
    SINK = "sink"
    SERVE = "serve"


def workers_for(roles: Collection[Role], config: Config, store: Store) -> dict[str, Worker]:
    """By name, in the order in which data flows through them, which is how they are drained."""
    workers: dict[str, Worker] = {MERGER: Merger(store, config.retention)}
    if Role.CONSUME in roles:
        inspectors = {name: inspectors_for(each, name) for name, each in config.datasets.items()}
        workers[CONSUMER] = Consumer(config, store, inspectors=inspectors)
    if Role.SINK in roles:
        workers |= {SINK_PREFIX + name: sink for name, sink in forwarders(config, store).items()}
    if Role.SERVE in roles:
        workers |= pullers(config.serve, store)
    workers["snapshots"] = Snapshotter(config, store)
    workers["monitors"] = MonitorWorker(config, store)
    if config.alerts.webhook:
        workers["webhook"] = Notifier(config.alerts.webhook, config.datasets, store)
    return workers
