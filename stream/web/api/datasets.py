"""Which datasets there are."""

from stream.config.root import Config
from stream.profile.keys import Granularity, iso_time
from stream.store.catalog import list_datasets
from stream.store.connection import Store
from stream.store.keys import DatasetKeys, Namespace
from stream.store.queries import Query, list_keys
from stream.store.references import References
from stream.web.api.model import Model, Time, time_or_none


class DatasetSummary(Model):
    name: str
    source: Namespace
    """Consumed and uploaded datasets of one name are kept apart."""
    last_write: Time | None
    """When data last reached the store. Null for a configured dataset that has none yet."""
    first_day: Time | None
    last_day: Time | None
    """The start of the latest UTC day with data."""
    references: list[str]
    """The aliases of its reference profiles."""


class DatasetList(Model):
    now: Time
    """The server's clock."""
    needs_key: bool
    """Whether this server has API keys."""
    datasets: list[DatasetSummary]


def dataset_list(store: Store, config: Config, now: float) -> DatasetList:
    last_writes: dict[DatasetKeys, float | None] = dict.fromkeys(map(DatasetKeys, config.datasets))
    last_writes |= {dataset.keys: dataset.last_write for dataset in list_datasets(store)}
    datasets = [_summary(store, keys, last_writes[keys]) for keys in sorted(last_writes)]
    return DatasetList(now=iso_time(now), needs_key=bool(config.serve.api_keys), datasets=datasets)


def _summary(store: Store, keys: DatasetKeys, last_write: float | None) -> DatasetSummary:
    days = [key.start for key in list_keys(store, keys, Query(granularity=Granularity.DAY))]
    return DatasetSummary(
        name=keys.name,
        source=keys.namespace,
        last_write=time_or_none(last_write),
        first_day=time_or_none(min(days, default=None)),
        last_day=time_or_none(max(days, default=None)),
        references=[reference.alias for reference in References(store, keys.name).listing()],
    )
