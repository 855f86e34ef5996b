"""Sends records to a Kafka topic at a steady rate."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from confluent_kafka import KafkaError, KafkaException, Producer

from stream.config.root import Config
from stream.consume.clients import connect, kafka_settings
from stream.errors import Refused, Unavailable
from stream.testdata.output import Chunks

_PATIENCE = 30
_SETTINGS = {
    "enable.idempotence": True,
    "delivery.report.only.error": True,
    "message.timeout.ms": _PATIENCE * 1000,
}
_SHORTEST_WAIT = 0.005
_LONGEST_CATCH_UP = 1.0


def produce(chunks: Chunks, config: Config, topic: str, rate: float | None) -> None:
    """Returns once Kafka has every record."""
    failures: list[KafkaError] = []
    reporting = {"on_delivery": lambda error, _: failures.append(error)}
    producer = connect(Producer, _SETTINGS | kafka_settings(config) | reporting)
    records: Iterable[bytes] = chain.from_iterable(chunks)
    try:
        _require_topic(producer, topic)
        for record in paced(records, rate) if rate else records:
            _send(producer, topic, record)
            if failures:
                raise KafkaException(failures[0])
        producer.flush()
        if failures:
            raise KafkaException(failures[0])
    except KafkaException as error:
        raise Unavailable(f"cannot produce to {topic}: {error.args[0].str()}") from None


def paced(
    records: Iterable[bytes],
    rate: float,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[bytes]:
    """After a stall, makes up for a second at most, so that no flood follows it."""
    due = None
    for record in records:
        now = clock()
        due = now if due is None else max(due + 1 / rate, now - _LONGEST_CATCH_UP)
        if due - now > _SHORTEST_WAIT:
            sleep(due - now)
        yield record


def _require_topic(producer: Producer, topic: str) -> None:
    """Asks for all topics, since asking for one may create it."""
    if topic not in producer.list_topics(timeout=_PATIENCE).topics:
        raise Refused(f"there is no topic {topic!r}: create it first")


def _send(producer: Producer, topic: str, record: bytes) -> None:
    while True:
        try:
            producer.produce(topic, record)
        except BufferError:
            producer.poll(0.1)
        else:
            producer.poll(0)
            return
