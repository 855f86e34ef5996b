import json
from contextlib import closing
from random import Random

from stream.config.root import Config
from stream.consume.consumer import Consumer
from stream.runtime.checks import run_checks
from stream.store.keys import DatasetKeys
from stream.store.queries import Query, read_profiles
from tests.support.encoded import as_avro, as_protobuf
from tests.support.waiting import wait_until


def orders(count):
    random = Random(6)
    return [
        {
            "id": number,
            "big": random.randint(-(2**63), 2**63 - 1),
            "price": random.choice([0.0, random.uniform(-1e6, 1e6)]),
            "note": random.choice(["", "gift", 'a "b" é']),
            "paid": random.random() < 0.3,
        }
        for number in range(count)
    ]


def configured(kafka, valkey, values_by_name, **settings):
    datasets = {name: {"topics": [kafka.topic(2)], **settings} for name in values_by_name}
    for name, values in values_by_name.items():
        kafka.produce(datasets[name]["topics"][0], values)
    return Config(kafka=kafka.settings(), store=valkey.url, datasets=datasets)


def stored(store, name):
    return read_profiles(store, DatasetKeys(name), Query()).report


def test_the_same_records_in_three_formats_give_equal_counts_and_extremes(
    kafka, valkey, store, registry
):
    records = orders(100_000)
    formats = {
        "json": [json.dumps(record).encode() for record in records],
        "avro": as_avro(records, registry).values,
        "protobuf": as_protobuf(records, registry).values,
    }
    config = configured(kafka, valkey, formats, schema_registry=registry.url)
    with closing(Consumer(config, store)) as consumer:
        consumer.drain()

    figures = []
    for name in formats:
        (entry,) = stored(store, name).entries
        assert entry.profile.records == len(records)
        columns = entry.profile.columns.items()
        figures.append({path: (c.counts[:-1], c.missing, c.min, c.max) for path, c in columns})
    assert figures[0] == figures[1] == figures[2]
    for path in "id", "big", "price":
        values = [record[path] for record in records]
        assert figures[0][path][2:] == (min(values), max(values))


def test_a_consumer_waits_out_a_registry_outage_and_skips_nothing(kafka, valkey, store, registry):
    values = as_avro(orders(50), registry).values
    config = configured(kafka, valkey, {"orders": values}, schema_registry=registry.url)
    registry.failure = (503, b"down")
    with closing(Consumer(config, store)) as consumer:
        wait_until(lambda: (consumer.step(), registry.url in str(consumer.status().paused))[1])
        registry.failure = None
        consumer.drain()
    totals = stored(store, "orders").totals
    assert (totals.records, totals.tallies) == (50, {})


def test_check_names_the_format_of_a_topic_that_it_cannot_decode(kafka, valkey, registry):
    records = orders(20)
    formats = {
        "json": records,
        "avro": as_avro(records, registry).values,
        "protobuf": as_protobuf(records, registry).values,
        "empty": [],
    }
    findings = run_checks(configured(kafka, valkey, formats))
    found = {finding.subject: finding for finding in findings}
    assert found["datasets.json"].verdict == "ok" and "datasets.empty" not in found
    for name in "Avro", "Protobuf":
        finding = found[f"datasets.{name.lower()}"]
        assert finding.verdict == "failed" and f"look like {name} from a" in finding.detail
