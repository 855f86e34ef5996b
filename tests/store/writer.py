"""Real profiles, and a consumer's way of putting them in the store."""

import json
from functools import cache

import numpy as np

from stream.clock import DAY, HOUR
from stream.config.dataset import Dataset
from stream.config.store import Retention
from stream.decode.batch import Messages
from stream.decode.formats import decoder_for
from stream.profile.keys import UNSEGMENTED, Granularity, ProfileKey, segment_from_text
from stream.profile.profiler import Profiler
from stream.profile.stored import from_bytes
from stream.store.checkpoints import Checkpoints, Move
from stream.store.keys import DatasetKeys
from stream.store.merger import Merger
from stream.store.queries import Query, read_profiles

MONDAY = 1_704_067_200  # 2024-01-01
ORDERS = DatasetKeys("orders")


def profile_messages(values):
    offsets = np.arange(len(values))
    times = np.full_like(offsets, MONDAY * 1000)
    messages = Messages("orders", values, np.zeros_like(offsets), offsets, times)
    profiler = Profiler(Dataset())
    profiler.add(decoder_for(Dataset()).decode(messages))
    return profiler.drain()[ProfileKey(MONDAY)]


@cache
def profile_of(records):
    return profile_messages([json.dumps({"price": n}).encode() for n in range(records)])


def segment(region):
    return (("region", region),) if region else UNSEGMENTED


def profiles(counts):
    """From {(hours after MONDAY, region or None): records}."""
    return {
        ProfileKey(MONDAY + hour * HOUR, segment(region)): profile_of(records)
        for (hour, region), records in counts.items()
    }


class Crash(Exception):
    pass


def crash_at(point):
    def reached(name):
        if name == point:
            raise Crash

    return reached


class Writer:
    """Writes to and reads from the dataset `orders`, with a clock that the test moves."""

    def __init__(self, store, sinks=()):
        self.store = store
        self.now = MONDAY + 30 * DAY
        self.checkpoints = Checkpoints(store, "orders", sinks, self.clock)

    def clock(self):
        return self.now

    def commit(self, profiles):
        progress = self.checkpoints.load()
        stored = progress.topics["orders"].offsets[0] if progress.topics else None
        move = Move("orders", "id", 0, stored, (stored or 0) + 1)
        self.checkpoints.commit(progress.generation, [move], profiles)

    def write(self, counts):
        self.commit(profiles(counts))

    def merger(self, **options):
        return Merger(self.store, Retention(), self.clock, **options)

    def merge(self):
        self.merger().drain()

    def ask(self, **query):
        return read_profiles(self.store, ORDERS, Query(**query))

    def total(self, **query):
        return sum(entry.profile.records for entry in self.ask(**query).report.entries)

    def counts(self, granularity=Granularity.HOUR, **query):
        """What is stored, in the shape that `write` takes."""
        entries = self.ask(granularity=granularity, by_segment=True, **query).report.entries
        return {_name(e.start, e.segment): e.profile.records for e in entries}

    def pending(self, sink):
        """What waits for a sink, in the shape that `write` takes."""
        return {
            _name(hour, segment_from_text(text)): from_bytes(blob).records
            for hour in map(int, self.store.call("ZRANGE", ORDERS.pending_hours(sink), 0, -1))
            for text, blob in self.store.call("HGETALL", ORDERS.pending(sink, hour)).items()
        }


def _name(start, segment):
    return (start - MONDAY) // HOUR, dict(segment).get("region")
