import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream.testdata.output import write_records
from tests.samples.drawing import skewed_graph

ORDERS = [
    {"n": n, "user": n % 50, "kind": "rare" if n % 100 == 0 else "usual", "phone": 5_550_000 + n}
    for n in range(2000)
]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(autouse=True)
def orders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "orders.jsonl", ORDERS)


def test_records_go_to_standard_output_redacted_and_the_report_to_standard_error(invoke, orders):
    result = invoke("sample", orders, "--size", 300)
    records = parse(result.stdout)
    assert len(records) == 300
    assert records == [{**ORDERS[record["n"]], "phone": "[redacted]"} for record in records]
    assert "300 of 2,000 records (15%)" in result.stderr
    assert "Redacted: phone" in result.stderr
    assert "0 of 4 columns differ by more than chance explains" in result.stderr


def test_a_dropped_field_is_not_taken_for_a_typo(invoke, orders, tmp_path):
    (tmp_path / "c.yaml").write_text("datasets: {shop: {privacy: {drop: [user]}}}")
    result = invoke("sample", orders, "-c", "c.yaml")
    assert "1,000 of 2,000 records" in result.stderr
    assert "user" not in result.stdout + result.stderr


def test_the_seed_decides_and_the_format_or_split_of_the_files_does_not(invoke, orders, tmp_path):
    pq.write_table(pa.Table.from_pylist(ORDERS[:700]), "first.parquet")
    write(tmp_path / "second.jsonl", ORDERS[700:])
    whole = invoke("sample", orders, "--fraction", 0.6).stdout
    assert 1100 < len(parse(whole)) < 1300
    assert invoke("sample", "first.parquet", "second.jsonl", "--fraction", 0.6).stdout == whole
    assert invoke("sample", orders, "--fraction", 0.6, "--seed", 1).stdout != whole


def test_the_report_shows_what_a_floor_does_to_the_shares(invoke, orders):
    options = "--stratify", "kind", "--size", 100, "--floor", 20, "-o", "out.parquet", "--json"
    (report,) = json.loads(invoke("sample", orders, *options).stdout)["samples"]
    records = pq.read_table("out.parquet").to_pylist()
    assert Counter((record["kind"], record["sample_weight"]) for record in records) == {
        ("rare", 1): 20,
        ("usual", 24.75): 80,
    }
    assert [each["column"] for each in report["differences"] if each["drifted"]] == ["kind"]


def test_files_are_sampled_as_their_dataset_says_and_options_go_over_that(invoke, cli, orders):
    sample = {"strategy": "key", "key": "user", "size": 100}
    config = cli.config({"datasets": {"shop": {"sample": sample, "privacy": {"drop": ["kind"]}}}})
    for options, users in ([], 2), (["--size", 130], 3):
        records = parse(invoke("sample", orders, "-c", config, *options).stdout)
        assert list(Counter(record["user"] for record in records).values()) == [40] * users
        assert "kind" not in records[0]


def test_keys_from_carries_a_sample_over_to_another_table(invoke, orders, tmp_path):
    (tmp_path / "users.csv").write_text("id,tier\n" + "".join(f"{n},gold\n" for n in range(40)))
    invoke("sample", orders, "--size", 30, "-o", "kept.parquet")
    options = "--keys-from", "kept.parquet", "--keys-field", "user", "--key", "id"
    result = invoke("sample", "users.csv", *options)
    wanted = set(pq.read_table("kept.parquet")["user"].to_pylist())
    assert [user["id"] for user in parse(result.stdout)] == sorted(wanted & set(range(40)))
    assert f"{sum(user >= 40 for user in wanted)} of {len(wanted)} keys match no" in result.stderr


def test_a_graph_in_two_files_gives_two_samples(invoke, tmp_path):
    source = skewed_graph("power law", nodes=2000)
    write(tmp_path / "n.jsonl", [{"id": n} for n in range(2000)])
    write(tmp_path / "e.jsonl", [{"a": a, "b": b, "same": mark} for a, b, mark in source])
    options = "--nodes", "n.jsonl", "--key", "id", "--ends", "a", "b", "--truth", "same"
    result = invoke("sample", "e.jsonl", *options, "--fraction", 0.05, "-o", "out/{dataset}.jsonl")

    ids = {node["id"] for node in parse((tmp_path / "out/nodes.jsonl").read_text())}
    edges = parse((tmp_path / "out/edges.jsonl").read_text())
    assert (len(ids), len(edges)) == (100, round(len(source) / 20))
    assert all({edge["a"], edge["b"]} <= ids for edge in edges)
    assert "Mean degree" in result.stderr and "Ground truth" in result.stderr


def test_an_empty_file_gives_an_empty_sample(invoke, tmp_path):
    result = invoke("sample", write(tmp_path / "none.jsonl", []), "-o", "out.parquet")
    assert "0 of 0 records" in result.stderr
    assert pq.read_table("out.parquet").num_rows == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("shop", "no file matches shop; for a stored dataset"),
        ("orders.jsonl -o orders.jsonl", "would replace orders.jsonl"),
        ("orders.jsonl -o orders.jsonl/out", "cannot write"),
        ("orders.jsonl --json", "need -o"),
        ("orders.jsonl --key usr", "no record has the field 'usr'"),
        ("orders.jsonl --key phone", "dropped or redacted"),
        ("orders.jsonl --key user --stratify kind", "does not go with"),
        ("orders.jsonl --fraction 5", "fraction"),
        ("orders.jsonl --keys-from orders.jsonl", "needs --key"),
        ("orders.jsonl --keys-from orders.jsonl --key id", "has no value of id"),
        ("orders.jsonl --nodes orders.jsonl", "several samples"),
        ("orders.jsonl --nodes orders.jsonl -o {dataset}", "a graph needs --key"),
        ("orders.jsonl --ends n user", "nodes"),
    ],
)
def test_a_mistake_is_named_and_the_source_is_untouched(invoke, orders, arguments, message):
    result = invoke("sample", *arguments.split())
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert parse(orders.read_text()) == ORDERS


def as_parquet(path, *chunks):
    write_records(([json.dumps(record).encode() for record in chunk] for chunk in chunks), path)
    return pq.read_table(path).to_pylist()


def test_parquet_keeps_nesting_and_fields_that_appear_late(tmp_path):
    first = {"id": 2**62, "lines": [{"sku": "a", "tags": []}, None], "at": {"x": 1}}
    second = {"id": None, "lines": None, "at": {"x": 1.5}, "gift": True}
    assert as_parquet(tmp_path / "out.parquet", [first], [second, {}]) == [
        {**first, "gift": None},
        second,
        dict.fromkeys(second),
    ]


@pytest.mark.parametrize(
    "values", [[1, "1"], [True, 1], [2**64, 1], [2**53 + 1, 0.5], [{}, {}], [[1], {"a": 1}]]
)
def test_values_that_share_no_parquet_type_become_json_text_and_lose_nothing(tmp_path, values):
    rows = as_parquet(tmp_path / "out.parquet", *([{"v": value}] for value in [*values, None]))
    assert [row["v"] for row in rows] == [*map(json.dumps, values), None]


def test_what_is_too_deep_for_parquet_becomes_json_text(tmp_path):
    (row,) = as_parquet(tmp_path / "out.parquet", [{"v": json.loads("[" * 60 + "]" * 60)}])
    assert json.dumps(row["v"]) == "[" * 23 + '"' + "[" * 37 + "]" * 37 + '"' + "]" * 23


def test_half_of_a_surrogate_pair_or_a_nul_does_not_stop_parquet(tmp_path):
    rows = as_parquet(tmp_path / "out.parquet", [{"a\ud800": "b\ud800", "a\0": 1}])
    assert rows == [{r"a\ud800": r"b\ud800", "a\0": 1}]
