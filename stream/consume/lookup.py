"""Fetches single messages back from Kafka, such as the examples of a skipped kind."""

from collections.abc import Iterable
from contextlib import closing

from stream.config.root import Config
from stream.consume.clients import reader_settings
from stream.consume.cluster import Cluster
from stream.consume.reader import Fetched, Reader
from stream.decode.batch import Messages
from stream.profile.profile import Position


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
            fetched = next(reader.answers())
            if not fetched.out_of_range:
                fetched.raise_error()
            first = fetched.messages[:1]
            reader.stop([(topic, partition)])
            if first and first[0].offset() == offset:
                messages[Position(topic, partition, offset)] = Fetched(topic, first).to_columns()
    return messages
