"""The datasets in the store."""

from collections.abc import Collection
from dataclasses import dataclass

from stream.errors import Refused
from stream.store.connection import Store
from stream.store.keys import DATASETS, DatasetKeys, Namespace


@dataclass(frozen=True)
class StoredDataset:
    keys: DatasetKeys
    last_write: float
    unmerged: int
    """Pieces of increments, about a megabyte each at most, that wait for the merger."""


def known_datasets(store: Store) -> list[DatasetKeys]:
    """Every dataset for which anything was ever staged, even if it was never published."""
    return sorted(DatasetKeys.from_tag(tag.decode()) for tag in store.call("SMEMBERS", DATASETS))


def list_datasets(store: Store) -> list[StoredDataset]:
    """The datasets of both namespaces that hold data, by name."""
    known = known_datasets(store)
    last_writes = store.pipeline(("GET", keys.last_write) for keys in known)
    backlogs = store.pipeline(("LLEN", keys.queue()) for keys in known)
    return [
        StoredDataset(keys, float(last_write), backlog)
        for keys, last_write, backlog in zip(known, last_writes, backlogs, strict=True)
        if last_write is not None
    ]


def find_dataset(
    store: Store, name: str, namespace: Namespace | None = None, declared: Collection[str] = ()
) -> DatasetKeys:
    """With no namespace: the consumed dataset of that name if there is one, else the uploaded.

    A dataset that the config declares is found even before it holds data.
    """
    everywhere = [*(dataset.keys for dataset in list_datasets(store)), *map(DatasetKeys, declared)]
    candidates = [keys for keys in everywhere if namespace in (None, keys.namespace)]
    for keys in candidates:
        if keys.name == name:
            return keys
    names = ", ".join(sorted({keys.name for keys in candidates})) or "none"
    kind = f"{namespace} dataset" if namespace else "dataset"
    raise Refused(f"the store has no {kind} named {name!r}. It has: {names}")
