"""The whole config file."""

from typing import Self

from pydantic import ByteSize, Field, model_validator

from stream.config.dataset import Dataset
from stream.config.health import Health
from stream.config.kafka import CheckpointInterval, KafkaSettings, MemoryBudget
from stream.config.monitors import Alerting
from stream.config.rules import SnapshotInterval
from stream.config.section import Name, Section
from stream.config.serve import Serve
from stream.config.sinks import Sink
from stream.config.store import Embedded, Retention, StoreUrl


class Config(Section):
    datasets: dict[Name, Dataset] = Field(default_factory=dict)
    """What to profile, by name."""
    serve: Serve = Field(default_factory=Serve)
    """The upload API, the query API and the dashboard."""
    kafka: KafkaSettings = Field(default_factory=dict)
    """Any librdkafka setting, such as `bootstrap.servers`, `group.id` or `sasl.password`."""
    checkpoint_interval: CheckpointInterval = 30
    """The longest that a consumer holds what it has read before the store shows it."""
    memory_budget: MemoryBudget = ByteSize(32 << 20)
    """A consumer checkpoints once it holds this much, and peaks at about three times it."""
    health: Health = Field(default_factory=Health)
    """Probes and metrics of the running roles."""
    sinks: dict[Name, Sink] = Field(default_factory=dict)
    """Where to deliver profiles, by name. Each sink has its own progress."""
    store: StoreUrl | None = None
    """The URL of Redis or Valkey. Left out: an embedded, persistent Valkey."""
    embedded: Embedded = Field(default_factory=Embedded)
    """The store that is used when `store` is left out."""
    retention: Retention = Field(default_factory=Retention)
    """How long detail is kept. Give every role the same values."""
    snapshot_interval: SnapshotInterval = 3600
    """How often ended days get their quality snapshot, and days with late records a revision."""
    alerts: Alerting = Field(default_factory=Alerting)
    """Where alerts go, besides `status`, the dashboard and `/metrics`."""

    @model_validator(mode="after")
    def _each_topic_feeds_one_dataset(self) -> Self:
        owners: dict[str, str] = {}
        for name, dataset in self.datasets.items():
            for topic in dataset.topics:
                if owners.setdefault(topic, name) != name:
                    raise ValueError(
                        f"topic {topic!r} is in datasets {owners[topic]!r} and {name!r}; "
                        "expected each topic to feed one dataset"
                    )
        return self
