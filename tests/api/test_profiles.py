import json
import subprocess
import sys
import tracemalloc
from datetime import UTC, date, datetime, timedelta, timezone
from functools import partial

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream import api
from stream.profile.keys import OVERFLOW_SEGMENT
from tests.support.examples import run_example
from tests.support.rounding import rounded

TEN = 1_767_261_600  # 2026-01-01T10:00:00Z
ORDERS = [
    {
        "ts": TEN + 60 * n,
        "region": ["eu", "us", None][n % 3],
        "price": n % 40 / 4,
        "email": f"user{n % 9}@example.com",
        "lines": [{"sku": "ab"[n % 2]}] * (n % 3),
    }
    for n in range(600)
]
SETTINGS = {
    "time_field": "ts",
    "segments": ["region"],
    "rules": {"cheap": {"field": "price", "max": 9}},
}


def keys(profiles):
    return [(entry.start, dict(entry.segment), entry.profile.records) for entry in profiles]


def arrow_stream(records):
    return pa.Table.from_pylist(records).to_reader(max_chunksize=300)


@pytest.mark.parametrize(
    "holder", [iter, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, arrow_stream]
)
def test_every_kind_of_input_gives_what_the_command_gives(holder, invoke, tmp_path):
    (tmp_path / "orders.jsonl").write_text("\n".join(map(json.dumps, ORDERS)))
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"datasets": {"orders": {"topics": ["t"], **SETTINGS}}}))
    printed = invoke(
        "profile", tmp_path / "orders.jsonl", "-c", config, "--granularity=hour", "--json"
    )
    expected = json.loads(printed.stdout)

    profiles = api.profile(holder(ORDERS), **api.load_settings(config, "orders"))

    assert len(profiles) == 30
    assert (profiles.records, profiles.incorrect, profiles.violations) == (600, 45, {"cheap": 45})
    assert rounded(profiles.to_json()["profiles"]) == rounded(expected["profiles"])
    assert "example.com" not in json.dumps(profiles.to_json())


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, stream.api; print({'numpy', 'pydantic', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    assert all(getattr(api, name) for name in api.__all__)


def test_nan_is_a_value_in_dicts_polars_and_arrow():
    column = {"v": [1.0, float("nan"), None]}
    for data in [{"v": v} for v in column["v"]], pl.DataFrame(column), pa.table(column):
        found = api.profile(data).to_json()["profiles"][0]["columns"]["v"]
        assert (found["nan"], found["null"]) == (1, 1)


def test_no_records_give_no_profiles():
    for data in [], pd.DataFrame({"a": []}), pa.table({"a": []}), pl.DataFrame():
        profiles = api.profile(data)
        assert (list(profiles), profiles.records, dict(profiles.columns)) == ([], 0, {})
    assert api.merge().to_json()["profiles"] == []


def test_skipped_rows_are_counted_through_a_merge_and_logged_off_standard_output():
    script = (
        "from stream import api\n"
        "print(api.merge(api.profile([{'a': 1}, 5]), api.profile([[]], segments=['b'])).skipped)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "{'non_object': 2}\n"
    assert "was skipped" in done.stderr
    assert "no record has this field" in done.stderr


def peak_bytes(data):
    tracemalloc.start()
    try:
        assert api.profile(data).records
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("holder", [iter, partial(pd.DataFrame, dtype=object)])
def test_four_times_the_large_records_take_no_more_memory(holder):
    records = [{"text": "x" * 50_000}] * 1000
    assert peak_bytes(holder(records * 4)) < 1.2 * peak_bytes(holder(records))


def test_merging_parts_gives_the_whole():
    parts = [api.profile(part, **SETTINGS) for part in (ORDERS[:250], ORDERS[250:])]
    whole = api.profile(ORDERS, **SETTINGS)
    assert keys(api.merge(*parts)) == keys(whole)
    assert api.merge(*parts).violations == whole.violations
    assert keys(whole.by("day")) == [(TEN - 36_000, {"region": r}, 200) for r in ("eu", "us", None)]


def test_a_segment_that_overflowed_in_one_part_is_partial_in_the_merge():
    first = api.profile([{"s": "a"}, {"s": "a"}, {"s": "b"}], segments=["s"], max_segments=1)
    second = api.profile([{"s": "a"}, {"s": "b"}], segments=["s"])
    marks = {entry.segment: entry.partial for entry in api.merge(first, second)}
    assert marks == {(("s", "a"),): False, (("s", "b"),): True, OVERFLOW_SEGMENT: False}


@pytest.mark.parametrize(
    ("moment", "seconds"),
    [
        (TEN + 0.5, TEN),
        (date(2026, 1, 1), TEN - 36_000),
        (datetime.fromisoformat("2026-01-01T10:00:07"), TEN + 7),
        (datetime(2026, 1, 1, 12, tzinfo=timezone(timedelta(hours=2))), TEN),
        (pd.Timestamp(TEN, unit="s", tz=UTC), TEN),
    ],
)
def test_a_timestamp_dates_every_record(moment, seconds):
    assert keys(api.profile(ORDERS[:5], timestamp=moment)) == [(seconds, {}, 5)]
    assert keys(api.profile(ORDERS, time_field="ts").at(moment)) == [(seconds, {}, 600)]


def test_the_first_second_of_1970_belongs_to_its_week_like_any_other():
    both = api.merge(*(api.profile(ORDERS[:5], timestamp=second) for second in (0, 1)))
    assert keys(both.by("week")) == [(-3 * 86_400, {}, 10)]


def test_written_files_read_back_the_same(tmp_path):
    profiles = api.profile(ORDERS, granularity="day", **SETTINGS)
    assert len(profiles.write(tmp_path)) == 3
    assert api.read(tmp_path).to_json() == profiles.to_json()


def test_whylogs_reads_our_files_and_we_read_its(stock):
    [ours] = api.profile(pd.DataFrame({"v": [1.5, 2.5, None]}), timestamp=TEN).write(stock.folder)
    script = """
        view = DatasetProfileView.read(given)
        nulls = view.get_column("v").to_summary_dict()["counts/null"]
        result = [view.dataset_timestamp.timestamp(), nulls]
        theirs = why.log(pd.DataFrame({"v": [8.0]}), dataset_timestamp=view.dataset_timestamp)
        theirs.view().write("theirs.bin")
    """
    assert stock.run(script, str(ours)) == [TEN, 1]
    both = api.read(ours, stock.folder / "theirs.bin")
    assert (keys(both), both.columns["v"].mean) == ([(TEN, {}, 4)], 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.profile({"a": 1}), "cannot profile a dict"),
        (lambda: api.profile("orders.csv"), "cannot profile a str"),
        (lambda: api.profile(pl.LazyFrame({"a": [1]})), "cannot profile a LazyFrame"),
        (lambda: api.profile(pd.Series([1])), "named columns"),
        (lambda: api.profile(pa.table([[1], [2]], ["a", "a"])), "several columns are named 'a'"),
        (lambda: api.profile(pl.DataFrame({"a": [object()]})), "'a' is of type Object"),
        (lambda: api.profile([], segment=["a"]), "no setting 'segment'"),
        (lambda: api.profile([], segments="region"), "segments: "),
        (lambda: api.profile([], segments=["email"]), "secret or personal"),
        (lambda: api.profile([], granularity="day"), "give time_field"),
        (lambda: api.profile([], time_field="ts", granularity="month"), "expected hour"),
        (lambda: api.profile([], time_field="ts", timestamp=TEN), "not both"),
        (lambda: api.profile([], timestamp=TEN * 1000), "epoch seconds"),
        (lambda: api.profile([], timestamp=pd.Timestamp(TEN).to_numpy()), "expected a datetime"),
        (lambda: api.read("absent.bin"), "cannot read absent.bin"),
        (lambda: api.read(__file__), "test_profiles.py: "),
        (
            lambda: api.merge(api.profile(ORDERS), api.profile(ORDERS, segments=["region"])),
            "segmented differently",
        ),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(api.Refused, match=message):
        call()


def test_the_example_runs(tmp_path, capsys):
    run_example("profile_in_python.py", tmp_path)
    assert capsys.readouterr().out.splitlines() == [
        "mean price: 5.0",
        "violations: {'has-price': 1}",
        "{'region': 'eu'} 2 records",
        "{'region': 'us'} 2 records",
    ]


def test_a_nested_type_that_arrow_lacks_is_refused_by_name():
    frame = pl.DataFrame({"ids": pl.Series([[1]], dtype=pl.List(pl.Int128))})
    with pytest.raises(api.Refused, match="'ids'"):
        api.profile(frame)
