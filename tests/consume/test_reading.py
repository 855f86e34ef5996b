import pytest

from stream.consume.lookup import fetch_messages
from stream.decode.formats import decoder_for
from stream.errors import Refused, Unavailable
from tests.support.kafka import unique
from tests.support.waiting import wait_until


def test_a_drain_counts_every_message_and_ends_despite_an_empty_partition(rig):
    rig.new_topic(partitions=3)
    rig.send(40, partition=0)
    rig.send(25_000, partition=2)
    rig.kafka.produce(rig.topic, [None, b"{"], partition=0)

    status = rig.drain()

    rig.assert_counted()
    assert status.messages == {
        "orders": {"profiled": 25_040, "skipped/tombstone": 1, "skipped/unparseable": 1}
    }
    rig.mirrored()
    assert [(at.stored, at.lag) for at in rig.standings()] == [(42, 0), (0, 0), (25_000, 0)]


def test_a_second_drain_counts_only_what_is_new(rig):
    rig.new_topic(partitions=2)
    rig.send(10)
    rig.drain()
    rig.drain()
    rig.send(5)
    rig.drain()
    rig.assert_counted()


def test_aborted_and_open_transactions_are_not_counted_and_leave_no_lag(rig):
    rig.new_topic()
    producer = rig.kafka.producer(**{"transactional.id": unique("transaction")})
    producer.init_transactions()
    for count, finish in [(3, producer.commit_transaction), (2, producer.abort_transaction)]:
        producer.begin_transaction()
        rig.send(count, producer=producer)
        finish()
    wait_until(lambda: rig.standings()[0].end == 7)
    producer.begin_transaction()
    rig.send(4, producer=producer)

    status = rig.drain()

    rig.assert_counted(range(3))
    assert [(p.offset, p.lag) for p in status.partitions] == [(7, 0)]
    producer.abort_transaction()


def test_holes_left_by_compaction_are_no_gap(rig):
    settings = {"cleanup.policy": "compact", "segment.ms": 1, "min.cleanable.dirty.ratio": 0}
    rig.new_topic(config=settings)
    rig.kafka.produce(rig.topic, [{"n": 0}], key="kept")
    rig.drain()
    for n in range(1, 11):
        rig.kafka.produce(rig.topic, [{"n": n}], key="replaced")
    rig.kafka.produce(rig.topic, [{"n": 11}], key="last", timestamp=2**42)  # rolls the segment
    wait_until(lambda: not fetch_messages(rig.config, [(rig.topic, 0, 9)]))

    status = rig.drain()

    rig.assert_counted([0, 10, 11])
    assert status.lost_offsets == {"orders": 0}


def test_partitions_added_while_running_are_read_from_their_start(rig):
    rig.new_topic()
    rig.send(10)
    consumer = rig.consumer()
    rig.read(consumer)

    rig.kafka.add_partitions(rig.topic, 3)
    rig.send(30, producer=rig.kafka.producer())
    consumer.drain()

    rig.assert_counted()
    assert [p.offset for p in consumer.status().partitions] == [20, 10, 10]


def test_a_pattern_takes_later_topics_but_not_one_that_another_dataset_names(rig):
    prefix = unique("shop")
    rig.settings["datasets"] = {
        "orders": {"topics": [f"^{prefix}-.+"]},
        "refunds": {"topics": [f"{prefix}-refunds"]},
    }
    rig.send(5, rig.kafka.topic(name=f"{prefix}-eu"))
    consumer = rig.consumer()
    rig.read(consumer)
    assert consumer.status().missing_topics == (f"{prefix}-refunds",)

    rig.send(5, rig.kafka.topic(name=f"{prefix}-us"))
    rig.send(3, rig.kafka.topic(name=f"{prefix}-refunds"))
    consumer.drain()

    rig.assert_counted(range(10))
    rig.assert_counted(range(10, 13), dataset="refunds")


def test_segments_changed_between_restarts_keep_the_total(rig):
    rig.new_topic()
    rig.send(10)
    rig.drain()
    rig.settings["datasets"]["orders"]["segments"] = ["shop"]
    rig.send(6)
    rig.drain()

    rig.assert_counted()
    profiles = rig.report(by_segment=True)["profiles"]
    assert [p["records"] for p in profiles if p["segment"]] == [3, 3]


def test_a_decoder_that_must_wait_pauses_only_its_dataset_and_skips_nothing(rig, monkeypatch):
    rig.new_topic()
    other = rig.kafka.topic()
    rig.settings["datasets"]["other"] = {"topics": [other]}
    kind = type(decoder_for(rig.config.datasets["orders"]))
    decode = kind.decode

    def without_registry(self, messages):
        if messages.topic == rig.topic:
            raise Unavailable("the registry is down")
        return decode(self, messages)

    rig.send(10)
    consumer = rig.consumer()
    rig.read(consumer)
    with monkeypatch.context() as patch:
        patch.setattr(kind, "decode", without_registry)
        rig.send(10)
        rig.run(consumer, until=lambda: consumer.status().paused)
        rig.send(3, other)
        rig.run(consumer, tick=True, until=lambda: rig.records("other") == 3)
        assert consumer.status().paused == "orders: the registry is down"
        assert rig.records() == 10

    consumer.drain()
    rig.assert_counted(range(20))
    assert consumer.status().paused is None


def test_messages_are_fetched_back_by_position_unless_they_are_gone(rig):
    topic = rig.new_topic(partitions=2)
    rig.kafka.produce(topic, [b"a", b"b", None, b"d"], partition=1, key=b"k")
    wanted = [(topic, 1, 1), (topic, 1, 2), (topic, 1, 4), (topic, 1, 99), (topic, 7, 0)]

    found = fetch_messages(rig.config, wanted)

    assert {at: (m.keys, m.values) for at, m in found.items()} == {
        (topic, 1, 1): ([b"k"], [b"b"]),
        (topic, 1, 2): ([b"k"], [None]),
    }


def test_a_config_without_topics_is_refused(rig):
    with pytest.raises(Refused, match="nothing to read"):
        rig.consumer()
