"""Seeded records at a steady rate, and a ledger of every one."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from confluent_kafka import Consumer, TopicPartition

from stream.clock import DAY, HOUR

PARTITIONS = 6
RATE = 6000
_RATE_PAST_QUOTA = 1000
_REGIONS = 3
_BATCH = 500
_RECORDS_PER_HOUR = 50_000
_LATE_SHARE = 0.0001
_LATEST_HOURS = 6
_GARBAGE = b"not JSON"
_RECORD = b'{"id":%d,"ts":%d,"region":"%d","weight":%d,"note":%s}'
_ID = re.compile(rb'{"id":(\d+)')


class Ledger(NamedTuple):
    records: pd.DataFrame
    garbage: int
    ends: dict[int, int]


class Traffic:
    """Flows inside `with`. Event time runs fast and lies in the past, so every window has ended."""

    def __init__(self, producer, topic, seed, quota):
        self.records = 0
        self.ends = [0] * PARTITIONS
        """The number of messages handed to the producer, for each partition."""
        self._producer = producer
        self._topic = topic
        self._random = np.random.default_rng(seed)
        self._quota = quota
        self._first_hour = int(time.time() // DAY - 30) * DAY - HOUR  # so that days end too
        self._batches = []
        self._failures = []
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self):
        self._flowing = self._thread.submit(self._flow)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.shutdown()
        self._flowing.result()

    def ledger(self, address):
        """What Kafka holds. Across a broker's crash, even an idempotent producer may write a
        batch twice. Those are two sets of messages, and both must be counted."""
        assert self._producer.flush(180) == 0, "Kafka did not take all of the traffic"
        assert not self._failures, self._failures[:3]
        partitions = [_read(address, self._topic, number) for number in range(PARTITIONS)]
        values = list(chain(*partitions))
        ids = [int(_ID.match(value)[1]) for value in values if value != _GARBAGE]
        assert len(set(ids)) == self.records, "Kafka lost records that it had acknowledged"
        ends = dict(enumerate(map(len, partitions)))
        return Ledger(pd.concat(self._batches).iloc[ids], len(values) - len(ids), ends)

    def _flow(self):
        """It slows down past its quota, or a slow machine would get ever more work."""
        due = time.monotonic()
        while not self._stopping.wait(due - time.monotonic()):
            self._send(self._next_batch())
            due += _BATCH / (RATE if self.records < self._quota else _RATE_PAST_QUOTA)

    def _next_batch(self):
        ids = np.arange(self.records, self.records + _BATCH)
        late = self._random.random(_BATCH) < _LATE_SHARE
        hours = ids // _RECORDS_PER_HOUR - late * self._random.integers(_LATEST_HOURS, size=_BATCH)
        return pd.DataFrame(
            {
                "id": ids,
                "start": self._first_hour + hours * HOUR,
                "region": self._random.integers(_REGIONS, size=_BATCH),
                "weight": self._random.integers(1 << 20, size=_BATCH),
                "null": self._random.random(_BATCH) < 0.2,
            }
        )

    def _send(self, batch):
        for number, start, region, weight, null in batch.to_numpy(np.int64).tolist():
            note = b"null" if null else b"true"
            self._produce(_RECORD % (number, start + number % HOUR, region, weight, note), number)
        self._produce(_GARBAGE, len(self._batches))
        self._producer.poll(0)
        self._batches.append(batch)
        self.records += len(batch)

    def _produce(self, value, turn):
        self.ends[turn % PARTITIONS] += 1
        self._producer.produce(
            self._topic,
            value,
            partition=turn % PARTITIONS,
            timestamp=self._first_hour * 1000,
            on_delivery=self._delivered,
        )

    def _delivered(self, error, _):
        if error:
            self._failures.append(error)


def _read(address, topic, partition):
    settings = {"bootstrap.servers": address, "group.id": "audit", "enable.auto.commit": False}
    with closing(Consumer(settings | {"fetch.wait.max.ms": 10})) as consumer:
        start = TopicPartition(topic, partition, 0)
        _, end = consumer.get_watermark_offsets(start, timeout=60)
        consumer.assign([start])
        values = []
        while len(values) < end:
            messages = consumer.consume(min(end - len(values), 100_000), timeout=60)
            assert messages, "Kafka stopped short of its end"
            values += [message.value() for message in messages if not message.error()]
        return values
