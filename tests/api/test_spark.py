"""On real, local PySpark. Each result must be that of one process."""

import os
import shutil
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

from stream import api, spark
from stream.config.dataset import Dataset
from stream.profile.keys import OVERFLOW, OVERFLOW_SEGMENT, Granularity
from stream.profile.stored import from_bytes
from stream.spark import executor
from tests.support.examples import run_example
from tests.support.needs import skip_without
from tests.support.rounding import rounded

pytestmark = pytest.mark.xdist_group("spark")

TEN = datetime(2026, 1, 1, 10, tzinfo=UTC)
SESSION = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "600m",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.session.timeZone": "Asia/Kolkata",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "70",
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        skip_without("Java 17", "apt-get install default-jre-headless")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        warehouse = {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
        with SparkSession.builder.config(map=SESSION | warehouse).getOrCreate() as session:
            java = session.sparkContext._gateway.proc
            yield session
    java.stdin.close()  # its cue to exit
    java.wait(60)


def order(n):
    return {
        "ts": TEN + timedelta(minutes=n),
        "local": datetime.fromisoformat("2026-01-01T23:30"),
        "day": date(2026, 1, 1 + n % 5),
        "region": ["eu", "us", None][n % 3],
        "price": Decimal(n % 50) + Decimal("0.99"),
        "id": Decimal(10**30 + n % 7),
        "score": [1.5, float("nan"), float("inf"), None][n % 4],
        "a.b": n % 2 == 0,
        "user": {"email": f"u{n % 5}@example.com", "age": n % 9} if n % 4 else None,
        "lines": [{"sku": "ab"[n % 2]}] * (n % 3),
        "labels": {f"k{n % 3}": n % 4},
        "raw": bytes([n % 3]),
    }


SCHEMA = """ts timestamp, local timestamp_ntz, day date, region string, price decimal(10, 2),
    id decimal(38, 0), score double, `a.b` boolean, user struct<email: string, age: int>,
    lines array<struct<sku: string>>, labels map<string, int>, raw binary"""


def test_windows_segments_rules_and_types_come_out_as_in_one_process(session):
    orders = [order(n) for n in range(400)]
    settings = {
        "time_field": "ts",
        "segments": ["region"],
        "rules": {"cheap": {"field": "price", "max": 45}},
    }
    frame = session.createDataFrame(orders, SCHEMA).repartition(3)
    found, expected = spark.profile(frame, **settings), api.profile(orders, **settings)
    assert (len(found), found.violations) == (21, {"cheap": 40})
    assert rounded(found.to_json()["profiles"]) == rounded(expected.to_json()["profiles"])


def test_caps_hold_across_partitions_and_the_commonest_names_stay_whole(session):
    # The first partition fills its caps with rare names before it meets the common ones.
    frame = session.range(0, 600, numPartitions=3).selectExpr(
        "if(id < 100, string(id), concat('big', id % 2)) as shop",
        "map(if(id < 100, string(id), 'common'), id) as tags",
    )
    profiles = spark.profile(frame, segments=["shop"], max_segments=2, max_columns=3)
    records = {entry.segment: entry.profile.records for entry in profiles}
    assert records == {(("shop", "big0"),): 250, (("shop", "big1"),): 250, OVERFLOW_SEGMENT: 100}
    present = {path: column.present for path, column in profiles.columns.items()}
    assert present == {"shop": 600, "tags": 600, "tags.common": 500, OVERFLOW: 100}


def test_an_empty_frame_has_no_profiles(session):
    assert len(spark.profile(session.range(0, numPartitions=1), timestamp=TEN)) == 0


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["id", "id"], "several columns are named 'id'"),
        (["array(parse_json('1')) as v"], "'v' holds a variant"),
    ],
)
def test_what_cannot_be_profiled_is_refused_on_the_driver(session, columns, message):
    with pytest.raises(api.Refused, match=message):
        spark.profile(session.range(1).selectExpr(*columns))


def test_the_local_api_does_not_collect_a_spark_frame(session):
    with pytest.raises(api.Refused, match=r"stream\.spark\.profile"):
        api.profile(session.range(1))


def test_the_example_uploads_three_days_of_two_regions(session, server, monkeypatch):
    monkeypatch.setenv("WHYLABS_API_ENDPOINT", server.url)
    run_example("profile_in_spark.py")
    uploaded = server.uploaded("orders", "day", by_segment=True)
    assert [profile["records"] for profile in uploaded] == [500] * 6


def test_a_task_past_its_memory_budget_hands_over_parts_that_merge_to_the_whole(monkeypatch):
    monkeypatch.setattr(executor, "_MEMORY_BUDGET", 0)
    task = executor.Task(["n"], Dataset(), Granularity.ALL, TEN.timestamp())
    parts = list(task.profile(pa.record_batch({"c0": [n]}) for n in range(70)))
    [merged] = executor.merge_sorted(parts)
    profile = from_bytes(merged["profile"][0].as_py())
    assert sum(map(len, parts)) == 70
    assert (profile.records, profile.columns["n"].distinct) == (70, 70)
