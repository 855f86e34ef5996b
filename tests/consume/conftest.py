from contextlib import ExitStack, closing

import pytest

from stream.config.root import Config
from stream.consume.cluster import Cluster
from stream.consume.consumer import Consumer
from stream.consume.offsets import Selection, survey
from stream.consume.reset import Reset
from stream.errors import Unavailable
from stream.store.keys import DatasetKeys
from stream.store.queries import Query, read_profiles
from tests.support.waiting import wait_until

NOON = 1_798_804_800


class Rig:
    """A dataset named orders, whose messages are numbered so that a miscount shows."""

    def __init__(self, kafka, valkey, store, consumers):
        self.kafka = kafka
        self.store = store
        self.now = NOON
        self.sent = 0
        self.settings = {
            "kafka": kafka.settings(**{"topic.metadata.refresh.interval.ms": 200}),
            "store": valkey.url,
            "datasets": {},
        }
        self._consumers = consumers

    @property
    def config(self):
        return Config.model_validate(self.settings)

    def new_topic(self, partitions=1, **options):
        self.topic = self.kafka.topic(partitions, **options)
        self.settings["datasets"]["orders"] = {"topics": [self.topic]}
        return self.topic

    def send(self, count, topic=None, **options):
        numbers = range(self.sent, self.sent + count)
        records = [{"n": n, "shop": "ab"[n % 2]} for n in numbers]
        self.kafka.produce(topic or self.topic, records, timestamp=NOON * 1000, **options)
        self.sent += count

    def consumer(self, **options):
        """Its clock stands still, so it checkpoints only when the test gives it cause."""
        consumer = Consumer(self.config, self.store, clock=lambda: self.now, **options)
        return self._consumers.enter_context(closing(consumer))

    def drain(self):
        """Runs a consumer from start to end, and returns its last status."""
        with closing(self.consumer()) as consumer:
            consumer.drain()
            return consumer.status()

    def run(self, *consumers, until, tick=False):
        """Steps consumers in turn. With `tick`, each step is due a checkpoint."""

        def turn():
            self.now += 30 * tick
            for consumer in consumers:
                consumer.step()
            return until()

        wait_until(turn, ignoring=(Unavailable,))

    def read(self, consumer):
        """Has the consumer read all that was sent, and hold it."""
        ends = {(at.topic, at.partition): at.end for at in self.standings()}

        def caught_up():
            partitions = consumer.status().partitions
            read = {(p.topic, p.partition): p.end for p in partitions if p.lag == 0}
            return read == ends

        self.run(consumer, until=caught_up)

    def checkpoint(self, consumer):
        self.now += 30
        consumer.step()

    def mirrored(self):
        """Waits until Kafka has the stored offsets."""
        wait_until(lambda: all(at.mirrored == at.stored for at in self.standings()))

    def standings(self):
        return wait_until(lambda: survey(Cluster(self.config), self.store), ignoring=(Unavailable,))

    def reset(self, target, dataset="orders", **selection):
        reset = Reset(Cluster(self.config), self.store, dataset, target, Selection(**selection))
        return reset.apply()

    def report(self, dataset="orders", **query):
        return read_profiles(self.store, DatasetKeys(dataset), Query(**query)).to_json()

    def records(self, dataset="orders"):
        return sum(profile["records"] for profile in self.report(dataset)["profiles"])

    def assert_counted(self, numbers=None, dataset="orders"):
        """The store holds exactly these messages; by default, each that was sent, once."""
        numbers = list(range(self.sent) if numbers is None else numbers)
        (profile,) = self.report(dataset)["profiles"]
        column = profile["columns"]["n"]
        assert profile["records"] == len(numbers)
        assert (column["min"], column["max"]) == (min(numbers), max(numbers))
        assert column["mean"] * len(numbers) == pytest.approx(sum(numbers), abs=0.01)


@pytest.fixture
def rig(kafka, valkey, store):
    with ExitStack() as consumers:
        yield Rig(kafka, valkey, store, consumers)
