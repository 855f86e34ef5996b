"""A few of each topic's latest messages, read outside the group."""

from collections.abc import Iterator
from contextlib import closing

from stream.config.root import Config
from stream.consume.clients import reader_settings
from stream.consume.cluster import Cluster
from stream.consume.reader import Reader
from stream.decode.batch import Messages

_SAMPLE_SIZE = 100


def latest_messages(config: Config, dataset: str) -> Iterator[Messages]:
    """For each of its topics that has any, some from near the end of its longest partition."""
    cluster = Cluster(config)
    # Asked of the same client: one with no metadata yet can time out on offsets.
    partitions = cluster.partitions()[dataset]
    starts, ends = cluster.earliest(partitions), cluster.ends(partitions)
    filled = [partition for partition in partitions if starts[partition] < ends[partition]]
    waiting = {p[0]: p for p in sorted(filled, key=lambda p: ends[p] - starts[p])}
    with closing(Reader(reader_settings(config))) as reader:
        reader.start({p: max(starts[p], ends[p] - _SAMPLE_SIZE) for p in waiting.values()})
        answers = reader.answers()
        while waiting:
            fetched = next(answers)
            fetched.raise_error()
            reader.stop([waiting.pop(fetched.topic)])
            if fetched.messages:
                yield fetched.to_columns()
