"""Fetches single messages back from Kafka, such as the examples of a skipped kind."""

import time
from collections.abc import Iterable
from contextlib import closing

from stream.config.root import Config
from stream.consume.clients import reader_settings
from stream.consume.cluster import Cluster
from stream.consume.reader import Fetched, Reader
from stream.decode.batch import Messages
from stream.errors import Unavailable

_TIMEOUT = 15.0

Position = tuple[str, int, int]
"""Topic, partition and offset."""


def fetch_messages(config: Config, positions: Iterable[Position]) -> dict[Position, Messages]:
    """Each message as a batch of one, ready for a decoder and not redacted.

    Leaves out those that Kafka no longer has. It takes one round trip each.
    """
    existing = {p for found in Cluster(config).partitions().values() for p in found}
    messages = {}
    with closing(Reader(reader_settings(config))) as reader:
        for topic, partition, offset in set(positions):
            if (topic, partition) not in existing:
                continue
            reader.start({(topic, partition): offset})
            first = _first_answer(reader).messages[:1]
            reader.stop([(topic, partition)])
            if first and first[0].offset() == offset:
                messages[topic, partition, offset] = Fetched(topic, first).to_columns()
    return messages


def _first_answer(reader: Reader) -> Fetched:
    deadline = time.monotonic() + _TIMEOUT
    while time.monotonic() < deadline:
        for fetched in reader.read():
            if fetched.error and not fetched.out_of_range:
                raise Unavailable(f"Kafka: {fetched.error.str()}")
            return fetched
    raise Unavailable(f"Kafka sent no message within {_TIMEOUT:.0f} s")
