import signal

import pytest

from stream.clock import HOUR
from stream.errors import Unavailable
from tests.support.waiting import wait_until


class Crash(BaseException):
    pass


@pytest.fixture
def holding(rig):
    """A consumer that has read 50 messages, and has stored none."""
    rig.new_topic(partitions=2)
    rig.send(50)
    consumer = rig.consumer()
    rig.read(consumer)
    assert rig.records() == 0
    return consumer


def test_it_checkpoints_when_the_interval_has_passed(rig, holding):
    rig.now += 29
    holding.step()
    assert rig.records() == 0
    rig.now += 1
    holding.step()
    rig.assert_counted()
    assert holding.status().last_checkpoint == rig.now


def test_it_checkpoints_on_close(rig, holding):
    holding.close()
    rig.assert_counted()
    rig.mirrored()


def test_it_checkpoints_when_an_hour_ends_however_long_the_interval(rig):
    rig.settings["checkpoint_interval"] = "1h"
    rig.now += HOUR - 1
    rig.new_topic()
    rig.send(5)
    consumer = rig.consumer()
    rig.read(consumer)
    assert rig.records() == 0
    rig.now += 1
    consumer.step()
    rig.assert_counted()


def test_it_checkpoints_at_its_memory_budget(rig):
    rig.settings["memory_budget"] = "10KiB"
    rig.new_topic()
    rig.send(5000)
    rig.run(rig.consumer(), until=rig.records)


@pytest.mark.parametrize(
    ("point", "survive"),
    [("checkpoint.staged", 0), ("checkpoint.published", 50), ("checkpoint.mirrored", 50)],
)
def test_after_a_crash_within_a_checkpoint_the_next_owner_counts_each_once(rig, point, survive):
    def crash(reached):
        if reached == point:
            raise Crash

    rig.new_topic()
    rig.send(50)
    first = rig.consumer(reached=crash)
    rig.read(first)
    with pytest.raises(Crash):
        first.close()
    assert rig.records() == survive

    rig.send(30)
    rig.drain()
    rig.assert_counted()


@pytest.mark.parametrize("point", ["checkpoint.staged", "checkpoint.published"])
def test_a_checkpoint_of_unknown_outcome_is_settled_by_the_stored_offsets(rig, point):
    outages = [point]

    def lose_the_reply(reached):
        if reached in outages:
            outages.clear()
            raise Unavailable("no reply")

    rig.new_topic()
    rig.send(50)
    consumer = rig.consumer(reached=lose_the_reply)
    rig.read(consumer)
    with pytest.raises(Unavailable):
        rig.checkpoint(consumer)

    rig.send(30)
    consumer.drain()
    rig.assert_counted()
    assert consumer.status().checkpoints["failed"] == 1


def test_a_batch_that_fails_unexpectedly_is_read_again(rig, holding, monkeypatch):
    rig.send(10)
    with monkeypatch.context() as patch:
        patch.setattr("stream.profile.profiler.Profiler.add", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            rig.run(holding, until=lambda: False)
    rig.send(10)
    holding.drain()
    rig.assert_counted()


def test_while_the_store_is_down_it_keeps_its_place_and_shows_its_lag(rig, valkey, holding):
    rig.checkpoint(holding)
    valkey.stop()
    rig.send(30)

    def lag():
        return sum(partition.lag for partition in holding.status().partitions)

    wait_until(lambda: _step_fails(holding) and lag() == 30)
    assert rig.store.address in holding.status().paused

    valkey.start()
    holding.drain()
    rig.assert_counted()
    assert holding.status().rebalances == {"assigned": 1}
    assert holding.status().paused is None


def test_past_80_percent_it_saves_what_it_holds_and_waits_for_room(rig, valkey, holding):
    valkey.client.setrange("ballast", 40 << 20, b"x")
    valkey.client.config_set("maxmemory", int(rig.store.memory().used / 0.85))
    wait_until(lambda: _step_fails(holding))
    rig.send(30)
    with pytest.raises(Unavailable, match="% full"):
        rig.checkpoint(holding)
    assert rig.records() == 50

    valkey.client.delete("ballast")
    holding.drain()
    rig.assert_counted()


def test_a_store_that_stalls_past_the_poll_interval_is_reported_and_outlived(rig, valkey):
    rig.settings["kafka"] |= {"session.timeout.ms": 1000, "max.poll.interval.ms": 1000}
    rig.settings["kafka"]["topic.metadata.refresh.interval.ms"] = 5000
    rig.new_topic()
    rig.send(50)
    consumer = rig.consumer()
    rig.read(consumer)

    valkey.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: _step_fails(consumer))
    assert rig.store.address in consumer.status().paused
    valkey.process.send_signal(signal.SIGCONT)

    rig.send(30)
    consumer.drain()
    rig.assert_counted()
    assert consumer.status().rebalances["lost"] >= 1


def _step_fails(consumer):
    try:
        consumer.step()
    except Unavailable:
        return True
    return False
