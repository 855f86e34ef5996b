"""Questions to Kafka from outside the group. Each raises `Unavailable` after a few seconds."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from stream.config.root import Config
from stream.consume.clients import connect, reader_settings
from stream.consume.routes import Routes
from stream.errors import Unavailable

Partition = tuple[str, int]
"""A topic and a partition's number."""

_TIMEOUT = 3.0
_MIRROR_NOTE = re.compile(r"streamprofile/1 (\S+) (\d+)")


class Mirror(NamedTuple):
    """An offset as the group committed it to Kafka."""

    offset: int
    dataset: str | None = None
    """None where another program committed it."""
    generation: int = 0

    @property
    def note(self) -> str:
        return f"streamprofile/1 {self.dataset} {self.generation}"

    @classmethod
    def parse(cls, offset: int, note: str | None) -> "Mirror":
        ours = _MIRROR_NOTE.fullmatch(note or "")
        return cls(offset, ours[1], int(ours[2])) if ours else cls(offset)


class Cluster:
    def __init__(self, config: Config) -> None:
        settings = reader_settings(config)
        self.group: str = settings["group.id"]
        self.routes = Routes(config.datasets)
        self._datasets = list(config.datasets)
        self._causes: list[str] = []
        errors_raised_not_logged = {"error_cb": _recorder(self._causes), "log_level": 0}
        self._admin = connect(AdminClient, errors_raised_not_logged | settings)
        # The admin client can list a group's offsets too, but in librdkafka 2.16 it crashes the
        # process if the group's coordinator has just moved.
        self._onlooker = connect(Consumer, {"log_level": 0} | settings)

    def partitions(self) -> dict[str, list[Partition]]:
        """The partitions that exist now, by dataset."""
        with self._asking():
            topics = self._admin.list_topics(timeout=_TIMEOUT).topics
        found: dict[str, list[Partition]] = {name: [] for name in self._datasets}
        for topic in sorted(topics):
            if dataset := self.routes.dataset_of(topic):
                found[dataset] += [(topic, number) for number in sorted(topics[topic].partitions)]
        return found

    def topics(self) -> dict[str, list[str]]:
        return {name: topics_of(found) for name, found in self.partitions().items()}

    def missing_topics(self) -> list[str]:
        """Those that the config names, but that do not exist or that this user may not see."""
        return self.routes.missing_from(chain(*self.topics().values()))

    def topic_ids(self, topics: Collection[str]) -> dict[str, str]:
        """Leaves out the topics that do not exist."""
        if not topics:
            return {}
        with self._asking():
            wanted = TopicCollection(list(topics))
            answers = self._admin.describe_topics(wanted, request_timeout=_TIMEOUT)
            return {
                topic: str(answer.result().topic_id)
                for topic, answer in answers.items()
                if not _is_unknown_topic(answer.exception())
            }

    def earliest(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.earliest())  # type: ignore[no-untyped-call]

    def ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """How far each can be read: to its end, or to its first open transaction."""
        return self._offsets(partitions, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def offsets_at(self, partitions: Collection[Partition], seconds: float) -> dict[Partition, int]:
        """The first message of each with that timestamp or a later one, or else its end."""
        ends = self.ends(partitions)
        found = self._offsets(partitions, OffsetSpec.for_timestamp(max(0, round(seconds * 1000))))
        return {key: offset if offset >= 0 else ends[key] for key, offset in found.items()}

    def mirrors(self, partitions: Collection[Partition]) -> dict[Partition, Mirror]:
        if not partitions:
            return {}
        with self._asking():
            self._onlooker.poll(0)
            committed = self._onlooker.committed([TopicPartition(*p) for p in partitions], _TIMEOUT)
            for entry in committed:
                if entry.error:
                    raise KafkaException(entry.error)
        return {
            (entry.topic, entry.partition): Mirror.parse(entry.offset, entry.metadata)
            for entry in committed
            if entry.offset >= 0
        }

    def _offsets(self, partitions: Collection[Partition], spec: OffsetSpec) -> dict[Partition, int]:
        if not partitions:
            return {}
        with self._asking():
            answers = self._admin.list_offsets(
                {TopicPartition(*partition): spec for partition in partitions},
                isolation_level=IsolationLevel.READ_COMMITTED,
                request_timeout=_TIMEOUT,
            )
            return {(key.topic, key.partition): got.result().offset for key, got in answers.items()}

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """A request only times out; why it did, such as a wrong password, comes by callback."""
        self._admin.poll(0)
        try:
            yield
        except KafkaException as error:
            self._admin.poll(0)
            reasons = [error.args[0].str(), *self._causes]
            raise Unavailable(f"Kafka: {'; '.join(reasons)}") from None
        self._causes.clear()


def topics_of(partitions: Collection[Partition]) -> list[str]:
    return sorted({topic for topic, _ in partitions})


def _recorder(causes: list[str]) -> Callable[[KafkaError], None]:
    def keep_latest(error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:  # which names no cause
            causes[:] = [error.str()]

    return keep_latest


def _is_unknown_topic(error: BaseException | None) -> bool:
    return (
        isinstance(error, KafkaException)
        and error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART
    )
