"""Steady traffic through a consumer, a sink and `serve`, with no faults. Exits 1 unless the
consumer keeps up, its memory is level and under 512 MB, and no script holds the store for 50 ms."""

import json
import os
import random
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from bench.streams import flat
from stream.clock import DAY, HOUR
from stream.store.connection import Store
from stream.store.increments import unmerged
from stream.store.keys import DatasetKeys
from stream.store.queries import Query, read_profiles
from tests.support.broker import new_broker
from tests.support.command import Cli
from tests.support.kafka import Kafka
from tests.support.progress import partitions_of, stored_offsets
from tests.support.valkey import Valkey
from tests.support.waiting import free_port, wait_until

MB = 10**6
MEMORY_LIMIT = 512 * MB
LEVEL_GROWTH = 1.1
SCRIPT_LIMIT_MS = 50
LAG_LIMIT_SECONDS = 10

_NAME = "orders"
_KEYS = DatasetKeys(_NAME)
_SEGMENTS = 1000
_NEW_SEGMENTS_AN_HOUR = 20
_SECONDS_AN_HOUR = 30
_TICKS_A_SECOND = 50
_SAMPLE_SECONDS = 10
_HEADINGS = "  seconds   records    RSS MB       lag  unmerged  store MB"


class Sample(NamedTuple):
    seconds: int
    records: int
    rss: int
    """The consumer's highest since the sample before."""
    lag: int
    unmerged: int
    store: int

    def __str__(self):
        shown = self._replace(rss=self.rss // MB, store=self.store // MB)
        return " ".join(f"{figure:9}" for figure in shown)


class Orders:
    """Records of 20 fields. Only the id and the shop are made afresh, which keeps this cheap."""

    def __init__(self, producer):
        self.sent = 0
        self._producer = producer
        self._random = random.Random(1)
        self._first_hour = int(time.time() - 30 * DAY) // HOUR * HOUR
        self._rests = [
            json.dumps({key: record[key] for key in record if key not in ("id", "shop")}).encode()
            for record in islice(flat(), 100_000)
        ]

    def send(self, count, hours):
        first_shop = int(hours * _NEW_SEGMENTS_AN_HOUR)
        shops = self._random.choices(range(first_shop, first_shop + _SEGMENTS), k=count)
        milliseconds = int((self._first_hour + hours * HOUR) * 1000)
        for shop, rest in zip(shops, self._random.choices(self._rests, k=count), strict=True):
            start = b'{"id":"%016x","shop":"shop-%d",' % (self._random.getrandbits(64), shop)
            self._producer.produce(_NAME, start + rest[1:], timestamp=milliseconds)
        self._producer.poll(0)
        self.sent += count


class Soak:
    def __init__(self, stack, folder):
        self._valkey = stack.enter_context(Valkey(folder, "slowlog-max-len 100000"))
        # The store times scripts by the wall clock, so it must not wait for a core behind the rest.
        os.nice(19)
        self._kafka = Kafka(stack.enter_context(new_broker(folder / "kafka")).address)
        self._kafka.topic(6, _NAME, {"retention.bytes": 512 * MB, "segment.bytes": 64 * MB})
        self._store = stack.enter_context(closing(Store(self._valkey.url)))
        cli = Cli(folder)
        config = cli.config(self._settings())
        for command in ("serve", "sink", "consume"):
            stack.callback(cli.start(command, "-c", config).kill)
        self._consumer = cli.started[-1]
        self._producer = self._kafka.producer(**{"compression.type": "lz4", "linger.ms": 50})
        self._orders = Orders(self._producer)
        wait_until(lambda: partitions_of(self._store, self._consumer), timeout=180)

    def samples(self, seconds, rate):
        consumer, started = psutil.Process(self._consumer.process.pid), time.monotonic()
        for until in range(_SAMPLE_SECONDS, seconds + 1, _SAMPLE_SECONDS):
            peak = 0
            while (now := time.monotonic() - started) < until:
                due = int(now * rate) - self._orders.sent
                self._orders.send(min(due, rate), hours=now / _SECONDS_AN_HOUR)
                peak = max(peak, consumer.memory_info().rss)
                time.sleep(1 / _TICKS_A_SECOND)
            lag = sum(at["lag"] or 0 for at in partitions_of(self._store, self._consumer))
            backlog, used = len(unmerged(self._store, _KEYS)), self._store.memory().used
            yield Sample(until, self._orders.sent, peak, lag, backlog, used)

    def uncounted(self):
        """Records that were sent and are not in the store, once the consumer has caught up."""
        self._producer.flush()
        sent = self._orders.sent
        wait_until(lambda: sum(stored_offsets(self._store, _NAME).values()) == sent, timeout=600)
        return sent - read_profiles(self._store, _KEYS, Query()).report.totals.records

    def slowest_script(self):
        """Its milliseconds and its start. The store logs what takes over 10 ms."""
        logged = self._valkey.client.slowlog_get(-1)
        scripts = [at for at in logged if at["command"].upper().startswith(b"EVAL")]
        return max(
            ((at["duration"] / 1000, at["command"][:120]) for at in scripts), default=(0, "")
        )

    def _settings(self):
        port = free_port()
        sink = {"type": "whylabs", "endpoint": f"http://127.0.0.1:{port}", "api_key": "any"}
        return {
            "kafka": {"bootstrap.servers": self._kafka.address},
            "store": self._valkey.url,
            "datasets": {_NAME: {"topics": [_NAME], "segments": ["shop"]}},
            "sinks": {"own": sink | {"interval": _SECONDS_AN_HOUR, "grace": 0}},
            "serve": {"port": port},
            "retention": {"hours": 3 * _SECONDS_AN_HOUR, "segments": 6 * _SECONDS_AN_HOUR},
        }


def judge(samples, rate, uncounted, script_ms):
    """Whether each term is met, by what was measured. The first third is the warm-up."""
    third = len(samples) // 3
    middle, last = (
        max(at.rss for at in part) for part in (samples[third:-third], samples[-third:])
    )
    peak = max(at.rss for at in samples)
    behind = max(at.seconds * rate - at.records + at.lag for at in samples[third:]) / rate
    return {
        f"at most {behind:.1f} s behind {rate:,} records a second": behind < LAG_LIMIT_SECONDS,
        f"{uncounted} records uncounted": uncounted == 0,
        f"the consumer peaked at {peak // MB} MB": peak < MEMORY_LIMIT,
        f"{middle // MB} MB in the middle third, {last // MB} MB in the last": (
            last <= middle * LEVEL_GROWTH
        ),
        f"the slowest script took {script_ms:.0f} ms": script_ms <= SCRIPT_LIMIT_MS,
    }


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--seconds", default=1200, type=click.IntRange(3 * _SAMPLE_SECONDS))
@click.option("--rate", default=20_000, help="Records a second.")
def main(seconds, rate):
    with tempfile.TemporaryDirectory(prefix="soak-") as folder, ExitStack() as stack:
        soak, samples = Soak(stack, Path(folder)), []
        print(_HEADINGS)
        for sample in soak.samples(seconds, rate):
            print(sample, flush=True)
            samples.append(sample)
        uncounted = soak.uncounted()
        script_ms, script = soak.slowest_script()
    terms = judge(samples, rate, uncounted, script_ms)
    for measured, met in terms.items():
        print("ok    " if met else "FAILED", measured)
    print("That script began:", script)
    raise SystemExit(not all(terms.values()))


if __name__ == "__main__":
    main()
