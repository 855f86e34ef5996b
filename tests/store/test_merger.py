import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from stream.clock import DAY
from stream.errors import Refused
from stream.profile.keys import Granularity
from stream.store import backlog
from stream.store.checkpoints import Checkpoints
from stream.store.increments import unmerged
from stream.store.keys import DatasetKeys
from tests.store.writer import MONDAY, ORDERS, Crash, Writer, crash_at, profiles

COUNTS = {(0, "eu"): 1, (0, "us"): 2, (1, "eu"): 3, (25, "eu"): 4, (25, None): 5}
TWICE = {name: 2 * records for name, records in COUNTS.items()}


@pytest.fixture
def tiny_batches(monkeypatch):
    monkeypatch.setattr(backlog, "_BATCH_BYTES", 1)


def assert_merged(writer, counts):
    assert not unmerged(writer.store, ORDERS)
    assert writer.counts() == writer.pending("platform") == counts
    assert writer.total() == writer.total(granularity=Granularity.HOUR) == sum(counts.values())
    assert sum(writer.counts(Granularity.DAY).values()) == sum(counts.values())


def test_increments_reach_their_hour_their_day_and_each_sink(store, valkey):
    writer = Writer(store, sinks=["platform", "archive"])
    for _ in range(2):
        writer.write(COUNTS)
        assert writer.merger().step()
    assert_merged(writer, TWICE)
    assert writer.pending("archive") == TWICE
    assert writer.counts(Granularity.DAY) == {
        (0, "eu"): 8,
        (0, "us"): 4,
        (24, "eu"): 8,
        (24, None): 10,
    }
    assert not writer.merger().step()
    assert not valkey.client.keys(ORDERS.key("piece", "*"))


def test_a_writer_that_knows_of_no_sink_still_feeds_those_that_subscribed(writer, store):
    writer.write(COUNTS)
    Writer(store, sinks=[]).write(COUNTS)
    writer.merge()
    assert_merged(writer, TWICE)


def test_a_long_backlog_is_merged_many_increments_at_a_time(writer):
    for _ in range(100):
        writer.write({(0, "eu"): 2})
    points = []
    writer.merger(reached=points.append).drain()
    assert points.count("merge.written") == 1
    assert_merged(writer, {(0, "eu"): 200})


def test_more_increments_than_one_plan_holds_are_all_merged(writer, monkeypatch):
    monkeypatch.setattr(backlog, "_PLANNED_INCREMENTS", 500)
    counts = {(hour, region): 1 for hour in range(300) for region in ("eu", "us", "asia")}
    writer.write(counts)
    writer.merge()
    assert_merged(writer, counts)


@pytest.mark.parametrize("point", ["merge.computed", "merge.written"])
def test_a_crash_part_way_loses_nothing_and_repeats_nothing(writer, tiny_batches, point):
    writer.write(COUNTS)
    writer.write(COUNTS)
    with pytest.raises(Crash):
        writer.merger(reached=crash_at(point)).step()
    assert writer.counts() == TWICE
    writer.merge()
    assert_merged(writer, TWICE)


def test_a_merger_that_wakes_after_another_did_its_work_adds_nothing(writer, valkey):
    def freeze(point):
        valkey.client.delete(ORDERS.key("merging"))  # its turn runs out
        writer.write(COUNTS)
        writer.merge()

    writer.write(COUNTS)
    writer.merger(reached=freeze).step()
    assert_merged(writer, TWICE)


def test_a_running_merger_leaves_the_work_to_one_that_drains(writer):
    rival_points = []
    rival = writer.merger(reached=rival_points.append)
    writer.write(COUNTS)
    writer.merger(reached=lambda point: rival.step()).drain()
    assert rival_points == []
    assert_merged(writer, COUNTS)


def test_a_merger_that_wakes_does_not_undo_a_fold_of_the_same_hour(writer):
    def fold_the_hour(point):
        writer.now += 8 * DAY
        tidier.step()

    writer.write({(0, "eu"): 1})
    writer.merge()
    writer.write({(0, "eu"): 2})
    tidier = writer.merger()
    writer.merger(reached=fold_the_hour).step()
    writer.merge()
    assert writer.counts() == {(0, "eu"): 2}
    assert writer.total() == 3


def test_profiles_sealed_during_a_merge_do_not_come_back(writer, valkey):
    def seal(point):
        valkey.client.rename(ORDERS.pending("platform", MONDAY), "delivery")
        valkey.client.incr(ORDERS.seals)

    writer.write({(0, "eu"): 1})
    writer.merge()
    writer.write({(0, "eu"): 2})
    writer.merger(reached=seal).step()
    writer.merge()
    assert writer.pending("platform") == {(0, "eu"): 2}


def test_an_increment_that_the_store_lost_during_a_merge_is_not_merged(writer, valkey):
    def lose_everything(point):
        if point == "merge.computed":
            valkey.client.flushall()

    writer.write(COUNTS)
    writer.merger(reached=lose_everything).step()
    assert writer.total() == 0


def test_merging_queries_and_retention_work_in_a_full_store(writer, valkey):
    writer.write(COUNTS)
    valkey.fill()
    assert writer.merger().step()
    assert_merged(writer, COUNTS)
    writer.now += 8 * DAY
    writer.merge()
    assert writer.counts() == {}


def test_an_unreadable_dataset_does_not_hold_up_the_others(writer, store):
    for _ in range(2):
        Checkpoints(store, "broken").commit(0, [], profiles({(0, None): 1}))
    for piece in unmerged(store, DatasetKeys("broken")):
        store.call("HSET", piece, f"{MONDAY} {{}}", b"not a profile")
    writer.write(COUNTS)
    with pytest.raises(Refused, match="cannot merge broken"):
        writer.merger().step()
    assert_merged(writer, COUNTS)


def test_queries_see_whole_checkpoints_while_mergers_race(writer, tiny_batches):
    done = Event()

    def merge():
        while not done.wait(0.001):
            writer.merge()

    choose = random.Random(1)
    expected = Counter()
    with ThreadPoolExecutor() as pool:
        mergers = [pool.submit(merge) for _ in range(2)]
        try:
            for _ in range(25):
                counts = {(choose.randrange(30), choose.choice("abc")): n for n in range(1, 7)}
                writer.write(counts)
                expected.update(counts)
                assert writer.counts() == expected
                assert writer.total() == expected.total()
        finally:
            done.set()
        for merger in mergers:
            merger.result()
    writer.merge()
    assert_merged(writer, expected)
