import os

import pytest

from stream.clock import HOUR
from stream.errors import Unavailable
from stream.store.admission import StoreAdmission
from stream.store.catalog import list_datasets
from stream.store.checkpoints import Checkpoints, Fenced, Gap, Move, TopicOffsets
from stream.store.increments import PIECE_BYTES, stage
from tests.store.writer import MONDAY, ORDERS, Crash, crash_at, profiles

FIVE = profiles({(0, "eu"): 5})


def move(stored, to, partition=0, topic_id="id"):
    return Move("orders", topic_id, partition, stored, to)


def offsets(writer):
    return {name: topic.offsets for name, topic in writer.checkpoints.load().topics.items()}


def pieces(valkey):
    return valkey.client.keys(ORDERS.key("piece", "*"))


def test_a_checkpoint_moves_offsets_and_publishes_profiles(writer):
    writer.checkpoints.commit(0, [move(None, 3), move(None, 2**62 + 1, partition=1)], FIVE)
    assert offsets(writer) == {"orders": {0: 3, 1: 2**62 + 1}}
    assert writer.total() == 5


@pytest.mark.parametrize(
    "stale",
    [move(None, 9), move(3, 9), move(7, 9, topic_id="new"), move(7, 9, partition=2)],
    ids=["never seen", "behind", "other topic", "store emptied"],
)
def test_one_stale_move_refuses_the_whole_checkpoint(writer, valkey, stale):
    writer.checkpoints.commit(0, [move(None, 7)], {})
    with pytest.raises(Fenced):
        writer.checkpoints.commit(0, [move(None, 4, partition=1), stale], FIVE)
    assert offsets(writer) == {"orders": {0: 7}}
    assert writer.total() == 0
    assert not pieces(valkey)


def test_a_crash_after_staging_shows_nothing_and_is_swept(writer, store, valkey):
    crashing = Checkpoints(store, "orders", (), writer.clock, crash_at("checkpoint.staged"))
    with pytest.raises(Crash):
        crashing.commit(0, [move(None, 5)], FIVE)
    writer.merge()
    assert pieces(valkey)
    assert (offsets(writer), writer.total(), list_datasets(store)) == ({}, 0, [])

    writer.now += HOUR
    writer.merge()
    assert not pieces(valkey)


def test_a_checkpoint_repeated_after_a_crash_at_its_end_counts_once(writer, store):
    crashing = Checkpoints(store, "orders", reached=crash_at("checkpoint.published"))
    with pytest.raises(Crash):
        crashing.commit(0, [move(None, 5)], FIVE)
    with pytest.raises(Fenced):
        writer.checkpoints.commit(0, [move(None, 5)], FIVE)
    assert writer.total() == 5


def test_a_consumer_frozen_until_its_pieces_were_swept_is_refused(writer, store):
    def freeze(point):
        writer.now += HOUR
        writer.merge()

    with pytest.raises(Fenced, match="swept"):
        Checkpoints(store, "orders", (), writer.clock, freeze).commit(0, [move(None, 5)], FIVE)
    assert offsets(writer) == {}


def test_a_reset_replaces_one_topics_offsets_and_fences_the_old_generation(writer):
    file = Move("file:old orders.csv", "hash", 0, None, 8)
    writer.checkpoints.commit(0, [move(None, 7), move(None, 7, partition=1), file], {})
    generation = writer.checkpoints.reset({"orders": TopicOffsets("id", {0: 7})})
    assert offsets(writer) == {"orders": {0: 7}, "file:old orders.csv": {0: 8}}
    with pytest.raises(Fenced, match="reset"):
        writer.checkpoints.commit(0, [move(7, 9)], FIVE)
    writer.checkpoints.commit(generation, [move(7, 9)], FIVE)
    assert writer.checkpoints.reset({}) > generation


def test_a_halt_stops_checkpoints_until_a_reset(writer):
    writer.checkpoints.halt(0, "the topic was re-created")
    assert writer.checkpoints.load().halt == "the topic was re-created"
    with pytest.raises(Fenced, match="halted"):
        writer.write({(0, "eu"): 5})

    writer.checkpoints.reset({})
    writer.checkpoints.halt(0, "news from before the reset")
    writer.write({(0, "eu"): 5})
    assert writer.total() == 5


def test_a_gap_is_recorded_once_with_its_checkpoint(writer):
    gap = Gap("orders", 0, start=10, end=50, noticed_at=MONDAY)
    writer.checkpoints.commit(0, [move(None, 60)], {}, [gap])
    with pytest.raises(Fenced):
        writer.checkpoints.commit(0, [move(None, 60)], {}, [gap])
    assert writer.checkpoints.gaps() == [gap]
    assert writer.checkpoints.load().offsets_lost == 40


def test_other_kinds_of_blob_join_their_own_queue(writer, store):
    writer.checkpoints.commit(0, [move(None, 5)], FIVE, blobs={"notes": {"uniform": b"rows"}})
    writer.merge()
    (piece,) = store.call("LRANGE", ORDERS.queue("notes"), 0, -1)
    assert store.call("HGETALL", piece) == {b"uniform": b"rows"}
    assert writer.total() == 5


def test_large_increments_are_staged_in_pieces(store):
    blobs = [(str(n), bytes(PIECE_BYTES // 4)) for n in range(10)]
    assert [store.call("HLEN", piece) for piece in stage(store, ORDERS, blobs, 0)] == [4, 4, 2]


def test_staging_that_fills_the_store_gives_the_room_back(store, valkey):
    valkey.client.config_set("maxmemory", store.memory().used + 8 * PIECE_BYTES)
    with pytest.raises(Unavailable, match="full"):
        stage(store, ORDERS, ((str(n), os.urandom(PIECE_BYTES)) for n in range(20)), 0)
    assert not pieces(valkey)


def test_writers_agree_on_the_names_admitted_each_day(store):
    one, other = StoreAdmission(store, ORDERS), StoreAdmission(store, ORDERS)
    assert one.admit("segments", {0: ["a", "b"]}, cap=3) == {0: {"a", "b"}}
    assert other.admit("segments", {0: ["b", "c", "d"], 86400: ["d"]}, cap=3) == {
        0: {"a", "b", "c"},
        86400: {"d"},
    }
    assert one.admit("segments", {0: ["d"]}, cap=3) == {0: {"a", "b", "c"}}
    assert one.admit("columns", {0: ['\x00"é\\']}, cap=1) == {0: {'\x00"é\\'}}


def test_a_flood_of_names_admits_only_the_first(store):
    names = [str(n) for n in range(100_000)]
    admitted = StoreAdmission(store, ORDERS).admit("segments", {0: names}, cap=7000)
    assert admitted == {0: set(names[:7000])}
