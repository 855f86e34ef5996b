"""A dataset's alerts. They change by compare-and-swap, so each fires and resolves once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec

from stream.errors import Refused
from stream.quality.alerts import Alert, Notice, Watch
from stream.store.catalog import known_datasets
from stream.store.connection import Store
from stream.store.keys import DatasetKeys, Namespace
from stream.store.revisions import Outdated
from stream.store.scripts import Script

_SAVE = Script("alerts_save", when_full=True)
_SENT = Script("alerts_sent", when_full=True)


@dataclass(frozen=True)
class Alerts:
    firing: list[Alert]
    recent: list[Alert]
    """Resolved, the latest first."""

    def to_json(self) -> dict[str, Any]:
        return {name: [alert.to_json() for alert in found] for name, found in vars(self).items()}


def read_alerts(store: Store, dataset: str) -> Alerts:
    names = "version", "firing", "recent"
    values = store.call("HMGET", _watch_key(dataset), *names)
    watch = _decode(dataset, dict(zip(names, values, strict=True)))
    return Alerts(watch.firing, watch.recent)


def firing_alerts(store: Store) -> dict[str, list[Alert]]:
    """Of every consumed dataset, by its name."""
    names = [keys.name for keys in known_datasets(store) if keys.namespace is Namespace.CONSUMED]
    return {name: read_alerts(store, name).firing for name in names}


@contextmanager
def watching(store: Store, dataset: str, now: float) -> Iterator[Watch]:
    """Saves what the block changes, and queues the news of it, in one step.

    Raises `Outdated`, having saved nothing, if another process got there first.
    """
    key = _watch_key(dataset)
    stored = {name.decode(): value for name, value in store.call("HGETALL", key).items()}
    watch = _decode(dataset, stored)
    yield watch
    notices = [msgspec.json.encode(notice).decode() for notice in watch.announce(now)]
    fields = {name: msgspec.json.encode(v) for name, v in msgspec.structs.asdict(watch).items()}
    changed = {name: value.decode() for name, value in fields.items() if value != stored.get(name)}
    change = {"revision": int(stored.get("revision", 0)), "fields": changed, "notices": notices}
    keys = [key, _notices_key(dataset)]
    if changed and not store.run(_SAVE, keys, [msgspec.json.encode(change)]):
        raise Outdated


@contextmanager
def sending(store: Store, dataset: str, most: int) -> Iterator[Sequence[Notice]]:
    """The oldest unsent notices. They leave the queue unless the block raises."""
    key = _notices_key(dataset)
    stored = store.call("LRANGE", key, 0, most - 1)
    yield [msgspec.json.decode(notice, type=Notice) for notice in stored]
    store.run(_SENT, [key], stored)


def has_notices(store: Store, dataset: str) -> bool:
    return bool(store.call("EXISTS", _notices_key(dataset)))


def _watch_key(dataset: str) -> str:
    return DatasetKeys(dataset).key("alerts")


def _notices_key(dataset: str) -> str:
    return DatasetKeys(dataset).key("notices")


def _decode(dataset: str, fields: Mapping[str, bytes | None]) -> Watch:
    whole = {name: msgspec.Raw(value) for name, value in fields.items() if value is not None}
    try:
        return msgspec.json.decode(msgspec.json.encode(whole), type=Watch)
    except msgspec.ValidationError:
        raise Refused(
            f"the alerts of {dataset} were stored by a later release: upgrade streamprofile"
        ) from None
