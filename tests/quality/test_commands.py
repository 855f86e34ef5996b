import csv
import io
import json
import math
import time

import pyarrow.parquet
import pytest
from ruamel.yaml import YAML

from stream.clock import DAY
from stream.profile.keys import iso_time
from stream.quality.evidence import outline

RULES = {
    "has-price": {"field": "price", "required": True},
    "price-range": {"field": "price", "min": 0, "max": 100},
    "paid": {"condition": "paid <= price"},
}
FORMULA = "=1+1;=2+2\n=3"
NOON = (int(time.time()) // DAY - 3) * DAY + DAY // 2
THAT_DAY, NEXT_DAY = iso_time(NOON)[:10], iso_time(NOON + DAY)[:10]
MESSAGES = [
    {"shop": "a", "price": 5, "paid": 5},
    {"shop": "a", "password": "hunter2"},
    {"shop": FORMULA, "price": math.inf},
    {"shop": "a", "price": -1, "paid": 1},
    b'{"password": "hunter2", "pin": 7391',
    None,
]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def orders_file(tmp_path):
    path = tmp_path / "orders.jsonl"
    path.write_bytes(b"\n".join([*(json.dumps(m).encode() for m in MESSAGES[:4]), MESSAGES[4]]))
    return path


@pytest.fixture
def consumed(kafka, valkey, cli, invoke):
    """Runs a command on a config whose topic has been consumed."""
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, MESSAGES, partition=0, timestamp=NOON * 1000)
    kafka.produce(topic, [{"shop": "b"}], partition=1, timestamp=(NOON + DAY) * 1000)
    dataset = {"topics": [topic], "segments": ["shop"], "rules": RULES}
    settings = {"kafka": kafka.settings(), "store": valkey.url, "datasets": {"orders": dataset}}
    config = cli.config(settings)

    def run(*arguments, code=0):
        result = invoke(*arguments, "-c", config)
        assert result.exit_code == code, result.output
        return result

    run("consume", "--drain")
    return run


def test_profile_counts_violations_and_fails_past_a_threshold(cli, invoke, orders_file):
    command = "profile", orders_file, "-c", cli.config({"datasets": {"orders": {"rules": RULES}}})
    (profile,) = json.loads(invoke(*command, "--json").stdout)["profiles"]
    assert profile["incorrect"] == 4
    assert profile["violations"] == {"has-price": 1, "price-range": 2, "paid": 1}
    assert "2 broke price-range, such as" in invoke(*command).stdout

    codes = [invoke(*command, "--max-incorrect", n).exit_code for n in (4, 3, "80%", "79.9%", "x")]
    assert codes == [0, 3, 0, 3, 2]


def test_a_bad_rule_stops_a_role_at_its_start(cli, invoke, valkey):
    dataset = {"topics": ["t"], "rules": {"sku": {"field": "sku", "pattern": "("}}}
    kafka = {"bootstrap.servers": "127.0.0.1:1"}
    config = cli.config({"kafka": kafka, "store": valkey.url, "datasets": {"orders": dataset}})
    result = invoke("consume", "--drain", "-c", config)
    assert result.exit_code == 1
    assert "datasets.orders.rules.sku.pattern" in result.stderr


def test_consumed_figures_are_the_same_in_every_format(consumed, tmp_path):
    (total,) = json.loads(consumed("show", "orders", "--json").stdout)["profiles"]
    assert (total["incorrect"], total["violations"]["has-price"]) == (5, 2)
    trend = " ".join(consumed("quality", "orders").stdout.split())
    assert f"{THAT_DAY} 4 4 80.00% {'█' * 16} price-range 2, has-price 1, paid 1, …" in trend

    command = "quality", "orders", "--by-segment", "--to", NEXT_DAY
    rows = json.loads(consumed(*command, "--json").stdout)["rows"]
    assert [(row["revision"], row["day"]) for row in rows] == [(1, THAT_DAY)] * 12
    consumed(*command, "-o", tmp_path / "rows.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "rows.parquet").to_pylist()
    text = consumed(*command, "--format", "csv").stdout
    for exported in table, list(csv.DictReader(io.StringIO(text))):
        found = [(r["id"], json.loads(r["segment"]), int(r["incorrect"])) for r in exported]
        assert found == [(row["id"], row["segment"], row["incorrect"]) for row in rows]
    assert iso_time(table[0]["asof_timestamp"].timestamp()) == rows[0]["asof_timestamp"]
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)

    suggested = YAML(typ="safe").load(consumed("suggest", "orders").stdout)
    assert suggested["datasets"]["orders"]["rules"]["shop-required"]["field"] == "shop"


def test_examples_and_a_days_records_come_back_from_kafka_redacted(consumed):
    examples = consumed("quality", "orders", "--examples").stdout
    records = consumed("quality", "orders", "--records", THAT_DAY).stdout
    assert "hunter2" not in examples + records
    assert "Infinity}" not in examples + records

    assert [(m["partition"], m["offset"]) for m in lines(examples)] == [
        *((0, offset) for offset in range(1, 6)),
        (1, 0),
    ]
    assert lines(examples)[0]["record"] == {"shop": "a", "password": "[redacted]"}
    assert [(m["offset"], m["broke"], m.get("outline")) for m in lines(records)] == [
        (1, ["has-price"], None),
        (2, ["price-range"], None),
        (3, ["price-range", "paid"], None),
        (4, [], '{"_":"_","_":_'),
    ]
    for way in ["--examples"], ["--records", THAT_DAY]:
        found = consumed("quality", "orders", *way, "--rule", "paid").stdout
        assert [message["offset"] for message in lines(found)] == [3]
        mistyped = consumed("quality", "orders", *way, "--rule", "payd", code=1)
        assert "has no rule 'payd'" in mistyped.stderr
    capped = consumed("quality", "orders", "--records", THAT_DAY, "--limit", 2)
    assert len(lines(capped.stdout)) == 2
    assert "there may be more" in capped.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--examples"], "config that has the dataset"),
        (["--format", "parquet"], "needs a file"),
        (["-o", "rows.txt"], "give --format"),
        (["--records", "yesterday"], "expected a day"),
        (["--rule", "paid"], "goes with"),
    ],
)
def test_a_mistaken_option_is_named(invoke, arguments, message):
    result = invoke("quality", "orders", *arguments)
    assert result.exit_code != 0
    assert message in result.stderr


def test_an_outline_shows_no_content_nor_its_length():
    assert outline(b"alice@example.com hunter2 \xff\x00") == "_"
    assert outline(b'[{"card": 4111111111111111, "a\\"{": "x') == '[{"_":_,"_":"_"'
