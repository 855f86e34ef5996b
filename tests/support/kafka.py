"""Real Apache Kafka for tests. `python -m tests.support.kafka` runs it on 127.0.0.1:9092."""

import contextlib
import json
import os
import signal
import tempfile
import uuid

import pytest
from confluent_kafka import KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec

from tests.support.broker import new_broker
from tests.support.waiting import wait_until

_RUNNING_BROKER = os.environ.get("STREAMPROFILE_TEST_KAFKA")
_QUICK_CLASSIC_GROUP = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 200}


def unique(prefix):
    """A name for a topic or group that no other test has."""
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


class Kafka:
    """What tests do to a cluster."""

    def __init__(self, address):
        self.address = address
        self._client = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self._client)
        self._producer = self.producer()

    def settings(self, **more):
        """A config's `kafka` section: a new group that rebalances quickly."""
        return {
            "bootstrap.servers": self.address,
            "group.id": unique("group"),
            **({} if more.get("group.protocol") == "consumer" else _QUICK_CLASSIC_GROUP),
            **more,
        }

    def producer(self, **more):
        return Producer({**self._client, "enable.idempotence": True, **more})

    def topic(self, partitions=1, name=None, config=None):
        """Creates a topic and returns its name."""
        name = name or unique("topic")
        self.admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result()
        wait_until(lambda: self._serves(name, partitions))
        return name

    def add_partitions(self, topic, total):
        self.admin.create_partitions([NewPartitions(topic, total)])[topic].result()
        wait_until(lambda: self._serves(topic, total))

    def delete_topic(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: topic not in self.admin.list_topics(timeout=30).topics)

    def produce(self, topic, values, partition=None, producer=None, **message):
        """Sends bytes and None as they are, and the rest as JSON; by default to each partition
        in turn. `message` may hold a `key`, `headers` or a `timestamp` in milliseconds."""
        producer = self._producer if producer is None else producer
        count = len(producer.list_topics(topic, timeout=30).topics[topic].partitions)
        failures = []
        for index, value in enumerate(values):
            if not isinstance(value, bytes | None):
                value = json.dumps(value).encode()
            if len(producer) >= 50_000:
                producer.flush()
            producer.produce(
                topic,
                value,
                partition=index % count if partition is None else partition,
                on_delivery=lambda error, _: error and failures.append(error),
                **message,
            )
        assert producer.flush(120) == 0
        assert not failures

    def _serves(self, topic, partitions):
        wanted = {TopicPartition(topic, index): OffsetSpec.latest() for index in range(partitions)}
        try:
            self.admin.list_topics(timeout=30)  # or the client goes by the partitions that it knew
            return all(future.result() for future in self.admin.list_offsets(wanted).values())
        except KafkaException:
            return False


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Starts a broker, unless STREAMPROFILE_TEST_KAFKA holds the address of a running one."""
    if _RUNNING_BROKER:
        yield Kafka(_RUNNING_BROKER)
        return
    with new_broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield Kafka(broker.address)


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory() as folder, new_broker(folder, port=9092) as broker:
            print(
                f"Kafka is on {broker.address}. Ctrl-C stops it and deletes its data.", flush=True
            )
            with contextlib.suppress(KeyboardInterrupt):
                signal.pause()
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        raise SystemExit(missing.msg) from None


if __name__ == "__main__":
    main()
