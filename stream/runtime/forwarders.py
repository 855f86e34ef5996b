"""From the `sinks` section of the config to one forwarder for each."""

import time
from collections.abc import Iterable

from sinks.destination import Destination, Reached, carry_on
from sinks.errors import Rejected
from sinks.files.destination import FilesDestination
from sinks.files.place import Place
from sinks.forwarder import Forwarder, Schedule
from sinks.whylabs.account import Account, default_dataset_id
from sinks.whylabs.client import Client
from sinks.whylabs.destination import WhyLabsDestination
from stream.clock import DAY, HOUR, Clock
from stream.config.root import Config
from stream.config.sinks import FilesSink, Sink, WhyLabsSink
from stream.errors import Refused
from stream.store.connection import Store
from stream.store.outbox import Outbox

_WINDOWS = {"hour": HOUR, "day": DAY}
_PATIENCE = 2  # Seconds of retries within a step. The forwarder does the longer waiting.


def forwarders(
    config: Config, store: Store, clock: Clock = time.time, reached: Reached = carry_on
) -> dict[str, Forwarder]:
    """Contacts nothing."""
    if config.sinks and not config.datasets:
        raise Refused("sinks: there is nothing to deliver, since the config has no datasets")
    built = {}
    for name, sink in config.sinks.items():
        try:
            destination = _destination(sink, config.datasets, clock, reached)
        except Rejected as error:
            raise Refused(f"sinks.{name}: {error}") from None
        window = _WINDOWS[sink.window]
        outboxes = [Outbox(store, dataset, name, window, clock) for dataset in config.datasets]
        schedule = Schedule(window, sink.interval, sink.grace)
        built[name] = Forwarder(outboxes, destination, schedule, clock, reached=reached)
    return built


def _destination(
    sink: Sink, datasets: Iterable[str], clock: Clock, reached: Reached
) -> Destination:
    if isinstance(sink, FilesSink):
        return FilesDestination(Place(sink.url), reached)
    api_key = sink.api_key.get_secret_value() if sink.api_key else None
    account = Account.from_environment(sink.endpoint, api_key)
    dataset_ids = _dataset_ids(sink, datasets)
    return WhyLabsDestination(Client(account, sink.timeout, _PATIENCE), dataset_ids, clock, reached)


def _dataset_ids(sink: WhyLabsSink, datasets: Iterable[str]) -> dict[str, str]:
    ids = {name: sink.dataset_ids.get(name) or default_dataset_id() or name for name in datasets}
    if unknown := sorted(sink.dataset_ids.keys() - ids.keys()):
        raise Rejected(f"dataset_ids names {unknown[0]!r}, which is not among the datasets")
    owners: dict[str, str] = {}
    for name, dataset_id in ids.items():
        if owners.setdefault(dataset_id, name) != name:
            raise Rejected(
                f"{owners[dataset_id]!r} and {name!r} would be added together as {dataset_id!r}; "
                "give each its own id under dataset_ids"
            )
    return ids
