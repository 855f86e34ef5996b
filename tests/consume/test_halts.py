import pytest
from confluent_kafka import Consumer, TopicPartition

from stream.errors import Refused
from stream.store.checkpoints import Checkpoints, Move


def recreate(rig):
    rig.kafka.delete_topic(rig.topic)
    rig.kafka.topic(name=rig.topic)


def delete_up_to(rig, offset):
    for done in rig.kafka.admin.delete_records([TopicPartition(rig.topic, 0, offset)]).values():
        done.result()


def snapshot(valkey):
    """Returns a function that rolls the store back to now."""
    saved = {key: valkey.client.dump(key) for key in valkey.client.scan_iter()}

    def roll_back():
        valkey.client.flushall()
        for key, value in saved.items():
            valkey.client.restore(key, 0, value)

    return roll_back


@pytest.fixture
def drained(rig):
    """The first 20 messages are stored and mirrored."""
    rig.new_topic()
    rig.send(20)
    rig.drain()
    rig.mirrored()


@pytest.mark.parametrize("new_messages", [10, 50])
def test_a_recreated_topic_halts_until_it_is_reset(rig, drained, new_messages):
    recreate(rig)
    rig.send(new_messages, producer=rig.kafka.producer())

    fix = f"streamprofile offsets reset orders --topic {rig.topic} --to earliest"
    with pytest.raises(Refused, match=fix):
        rig.drain()
    with pytest.raises(Refused, match="of no use"):
        rig.reset("mirror")
    assert rig.records() == 20

    rig.reset("earliest", topic=rig.topic)
    rig.drain()
    rig.assert_counted()


def test_a_topic_recreated_under_a_consumer_is_not_counted_from_the_old_offset(rig, drained):
    rig.settings["kafka"]["topic.metadata.refresh.interval.ms"] = 60_000
    consumer = rig.consumer()
    rig.read(consumer)
    recreate(rig)
    rig.send(50, producer=rig.kafka.producer())

    rig.run(consumer, tick=True, until=lambda: consumer.status().halted)

    assert "created again" in consumer.status().halted["orders"]
    assert rig.records() == 20


def test_a_topic_recreated_smaller_and_then_grown_is_read_on_by_the_same_consumer(rig):
    rig.new_topic(partitions=2)
    rig.send(20, partition=1)
    consumer = rig.consumer()
    rig.run(consumer, tick=True, until=lambda: rig.records() == 20)
    recreate(rig)
    rig.run(consumer, tick=True, until=lambda: consumer.status().halted)
    rig.reset("earliest", topic=rig.topic)

    rig.kafka.add_partitions(rig.topic, 2)
    rig.send(5, partition=1, producer=rig.kafka.producer())

    rig.run(consumer, tick=True, until=lambda: rig.records() == 25)
    rig.assert_counted()


def test_recreated_topics_are_reset_one_by_one_and_the_others_keep_their_place(rig):
    topics = [rig.new_topic() for _ in range(3)]
    rig.settings["datasets"]["orders"]["topics"] = topics
    for topic in topics:
        rig.send(5, topic)
    rig.drain()
    for rig.topic in topics[1:]:
        recreate(rig)
        rig.send(7, producer=rig.kafka.producer())

    for topic in topics[1:]:
        with pytest.raises(Refused, match="created again"):
            rig.drain()
        rig.reset("earliest", topic=topic)
    rig.drain()

    rig.assert_counted()


def test_partitions_that_end_before_their_stored_offsets_halt_until_each_is_reset(rig):
    rig.new_topic(partitions=3)
    for partition in range(3):
        rig.send(5, partition=partition)
    rig.drain()
    # As after an unclean election: Kafka no longer has the last offsets that were counted.
    topic_id = rig.standings()[0].topic_id
    Checkpoints(rig.store, "orders").commit(
        0, [Move(rig.topic, topic_id, partition, 5, 50) for partition in (0, 1)], {}
    )
    rig.send(3, partition=2)

    for partition in (0, 1):
        fix = f"offsets reset orders --topic {rig.topic} --partition {partition} --to 5`"
        with pytest.raises(Refused, match=f"ends at 5, before the stored offset 50.*{fix}"):
            rig.drain()
        rig.send(2, partition=partition)  # traffic goes on while a person is found
        rig.reset(5, topic=rig.topic, partition=partition)
    rig.drain()

    rig.assert_counted()


def test_an_emptied_store_halts_and_a_reset_to_the_mirror_repeats_nothing(rig, valkey, drained):
    valkey.client.flushall()
    rig.send(5)
    with pytest.raises(Refused, match=r"emptied.*offsets reset orders --to mirror"):
        rig.drain()

    rig.reset("mirror")
    rig.drain()
    rig.assert_counted(range(20, 25))


def test_a_rolled_back_store_halts_and_a_reset_to_its_own_offsets_refills_it(rig, valkey, drained):
    roll_back = snapshot(valkey)
    rig.send(10)
    rig.drain()
    rig.mirrored()
    roll_back()
    with pytest.raises(Refused, match="had reached offset 30, and the store has 20"):
        rig.drain()

    rig.reset("stored")
    rig.drain()
    rig.assert_counted()


def test_a_running_consumer_notices_a_rollback_that_was_never_mirrored(
    rig, valkey, drained, monkeypatch
):
    monkeypatch.setattr("stream.consume.membership.Membership.mirror", lambda *_: None)
    roll_back = snapshot(valkey)
    rig.send(10)
    consumer = rig.consumer()
    consumer.drain()
    roll_back()

    rig.run(consumer, tick=True, until=lambda: consumer.status().halted)
    assert "rolled back" in rig.standings()[0].problem  # for every other process to see

    rig.reset("stored")
    consumer.drain()
    rig.assert_counted()
    assert consumer.status().halted == {}


def test_a_halted_dataset_does_not_hold_up_another(rig, drained):
    recreate(rig)
    rig.settings["datasets"]["other"] = {"topics": [other := rig.kafka.topic()]}
    rig.send(5, other)
    with pytest.raises(Refused, match="orders is halted"):
        rig.drain()
    assert rig.records("other") == 5


@pytest.mark.parametrize(("target", "first"), [("mirror", 20), ("earliest", 0)])
def test_a_topic_moved_to_another_dataset_asks_where_to_start(rig, drained, target, first):
    rig.settings["datasets"] = {"sales": {"topics": [rig.topic]}}
    rig.send(5)
    with pytest.raises(Refused, match=r"counted in the dataset orders.*offsets reset sales"):
        rig.drain()

    rig.reset(target, "sales")
    rig.drain()
    rig.assert_counted(range(20))
    rig.assert_counted(range(first, 25), dataset="sales")


def test_offsets_that_another_program_committed_are_not_taken_for_ours(rig):
    rig.new_topic()
    rig.send(20)
    other = Consumer(rig.settings["kafka"])
    other.commit(offsets=[TopicPartition(rig.topic, 0, 15)], asynchronous=False)
    other.close()
    rig.drain()
    rig.assert_counted()


@pytest.mark.parametrize("kept", [0, 10])
def test_offsets_that_aged_out_are_one_gap_and_reading_goes_on(rig, drained, kept):
    rig.send(30)
    delete_up_to(rig, 50 - kept)

    assert rig.drain().lost_offsets == {"orders": 30 - kept}
    rig.drain()

    rig.assert_counted([*range(20), *range(50 - kept, 50)])
    (gap,) = Checkpoints(rig.store, "orders").gaps()
    assert (gap.topic, gap.start, gap.end) == (rig.topic, 20, 50 - kept)


def test_offsets_that_age_out_under_a_slow_consumer_are_a_gap_too(rig):
    # With room for one message, the reader fetches no further while it is not stepped.
    rig.settings["kafka"] |= {"queued.min.messages": 1, "max.partition.fetch.bytes": 1}
    rig.new_topic()
    rig.send(5)
    consumer = rig.consumer()
    rig.read(consumer)
    for _ in range(10):
        rig.send(5)
    delete_up_to(rig, 50)

    consumer.drain()

    (gap,) = Checkpoints(rig.store, "orders").gaps()
    assert gap.end == 50
    rig.assert_counted([*range(gap.start), *range(50, 55)])


def test_a_partition_never_seen_starts_at_its_earliest_with_no_gap(rig):
    rig.new_topic()
    rig.send(30)
    delete_up_to(rig, 10)
    assert rig.drain().lost_offsets == {"orders": 0}
    rig.assert_counted(range(10, 30))
