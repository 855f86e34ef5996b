"""A place in the consumer group. It decides who reads what, and reads nothing itself.

Reading is left to a second client, so that no rebalance runs in the middle of a batch, and a
partition is never fetched from any offset but one that the store gave.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

import structlog
from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition

from stream.consume.clients import connect
from stream.consume.cluster import Mirror, Partition
from stream.errors import Fatal

log = structlog.get_logger()


class Membership:
    def __init__(
        self, settings: dict[str, Any], releasing: Callable[[Collection[Partition]], None]
    ) -> None:
        """`releasing` is called within `poll`, while the group waits for those partitions."""
        self.owned: frozenset[Partition] = frozenset()
        self.joined = False
        self.rebalances: Counter[str] = Counter()
        self._releasing = releasing
        self._topics: list[str] = []
        self._error: KafkaError | None = None
        self._incremental = _rebalances_incrementally(settings)
        self._client = connect(Consumer, settings)

    def subscribe(self, topics: list[str]) -> None:
        if topics == self._topics:
            return
        if topics:
            self._client.subscribe(
                topics, on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost
            )
        else:
            self._client.unsubscribe()
        self._topics = topics

    def poll(self) -> None:
        """Serves rebalances, and shows the group that this member is alive."""
        for event in self._client.consume(100, 0):
            if error := event.error():
                log.warning("the consumer group reported an error", error=error.str())
                self._error = error
        if self._error and self._error.code() == KafkaError._FATAL:
            raise Fatal(f"Kafka has shut this consumer out: {self._error.str()}")

    @property
    def error(self) -> str | None:
        """What keeps it out of the group."""
        error = self._error
        return f"Kafka: {error.str()}" if error and not self.joined else None

    def mirror(self, mirrors: Mapping[Partition, Mirror]) -> None:
        """Neither waited for nor retried: the next checkpoint mirrors every offset again."""
        offsets = [
            TopicPartition(*partition, mirror.offset, metadata=mirror.note)
            for partition, mirror in mirrors.items()
        ]
        try:
            self._client.commit(offsets=offsets, asynchronous=True)
        except KafkaException as error:
            log.warning("offsets were not mirrored to Kafka", error=error.args[0].str())

    def close(self) -> None:
        self._client.close()

    def _assigned(self, client: Consumer, partitions: list[TopicPartition]) -> None:
        # Only assigned partitions can be paused; at their end there is nothing to fetch meanwhile.
        at_end = [TopicPartition(*partition, OFFSET_END) for partition in _keys(partitions)]
        (client.incremental_assign if self._incremental else client.assign)(at_end)
        client.pause(at_end)
        self.owned |= _keys(partitions)
        self.joined = True
        self._error = None
        self.rebalances["assigned"] += 1

    def _revoked(self, _client: Consumer, partitions: list[TopicPartition]) -> None:
        self.owned -= _keys(partitions)
        self.rebalances["revoked"] += 1
        self._releasing(_keys(partitions))

    def _lost(self, _client: Consumer, partitions: list[TopicPartition]) -> None:
        self.owned -= _keys(partitions)
        self.joined = False
        self.rebalances["lost"] += 1


def _rebalances_incrementally(settings: Mapping[str, Any]) -> bool:
    protocol = settings.get("group.protocol", "classic").lower()
    strategy = settings.get("partition.assignment.strategy", "").lower()
    return bool(protocol == "consumer" or "cooperative" in strategy)


def _keys(partitions: list[TopicPartition]) -> set[Partition]:
    return {(entry.topic, entry.partition) for entry in partitions}
