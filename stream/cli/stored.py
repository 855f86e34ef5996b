"""Opens the stored dataset that a command was asked about."""

from collections.abc import Iterator
from contextlib import contextmanager

from stream.config.root import Config
from stream.errors import Refused
from stream.store.catalog import find_dataset
from stream.store.connection import Store
from stream.store.keys import DatasetKeys, Namespace
from stream.store.opening import open_store


@contextmanager
def open_dataset(
    config: Config, name: str, uploaded: bool = False
) -> Iterator[tuple[Store, DatasetKeys]]:
    namespace = Namespace.UPLOADED if uploaded else None
    with open_store(config, create=False) as store:
        try:
            keys = find_dataset(store, name, namespace, config.datasets)
        except Refused:
            if uploaded or not _is_being_read(store, name):
                raise
            raise Refused(
                f"{name} is being read, but nothing is stored yet: records show at the next "
                "checkpoint, within 30 s by default"
            ) from None
        yield store, keys


def _is_being_read(store: Store, name: str) -> bool:
    from stream.web.overview import live_instances

    consumers = filter(None, (instance.consumer for instance in live_instances(store)))
    return any(at.dataset == name for consumer in consumers for at in consumer.partitions)
