"""Records go into a real store, and forwarders take them out, on a clock that tests move."""

from collections import Counter
from contextlib import closing, suppress
from functools import cache

from sinks.destination import carry_on
from sinks.errors import SinkError
from sinks.files.destination import FilesDestination
from sinks.files.place import Place
from sinks.forwarder import Forwarder, Schedule
from sinks.whylabs.account import Account
from sinks.whylabs.client import Client
from sinks.whylabs.destination import WhyLabsDestination
from stream.clock import HOUR
from stream.config.root import Config
from stream.profile.keys import ProfileKey
from stream.profile.whylogs import from_whylogs
from stream.store.checkpoints import Checkpoints
from stream.store.merger import Merger
from stream.store.outbox import Outbox
from tests.support.profiles import profile_of

TEN = 1_798_797_600  # 2027-01-01T10:00Z
SINK = "platform"


class Crash(Exception):
    pass


def crash_at(point):
    def crash():
        raise Crash(point)

    return once_at(point, crash)


def once_at(point, action):
    actions = [action]

    def reached(name):
        if name == point and actions:
            actions.pop()()

    return reached


@cache
def records(count):
    return profile_of([{"price": price} for price in range(count)])


def count_records(files):
    """Adds up (dataset, start, whylogs file), as a receiver does."""
    totals = Counter()
    for dataset, start, data in files:
        file = from_whylogs(data)
        assert file.timestamp == start
        totals[dataset, start, file.segment] += file.profile.records
    return totals


class Depot:
    def __init__(self, store, resources):
        self.store = store
        self.now = TEN + HOUR + 300
        self.written = Counter()
        self.outbox = Outbox(store, "orders", SINK, clock=self.clock)
        self.merger_reached = carry_on
        self._resources = resources

    def clock(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def write(self, *hours, regions=("eu", "us"), count=3, dataset="orders", sinks=(SINK,)):
        keys = [ProfileKey(hour, (("region", name),)) for hour in hours for name in regions]
        self.publish(dict.fromkeys(keys, records(count)), dataset, sinks)
        self.written.update({(dataset, *key): count for key in keys})

    def publish(self, profiles, dataset="orders", sinks=(SINK,)):
        Checkpoints(self.store, dataset, sinks, self.clock).commit(0, [], profiles)
        Merger(self.store, Config().retention, self.clock, self.merger_reached).drain()

    def to_api(self, api, reached=carry_on, datasets=("orders",), window=HOUR):
        client = Client(Account(api.url, api.api_key), patience=0)
        ids = {name: name for name in datasets}
        destination = WhyLabsDestination(client, ids, self.clock, reached)
        return self._forwarder(destination, reached, datasets, window)

    def to_files(self, url, reached=carry_on):
        return self._forwarder(FilesDestination(Place(url), reached), reached, ["orders"], HOUR)

    def _forwarder(self, destination, reached, datasets, window):
        outboxes = [Outbox(self.store, name, SINK, window, self.clock) for name in datasets]
        schedule = Schedule(window, interval=HOUR, grace=120)
        forwarder = Forwarder(outboxes, destination, schedule, self.clock, self.sleep, reached)
        return self._resources.enter_context(closing(forwarder))

    def run(self, forwarder, seconds=0):
        """Steps until idle, now and then every ten seconds, whatever the receiver answers."""
        for pause in [0] + [10] * (seconds // 10):
            self.sleep(pause)
            with suppress(SinkError):
                while forwarder.step():
                    pass
