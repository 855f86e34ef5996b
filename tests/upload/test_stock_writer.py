"""Unmodified whylogs uploads to `serve`."""

import pytest

from stream.store.references import References
from tests.support.whylogs import API_KEY

SETUP = """
from whylogs.api.writer.whylabs import WhyLabsWriter
from whylogs.core.schema import DatasetSchema
from whylogs.core.segmentation_partition import segment_on_column

rows = pd.DataFrame({"region": ["eu", "us", "eu", "eu"], "price": [1.5, 2.5, None, 5.0]})
by_region = DatasetSchema(segments=segment_on_column("region"))

def logged(day=1, schema=None):
    time = datetime(2026, 3, day, 10, 30, tzinfo=timezone.utc)
    return why.log(rows, schema=schema, dataset_timestamp=time)
"""


@pytest.fixture
def server(start_server):
    return start_server(serve={"api_keys": [API_KEY]})


def segment_counts(server, dataset):
    profiles = server.uploaded(dataset, by_segment=True)
    return {item["segment"]["region"]: item["records"] for item in profiles if item["segment"]}


def test_plain_segmented_zipped_and_reference_profiles_arrive(stock, server, store):
    script = """
def write(dataset, results, alias=None, **options):
    writer = WhyLabsWriter(dataset_id=dataset).option(reference_profile_name=alias)
    return writer.write(results, **options)[0]

result = [
    write("plain", logged()),
    write("segmented", logged(schema=by_region)),
    write("zipped", logged(schema=by_region), zip=True),
    write("baselines", logged(), "whole"),
    write("baselines", logged(schema=by_region), "split"),
]
"""
    assert stock.run(SETUP + script, endpoint=server.url) == [True] * 5

    [plain] = server.uploaded("plain", "hour")
    price = plain["columns"]["price"]
    assert (plain["start"], plain["records"]) == ("2026-03-01T10:00:00Z", 4)
    assert (price["null"], price["min"], price["max"], price["mean"]) == (1, 1.5, 5, 3)
    assert segment_counts(server, "segmented") == {"eu": 3, "us": 1}
    assert segment_counts(server, "zipped") == {"eu": 3, "us": 1}
    references = References(store, "baselines")
    assert references.load("whole")[()].records == 4
    assert references.load("split")[(("region", "eu"),)].records == 3


def test_five_daily_profiles_show_only_after_their_commit_and_never_after_an_abort(stock, server):
    stage = """
result = []
for _ in range(2):
    writer = WhyLabsWriter()
    transaction = writer.start_transaction()
    for day in range(1, 6):
        assert writer.write(logged(day))[0]
    assert len(writer.transaction_status()["files"]) == 5
    result.append(transaction)
"""
    conclude = """
from whylogs.api.writer.whylabs_client import TransactionAbortedException

aborted, committed = WhyLabsWriter(), WhyLabsWriter()
aborted.start_transaction(given[0])
aborted.abort_transaction()
try:
    aborted.commit_transaction()
except TransactionAbortedException:
    result = "refused"
committed.start_transaction(given[1])
committed.commit_transaction()
"""
    transactions = stock.run(SETUP + stage, endpoint=server.url)
    assert server.uploaded("model-1") == []

    assert stock.run(SETUP + conclude, transactions, endpoint=server.url) == "refused"
    days = [(item["start"], item["records"]) for item in server.uploaded("model-1", "day")]
    assert days == [(f"2026-03-0{day}T00:00:00Z", 4) for day in range(1, 6)]
