import time
from unittest.mock import Mock

import pytest

from sinks.errors import Unreachable
from sinks.whylabs.client import Client
from sinks.whylabs.connection import Gone
from stream import api
from stream.clock import DAY, HOUR
from stream.store.references import References
from tests.support.examples import run_example
from tests.support.flawed_whylabs import answer, lose_reply
from tests.support.waiting import free_port

KEY = "0123456789.abcdefghijklmnop"
EARLIER = int(time.time()) // HOUR * HOUR - DAY


def orders(**settings):
    records = [{"ts": EARLIER + n % 3 * HOUR, "region": ["eu", None][n % 2]} for n in range(12)]
    return api.profile(records, **settings)


@pytest.fixture
def serve(start_server, monkeypatch):
    server = start_server(serve={"api_keys": [KEY]})
    monkeypatch.setenv("WHYLABS_API_ENDPOINT", server.url)
    monkeypatch.setenv("WHYLABS_API_KEY", f"{KEY}:org-1")
    monkeypatch.setenv("WHYLABS_DEFAULT_DATASET_ID", "orders")
    return server


@pytest.fixture
def original(flawed_whylabs):
    return {"endpoint": flawed_whylabs.url, "api_key": flawed_whylabs.api_key, "dataset_id": "m"}


def test_windows_and_segments_arrive_as_they_were(serve):
    profiles = orders(time_field="ts", segments=["region"])
    api.upload(profiles)
    assert len(profiles) == 6
    assert serve.uploaded("orders", "hour", by_segment=True) == profiles.to_json()["profiles"]


def test_nothing_shows_until_the_block_ends(serve):
    with api.transaction() as transaction:
        transaction.upload(orders())
        transaction.upload(orders(timestamp=EARLIER))
        assert serve.records("orders") == 0
    assert [profile["records"] for profile in serve.uploaded("orders", "hour")] == [12, 12]
    with pytest.raises(api.Refused, match="has ended"):
        transaction.upload(orders())


def test_an_error_in_the_block_aborts(serve):
    with pytest.raises(ZeroDivisionError), api.transaction() as transaction:
        transaction.upload(orders())
        raise ZeroDivisionError
    query = {"transaction_id": transaction.id}
    assert serve.http.post("/v1/transaction/commit", params=query, json={}).status_code == 404
    assert serve.records("orders") == 0


def test_a_failed_upload_aborts_even_if_its_error_is_caught(flawed_whylabs, original):
    with pytest.raises(api.Refused, match="aborted"), api.transaction(**original) as transaction:
        transaction.upload(orders())
        with pytest.raises(api.Refused, match="five years"):
            transaction.upload(orders(timestamp=0))
    assert not flawed_whylabs.received()


def test_a_lost_reply_to_the_commit_counts_once(flawed_whylabs, original):
    flawed_whylabs.on("commit", lose_reply)
    api.upload(orders(), **original)
    assert len(flawed_whylabs.received()) == 1


def test_a_commit_that_is_never_answered_does_not_invite_a_retry(flawed_whylabs, original):
    flawed_whylabs.on("commit", *[answer(500)] * 20)
    with pytest.raises(api.Refused, match="may or may not have been committed"):
        api.upload(orders(), patience=0, **original)


def test_a_transaction_that_serve_has_forgotten_is_not_taken_for_committed(serve, monkeypatch):
    commit = Mock(side_effect=[Unreachable("no reply"), Gone("does not exist")])
    monkeypatch.setattr(Client, "commit", commit)
    with pytest.raises(api.Refused, match="may or may not have been committed"):
        api.upload(orders())


@pytest.mark.parametrize("segments", [[], ["region"]])
def test_a_reference_is_kept_under_its_alias_with_its_windows_merged(serve, segments):
    reference_id = api.upload_reference(orders(time_field="ts", segments=segments), "training")
    references = References(serve.store, "orders")
    assert [(each.id, each.timestamp) for each in references.listing()] == [(reference_id, EARLIER)]
    expected = {(("region", "eu"),): 6, (("region", None),): 6} if segments else {(): 12}
    assert {key: each.records for key, each in references.load("training").items()} == expected
    assert serve.records("orders") == 0


def test_there_is_no_default_endpoint_or_dataset():
    with pytest.raises(api.Refused, match="no default endpoint"):
        api.upload(orders(), dataset_id="orders")
    nowhere = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(api.Refused, match="give dataset_id"):
        api.upload(orders(), endpoint=nowhere)
    with pytest.raises(api.Unavailable):
        api.upload(orders(), endpoint=nowhere, dataset_id="orders", patience=0)


def test_a_wrong_key_is_refused_and_not_quoted(serve):
    with pytest.raises(api.Refused, match="401") as refusal:
        api.upload(orders(), api_key="not-the-right-key")
    assert "not-the-right-key" not in str(refusal.value)


def test_the_transaction_example_uploads_three_days(serve):
    run_example("upload_in_a_transaction.py")
    assert [profile["records"] for profile in serve.uploaded("orders", "day")] == [100] * 3


def test_the_reference_example_saves_a_baseline(serve):
    run_example("upload_a_reference.py")
    assert References(serve.store, "orders").load("training")[()].columns["price"].max == 10.99
