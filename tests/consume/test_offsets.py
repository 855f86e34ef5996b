from datetime import UTC, datetime

import pytest

from stream.errors import Refused
from stream.store.checkpoints import Checkpoints


def stored(rig):
    return [at.stored for at in rig.standings()]


def test_a_reset_under_a_running_consumer_discards_what_it_held(rig):
    rig.new_topic(partitions=2)
    rig.send(20, partition=0)
    consumer = rig.consumer()
    consumer.drain()
    rig.mirrored()
    rig.send(10, partition=0)
    rig.send(10, partition=1)
    rig.read(consumer)

    rig.reset(15, partition=0)
    consumer.drain()

    rig.assert_counted([*range(40), *range(15, 20)])
    assert consumer.status().checkpoints["refused"] == 1


def test_a_checkpoint_in_the_middle_of_a_reset_is_not_undone_by_it(rig, monkeypatch):
    rig.new_topic(partitions=2)
    rig.send(10)
    consumer = rig.consumer()
    consumer.drain()
    rig.send(10, partition=1)
    rig.read(consumer)
    reset = Checkpoints.reset

    def overtaken(self, topics):
        rig.checkpoint(consumer)
        return reset(self, topics)

    monkeypatch.setattr(Checkpoints, "reset", overtaken)
    rig.reset("stored", partition=0)
    consumer.drain()
    rig.assert_counted()


def test_a_reset_to_a_time_takes_the_end_where_no_message_is_that_late(rig):
    rig.new_topic(partitions=2)
    for second in (100, 200, 300):
        rig.kafka.produce(rig.topic, [{}], partition=0, timestamp=second * 1000)
    rig.kafka.produce(rig.topic, [{}, {}], partition=1, timestamp=100_000)
    rig.reset(datetime.fromtimestamp(150, UTC))
    assert stored(rig) == [1, 2]


def test_a_mistaken_reset_is_refused_and_halts_nothing(rig):
    rig.new_topic()
    rig.send(5)
    with pytest.raises(Refused, match="has no offset 6: expected 0 to 5"):
        rig.reset(6)
    with pytest.raises(Refused, match="no such topic or partition"):
        rig.reset("earliest", partition=3)
    assert [(at.stored, at.problem) for at in rig.standings()] == [(None, None)]


def test_a_reset_of_one_partition_cannot_hide_the_rollback_of_another(rig, valkey):
    rig.new_topic(partitions=2)
    rig.send(10)
    rig.drain()
    rig.mirrored()
    valkey.client.flushall()
    with pytest.raises(Refused, match="leaves out partition 1"):
        rig.reset("mirror", partition=0)


def test_the_command_shows_lag_tries_a_reset_and_makes_it(rig, cli):
    rig.new_topic()
    rig.send(10)
    rig.drain()
    rig.mirrored()
    rig.send(7)
    config = cli.config(rig.settings)

    (shown,) = cli.json("offsets", "-c", config)["partitions"]
    assert (shown["stored"], shown["mirrored"], shown["end"], shown["lag"]) == (10, 10, 17, 7)

    tried = cli.run("offsets", "reset", "orders", "--to", "4", "--dry-run", "-c", config)
    assert ["0", "10", "4", "6", "0"] in [line.split()[-5:] for line in tried.stdout.splitlines()]
    assert stored(rig) == [10]

    cli.run("offsets", "reset", "orders", "--to", "latest", "-c", config)
    assert stored(rig) == [17]
