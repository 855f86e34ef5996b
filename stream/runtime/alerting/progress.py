"""How far consumers have come, so that lag is never taken for a lack of messages."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stream.consume.status import ConsumerStatus
from stream.store.checkpoints import Progress

Ends = Mapping[tuple[str, int], int]


def end_offsets(
    dataset: str, consumers: Sequence[ConsumerStatus], progress: Progress
) -> Ends | None:
    """By topic and partition. None unless running consumers know them all."""
    ends: dict[tuple[str, int], int] = {}
    for consumer in consumers:
        for part in (part for part in consumer.partitions if part.dataset == dataset):
            if consumer.kafka_error or part.end is None:
                return None
            key = part.topic, part.partition
            ends[key] = max(part.end, ends.get(key, 0))  # a killed consumer's report lingers
    topics = {topic for topic, _ in ends} & progress.topics.keys()
    owned = all((topic, p) in ends for topic in topics for p in progress.topics[topic].offsets)
    return ends if ends and owned else None


class Mark(NamedTuple):
    """Where the topics ended at one moment, and the newest hour that the store had then."""

    at: float
    ends: Ends
    newest_hour: int

    def is_passed(self, progress: Progress) -> bool:
        """Whether the store has everything that the topics had then."""
        stored = {
            (name, partition): offset
            for name, topic in progress.topics.items()
            for partition, offset in topic.offsets.items()
        }
        return all(stored.get(key, 0) >= end for key, end in self.ends.items())
