from concurrent.futures import ThreadPoolExecutor

import pytest

PROTOCOLS = {
    "eager": {"partition.assignment.strategy": "range"},
    "cooperative": {"partition.assignment.strategy": "cooperative-sticky"},
    "kip-848": {"group.protocol": "consumer"},
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_members_that_join_and_leave_hand_over_without_reading_anything_twice(rig, protocol):
    rig.settings["kafka"] = rig.kafka.settings(**PROTOCOLS[protocol])
    rig.new_topic(partitions=4)
    rig.send(100)
    first = rig.consumer()
    rig.read(first)

    second = rig.consumer()
    rig.run(first, second, until=lambda: _share(first) == _share(second) == 2)
    assert rig.records() == 100  # the revocation was a checkpoint

    rig.send(100)
    rig.run(first, second, until=lambda: _read(first) + _read(second) == 200)
    first.close()
    rig.send(100)
    second.drain()

    rig.assert_counted()
    assert _share(second) == 4
    assert first.status().messages["orders"] == {"profiled": 150}
    assert set(second.status().checkpoints) == {"accepted"}


@pytest.mark.parametrize("first_to_checkpoint", ["sleeper", "successor"])
def test_a_frozen_member_that_wakes_cannot_count_what_its_successor_did(rig, first_to_checkpoint):
    patient = rig.settings["kafka"]
    rig.settings["kafka"] = patient | {"session.timeout.ms": 1000, "max.poll.interval.ms": 1000}
    rig.new_topic()
    rig.send(50)
    sleeper = rig.consumer()
    rig.read(sleeper)

    rig.settings["kafka"] = patient
    rig.send(30)
    successor = rig.consumer()
    rig.read(successor)
    if first_to_checkpoint == "successor":
        rig.checkpoint(successor)
    sleeper.close()  # it checkpoints before it learns that the partition is gone
    rig.checkpoint(successor)
    rig.send(20)
    successor.drain()

    rig.assert_counted()
    loser = sleeper if first_to_checkpoint == "successor" else successor
    assert loser.status().checkpoints["refused"] == 1


def test_several_members_drain_together_even_one_that_gets_no_partition(rig):
    rig.new_topic(partitions=2)
    rig.send(2000)

    def drain_and_count(_):
        rig.drain()
        return rig.records()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(drain_and_count, range(3))) == [2000] * 3
    rig.assert_counted()


def _share(consumer):
    return len(consumer.status().partitions)


def _read(consumer):
    return sum(p.end - p.lag for p in consumer.status().partitions if p.lag is not None)
