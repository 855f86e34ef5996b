import json
import time

import pytest
import zstandard

from stream.clock import DAY
from stream.config.dataset import Dataset
from stream.config.store import Retention
from stream.errors import Refused
from stream.store.checkpoints import Checkpoints, Fenced, Move
from stream.store.keys import DatasetKeys
from stream.store.merger import Merger
from stream.store.samples import SAMPLES, read_sample, sample_blobs
from stream.testdata.samples.selection import select
from tests.samples.drawing import Reader, draw, parsed, sampled, skewed_graph

KEYS = DatasetKeys("orders")
ORDERS = [{"n": n, "email": f"user{n}@example.com"} for n in range(600)]


class Depot:
    """Checkpoints samples as a consumer does, with a clock that the test moves."""

    def __init__(self, store):
        self.store = store
        self.now = time.time()

    def reader(self, dataset):
        return Reader(dataset, lambda: self.now)

    def commit(self, reader, first, end, name="orders", partition=0):
        checkpoints = Checkpoints(self.store, name, clock=lambda: self.now)
        move = Move(name, "id", partition, first or None, end)
        checkpoints.commit(0, [move], reader.profiler.drain(), blobs=sample_blobs(reader.sampler))

    def write(self, reader, first, end):
        self.commit(reader.read(ORDERS[first:end], first=first), first, end)

    def load(self, name, settings, records):
        self.commit(self.reader(Dataset(**settings)).read(records), 0, len(records), name)

    def merge(self):
        Merger(self.store, Retention(), lambda: self.now).drain()

    def read(self, dataset):
        return select(read_sample(self.store, "orders", dataset, self.now), dataset.sample)

    def sample_keys(self):
        return self.store.call("KEYS", KEYS.key("sample", "*"))


@pytest.fixture
def depot(store):
    return Depot(store)


def test_a_sample_reads_the_same_before_and_after_it_is_merged(depot):
    dataset = sampled(size=50)
    reader = depot.reader(dataset)
    for first in range(0, 600, 30):
        depot.write(reader, first, first + 30)
        if first == 30:
            depot.merge()
    unmerged = depot.read(dataset)
    depot.merge()

    assert depot.read(dataset) == unmerged
    assert (parsed(unmerged), unmerged.seen) == (draw(ORDERS, size=50), 600)
    assert depot.store.call("KEYS", KEYS.key("piece", "*")) == []
    (key,) = depot.sample_keys()
    content = zstandard.decompress(depot.store.call("GET", key)[5:])
    assert b"[redacted]" in content and b"example.com" not in content


def test_a_checkpoint_that_is_refused_adds_no_record(depot):
    dataset = sampled()
    depot.write(depot.reader(dataset), 0, 10)
    with pytest.raises(Fenced):
        depot.write(depot.reader(dataset), 20, 30)
    assert [record["n"] for record in parsed(depot.read(dataset))] == list(range(10))


def test_records_expire_and_later_ones_take_their_place(depot):
    dataset = sampled(size=50, keep="7d")
    reader = depot.reader(dataset)
    depot.write(reader, 0, 500)
    depot.merge()
    assert 6 * DAY - 60 <= depot.store.call("TTL", *depot.sample_keys()) <= 7 * DAY

    depot.now += 3 * DAY
    depot.write(reader, 500, 600)
    assert parsed(depot.read(dataset)) == draw(ORDERS, size=50)
    depot.now += 4 * DAY
    numbers = [record["n"] for record in parsed(depot.read(dataset))]
    assert len(numbers) == 50 and min(numbers) >= 500


def test_an_increment_that_expired_before_it_was_merged_is_deleted(depot):
    depot.write(depot.reader(sampled()), 0, 10)
    depot.now += 8 * DAY
    depot.merge()
    assert depot.sample_keys() == depot.store.call("KEYS", KEYS.key("piece", "*")) == []


def test_what_older_privacy_settings_let_in_is_not_served(depot):
    depot.write(depot.reader(Dataset(sample={}, privacy={"release": ["email"]})), 0, 10)
    depot.merge()
    depot.write(depot.reader(sampled()), 10, 12)
    assert parsed(depot.read(sampled())) == [{"n": n, "email": "[redacted]"} for n in (10, 11)]


def test_a_sample_from_a_newer_release_is_kept_and_holds_up_no_profile(depot):
    reader = depot.reader(sampled())
    depot.write(reader, 0, 10)
    depot.merge()
    depot.store.call("SET", *depot.sample_keys(), b"SSMP\x02")
    depot.write(reader, 10, 20)
    depot.merge()
    assert [depot.store.call("LLEN", key) for key in (KEYS.queue(), KEYS.queue(SAMPLES))] == [0, 1]
    with pytest.raises(Refused, match="newer"):
        depot.read(sampled())


@pytest.fixture
def run(invoke, cli, valkey):
    def run(datasets, *arguments, **settings):
        config = cli.config({"store": valkey.url, "datasets": datasets, **settings})
        return invoke(*arguments, "-c", config)

    return run


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_datasets_of_one_key_come_out_with_the_same_keys(depot, run, tmp_path):
    datasets = {
        "orders": {"sample": {"strategy": "key", "key": "buyer", "group": "user", "size": 500}},
        "users": {"sample": {"strategy": "key", "key": "user", "size": 10}},
    }
    depot.load("orders", datasets["orders"], [{"buyer": n % 100} for n in range(600)])
    depot.load("users", datasets["users"], [{"user": str(n)} for n in range(100)])
    result = run(datasets, "sample", "orders", "users", "-o", tmp_path / "{dataset}.jsonl")

    users = [int(record["user"]) for record in lines(tmp_path / "users.jsonl")]
    assert [record["buyer"] for record in lines(tmp_path / "orders.jsonl")] == users * 6
    assert "orders: 60 of 600 records (10%)" in result.stderr


@pytest.mark.parametrize("size", [200, 20], ids=["all is held", "a part is held"])
def test_a_stored_graph_has_no_dangling_edge(depot, run, tmp_path, size):
    of_edges = {"nodes": "people", "ends": ["a", "b"], "truth": "same", "size": 1000}
    datasets = {
        "people": {"sample": {"strategy": "graph", "key": "id", "size": size}},
        "links": {"sample": {"strategy": "graph", **of_edges}},
    }
    source = skewed_graph("power law", nodes=4000)
    depot.load("people", datasets["people"], [{"id": n} for n in range(4000)])
    depot.load("links", datasets["links"], [{"a": a, "b": b, "same": m} for a, b, m in source])
    output = tmp_path / "{dataset}.jsonl"
    result = run(datasets, "sample", "people", "links", "-o", output, "--json")

    ids = {node["id"] for node in lines(tmp_path / "people.jsonl")}
    edges = lines(tmp_path / "links.jsonl")
    assert len(ids) == size
    assert edges and all({edge["a"], edge["b"]} <= ids for edge in edges)
    report = json.loads(result.stdout)["samples"][1]
    assert report["graph"]["whole"]["mean_degree"] == pytest.approx(len(source) / 2000)
    if size == 200:
        assert len(edges) / len(ids) == pytest.approx(len(source) / 4000, rel=0.2)
        assert report["notes"] == []
    else:
        assert any("mean degree" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("datasets", "arguments", "message"),
    [
        ({"a": {}}, [], "a keeps no sample"),
        ({"a": {"sample": {}}}, [], "the store has no sample of a"),
        ({"a": {"sample": {}}}, ["--size", 5], "those options are for files"),
        ({"a": {"sample": {"strategy": "graph", "key": "id"}}}, [], "one dataset of edges"),
        (
            {
                "a": {"sample": {"strategy": "key", "key": "id"}},
                "b": {"sample": {"strategy": "key", "key": "id", "seed": 1}},
            },
            [],
            "need one seed",
        ),
    ],
)
def test_a_stored_sample_that_cannot_be_had_is_refused(run, datasets, arguments, message):
    result = run(datasets, "sample", "a", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr


def test_check_names_a_strategy_that_cannot_be_imported(run):
    result = run({"a": {"sample": {"strategy": "no_such_module:f"}}}, "check")
    assert result.exit_code == 1
    assert "cannot use the sampling strategy" in result.output


def test_consumers_store_a_sample_only_where_one_is_configured(kafka, store, run):
    topic, other = kafka.topic(2), kafka.topic()
    datasets = {"orders": {"topics": [topic], "sample": {"size": 40}}, "other": {"topics": [other]}}
    settings = kafka.settings()
    kafka.produce(other, ORDERS[:5])
    for partition, records in enumerate([ORDERS[:500], ORDERS[500:]]):
        kafka.produce(topic, records, partition=partition)
        assert run(datasets, "consume", "--drain", kafka=settings).exit_code == 0
    result = run(datasets, "sample", "orders")

    reader = Reader(sampled(size=40)).read(ORDERS[:500], 0, topic=topic)
    (expected,) = reader.read(ORDERS[500:], 1, topic=topic).drain()
    assert result.stdout.encode().splitlines() == select(expected, sampled(size=40).sample).records
    assert "orders: 40 of 600 records" in result.stderr
    assert store.call("KEYS", DatasetKeys("other").key("*sample*")) == []


def test_messages_can_be_sampled_by_their_kafka_key(kafka, run):
    topic = kafka.topic()
    datasets = {"a": {"topics": [topic], "sample": {"strategy": "key", "key": "[key]", "size": 12}}}
    for user in range(6):
        kafka.produce(topic, [{"user": user}] * 5, key=b"user-%d" % user)
    run(datasets, "consume", "--drain", kafka=kafka.settings())
    records = run(datasets, "sample", "a").stdout.splitlines()
    assert (len(records), len(set(records))) == (10, 2)


def test_a_consumer_does_not_start_with_a_strategy_that_cannot_be_imported(kafka, run):
    datasets = {"a": {"topics": [kafka.topic()], "sample": {"strategy": "no_such_module:f"}}}
    result = run(datasets, "consume", "--drain", kafka=kafka.settings())
    assert result.exit_code == 1
    assert "cannot use the sampling strategy" in result.stderr


def test_a_backfill_stores_a_sample_once_however_often_it_runs(run, tmp_path):
    datasets = {"orders": {"time_field": "at", "sample": {"size": 40}}}
    history = tmp_path / "history.jsonl"
    records = ({"n": n, "at": 1_600_000_000 + n * 600} for n in range(600))
    history.write_text("".join(json.dumps(record) + "\n" for record in records))
    for _ in range(2):
        assert run(datasets, "backfill", history).exit_code == 0
    result = run(datasets, "sample", "orders", "-o", tmp_path / "out.jsonl", "--json")
    (report,) = json.loads(result.stdout)["samples"]
    assert (report["records"], report["seen"], report["notes"]) == (40, 600, [])
