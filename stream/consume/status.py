"""What a consumer tells health checks and metrics. Counts are since the process started."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class PartitionStatus:
    dataset: str
    topic: str
    partition: int
    offset: int | None
    """The stored offset; None until it has loaded."""
    end: int | None
    lag: int | None
    """Offsets not yet read."""


@dataclass(frozen=True)
class ConsumerStatus:
    joined: bool
    """Whether the group has given it its share of partitions, which may be none."""
    partitions: tuple[PartitionStatus, ...]
    messages: Mapping[str, Mapping[str, int]]
    """Checkpointed messages by dataset and outcome: `profiled`, or `skipped/<reason>`."""
    checkpoints: Mapping[str, int]
    """By outcome: `accepted`, `refused` or `failed`."""
    rebalances: Mapping[str, int]
    """By kind: `assigned`, `revoked` or `lost`."""
    last_checkpoint: float | None
    """Epoch seconds."""
    paused: str | None
    """Why some or all reading waits. It resumes by itself."""
    kafka_error: str | None
    missing_topics: tuple[str, ...]
    """Named in the config, but not in Kafka yet, or hidden from this user."""
    halted: Mapping[str, str]
    """Why, by dataset. Each waits for a person."""
    lost_offsets: Mapping[str, int]
    """By dataset, offsets that Kafka deleted before they were read."""
