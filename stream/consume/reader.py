"""Reads partitions from given offsets, in batches. No Python code runs per message."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress, count, groupby
from operator import itemgetter
from typing import Any, cast

import numpy as np
import structlog
from confluent_kafka import Consumer, KafkaError, Message, TopicPartition
from numpy.typing import NDArray

from stream.consume.clients import connect
from stream.consume.cluster import Partition
from stream.decode.batch import Headers, Messages
from stream.errors import Unavailable

_BATCH = 10_000
_LINGER_SECONDS = 0.05
_LONGEST_SILENCE = 30
_headers = cast(Callable[[Message], Headers | None], Message.headers)

log = structlog.get_logger()


@dataclass
class Fetched:
    """What came from one topic."""

    topic: str
    messages: list[Message]
    ends: dict[Partition, int] = field(default_factory=dict)
    """The partitions that were read to their end, which transaction markers may have moved."""
    error: KafkaError | None = None
    """What cut the batch short. The topic must be started again, or messages would be missed."""

    @property
    def out_of_range(self) -> bool:
        return self.error is not None and self.error.code() == KafkaError._AUTO_OFFSET_RESET

    def raise_error(self) -> None:
        if self.error:
            raise Unavailable(f"Kafka, reading {self.topic}: {self.error.str()}")

    def to_columns(self, with_keys: bool = True, with_headers: bool = True) -> Messages:
        return Messages(
            topic=self.topic,
            values=list(map(Message.value, self.messages)),
            partitions=self._column(map(Message.partition, self.messages)),
            offsets=self._column(map(Message.offset, self.messages)),
            timestamps=self._column(map(itemgetter(1), map(Message.timestamp, self.messages))),
            keys=list(map(Message.key, self.messages)) if with_keys else None,
            headers=list(map(_headers, self.messages)) if with_headers else None,
        )

    def _column(self, numbers: Iterable[int | None]) -> NDArray[np.int64]:
        return np.fromiter(numbers, np.int64, len(self.messages))


class Reader:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._client = connect(Consumer, settings)
        self._next_read = 0.0

    def start(self, offsets: Mapping[Partition, int]) -> None:
        self._client.incremental_assign([TopicPartition(*p, at) for p, at in offsets.items()])

    def stop(self, partitions: Collection[Partition]) -> None:
        """Also discards what was fetched of them and not yet read."""
        self._client.incremental_unassign([TopicPartition(*p) for p in partitions])

    def read(self) -> list[Fetched]:
        """Takes only what is queued already, so librdkafka's limit on bytes bounds a batch too."""
        # Under light traffic this lets a batch build up; under heavy traffic it has passed already.
        time.sleep(max(0, self._next_read - time.monotonic()))
        messages = self._client.consume(_BATCH, 0)
        self._next_read = time.monotonic() + (_LINGER_SECONDS if len(messages) < _BATCH else 0)
        by_topic: dict[str | None, list[Message]] = defaultdict(list)
        for topic, run in groupby(messages, Message.topic):
            by_topic[topic].extend(run)
        for event in by_topic.pop(None, []):
            log.warning("Kafka reported an error", error=str(event.error()))
        return [_without_events(str(topic), found) for topic, found in by_topic.items()]

    def answers(self) -> Iterator[Fetched]:
        """Waits for batch after batch. The caller stops once it has all that it expects."""
        heard = time.monotonic()
        while time.monotonic() < heard + _LONGEST_SILENCE:
            for fetched in self.read():
                yield fetched
                heard = time.monotonic()
        raise Unavailable(f"Kafka sent no message within {_LONGEST_SILENCE} s")

    def close(self) -> None:
        self._client.close()


def _without_events(topic: str, messages: list[Message]) -> Fetched:
    errors = list(map(Message.error, messages))
    if not any(errors):
        return Fetched(topic, messages)
    fetched = Fetched(topic, [])
    after = 0
    for index in compress(count(), errors):
        fetched.messages += messages[after:index]
        after = index + 1
        event: Any = messages[index]  # whose accessors are typed as optional
        error = event.error()
        if error.code() != KafkaError._PARTITION_EOF:
            fetched.error = error
            return fetched
        fetched.ends[topic, event.partition()] = event.offset()
    fetched.messages += messages[after:]
    return fetched
