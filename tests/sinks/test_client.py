import json
import logging
import time
from contextlib import closing
from email.utils import formatdate
from io import BytesIO

import pytest

from sinks.errors import NotReceived, Rejected, Unreachable
from sinks.whylabs.account import Account
from sinks.whylabs.client import MAX_UPLOADS, Client
from tests.support.flawed_whylabs import FlawedWhyLabs, answer, hang_up, lose_reply
from tests.support.waiting import free_port

NOW = int(time.time())


@pytest.fixture
def api(flawed_whylabs):
    return flawed_whylabs


@pytest.fixture
def client(api):
    with closing(Client(Account(api.url, api.api_key, "org-0"))) as client:
        yield client


def upload(client):
    with client.transaction("m") as transaction:
        transaction.upload(NOW, BytesIO(b"one"))


def test_an_upload_arrives_once_through_lost_replies(api, client):
    api.on("write", answer(503), lose_reply)
    api.on("put", lose_reply)
    upload(client)
    assert api.received() == [("m", NOW, b"one")]


def test_a_transaction_shows_nothing_until_its_block_ends(api, client):
    with client.transaction("model-1") as transaction:
        transaction.upload(NOW - 1, BytesIO(b"one"))
        transaction.upload(NOW, BytesIO(b"two"))
        assert api.received() == []
    assert api.received() == [("model-1", NOW - 1, b"one"), ("model-1", NOW, b"two")]
    assert api.connections == 1


def test_an_error_in_the_block_aborts(api, client):
    with pytest.raises(ZeroDivisionError), client.transaction("model-1") as transaction:
        transaction.upload(NOW, BytesIO(b"one"))
        raise ZeroDivisionError
    assert api.transactions[transaction.id].aborted
    assert api.received() == []


def test_a_file_that_the_status_lacks_aborts(api, client):
    api.on("put", answer(200))
    with pytest.raises(Unreachable, match="lacks 1 of its 2"), client.transaction("m") as open_:
        open_.upload(NOW, BytesIO(b"one"))
        open_.upload(NOW, BytesIO(b"two"))
    assert api.transactions[open_.id].aborted
    assert not api.calls("commit")


@pytest.mark.parametrize("fault", [lose_reply, hang_up, answer(429)])
def test_a_block_whose_commit_fails_once_is_committed_once(api, client, fault):
    api.on("commit", fault)
    with client.transaction("m") as transaction:
        transaction.upload(NOW, BytesIO(b"one"))
    assert api.received() == [("m", NOW, b"one")]


def test_a_forgotten_transaction_is_not_mistaken_for_a_committed_one(api, client):
    api.on("commit", answer(429), answer(400, "Transaction has expired or does not exist"))
    with pytest.raises(Rejected, match="does not exist"), client.transaction("m") as transaction:
        transaction.upload(NOW, BytesIO(b"one"))


def test_more_uploads_than_the_server_would_commit_are_refused(api, client):
    with pytest.raises(Rejected, match="at most 450"), client.transaction("m") as transaction:
        for _ in range(MAX_UPLOADS + 1):
            transaction.upload(NOW, BytesIO(b"one"))
    assert api.received() == []


def test_reference_profiles_upload_whole_and_by_segment(api, client):
    assert client.upload_reference("a/b", "base", NOW, b"all") == "ref-1"
    client.upload_segmented_reference("m", "base", NOW, [({"k": "1"}, b"1"), ({"k": "2"}, b"2")])
    whole, segmented = api.calls("reference")
    assert whole.path == "/v0/organizations/org-0/log/reference/a%2Fb"
    assert segmented.path == "/v0/organizations/org-0/dataset-profiles/models/m/reference-profile"
    assert json.loads(segmented.body)["segments"][1] == {"tags": [{"key": "k", "value": "2"}]}
    assert [upload.data for upload in api.uploads.values()] == [b"all", b"1", b"2"]


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_is_handed_to_the_caller_and_not_slept(api, client, as_date):
    header = formatdate(time.time() + 900, usegmt=True) if as_date else "900"
    api.on("start", answer(429, Retry_After=header))
    with pytest.raises(NotReceived) as caught:
        upload(client)
    assert 600 < caught.value.retry_after <= 900
    assert len(api.requests) == 1


def test_a_closed_port_is_known_to_have_received_nothing():
    client = Client(Account(f"http://127.0.0.1:{free_port()}"), patience=0)
    with closing(client), pytest.raises(NotReceived, match="cannot connect"):
        client.commit("t")


def test_the_key_goes_to_the_api_and_never_to_an_upload_url(api, client):
    upload(client)
    assert api.calls("write")[0].headers["x-api-key"] == api.api_key
    assert api.api_key not in str(api.calls("put"))


def test_an_upload_url_stays_out_of_the_host_programs_log(api, client, caplog):
    caplog.set_level(logging.INFO)
    upload(client)
    assert "secret-signature" not in caplog.text
    assert "/v1/transaction/commit" in caplog.text


@pytest.mark.parametrize("call", ["start", "put"])
def test_redirects_are_not_followed(api, client, call):
    elsewhere = FlawedWhyLabs()
    api.on(call, answer(307, Location=elsewhere.url + "/v1/transaction"))
    with pytest.raises(Rejected, match="307") as caught:
        upload(client)
    elsewhere.stop()
    assert elsewhere.connections == 0
    assert "secret-signature" not in str(caught.value)


def test_a_key_that_the_server_echoes_stays_out_of_the_error(api):
    client = Client(Account(api.url, "wrong.secret"))
    with closing(client), pytest.raises(Rejected, match="401: Invalid API key") as caught:
        upload(client)
    assert "wrong.secret" not in f"{caught.value} {client.account}"


def test_a_server_of_another_kind_is_named_as_such(api, client):
    api.on("start", answer(200, "welcome"))
    with pytest.raises(Rejected, match="does not answer like"):
        upload(client)
