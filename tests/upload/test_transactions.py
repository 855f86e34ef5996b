from concurrent.futures import ThreadPoolExecutor

import pytest

from stream.clock import DAY, HOUR
from stream.config.root import Config
from stream.store import transactions
from stream.store.merger import Merger
from tests.upload.calls import TEN_O_CLOCK, Clock, Transaction, file_of, traces, zip_of

GONE = "Transaction has expired or does not exist"


def pieces(valkey):
    return valkey.client.keys("*:piece:*")


def test_nothing_shows_before_the_commit_and_everything_after(server, store):
    transaction = Transaction(server)
    for hour in range(3):
        transaction.upload(zip_of(file_of(2, {"whylabs.traceId": "t"})), TEN_O_CLOCK + hour * HOUR)
    Merger(store, Config().retention).drain()

    assert (server.uploaded("orders"), traces(server, "t")) == ([], [])
    assert transaction.commit().status_code == 200
    assert [profile["records"] for profile in server.uploaded("orders", "hour")] == [2, 2, 2]
    assert len(traces(server, "t")) == 3
    assert transaction.started["server"] == "streamprofile"


def test_commits_that_repeat_or_race_all_answer_200_and_count_once(server, store):
    transaction = Transaction(server)
    transaction.upload(file_of(2))

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: transaction.commit(), range(8)))
    Merger(store, Config().retention).drain()

    assert {reply.status_code for reply in [*replies, transaction.commit()]} == {200}
    assert server.records("orders") == 2


def test_status_names_what_arrived_and_a_repeated_put_counts_once(server):
    transaction = Transaction(server)
    slot, _never_filled = transaction.write().json(), transaction.write()

    for _ in range(2):
        server.http.put(slot["uploadUrl"], content=file_of(2)).raise_for_status()
    [name] = transaction.status().json()["files"]
    transaction.commit()
    server.http.put(slot["uploadUrl"], content=file_of(2)).raise_for_status()

    assert f"/{name}?" in slot["uploadUrl"]
    assert server.records("orders") == 2


def test_after_an_abort_nothing_shows_or_stays_and_commit_is_refused(server, valkey):
    transaction = Transaction(server)
    transaction.upload(file_of(2, {"whylabs.traceId": "t"}))

    assert [transaction.abort().status_code for _ in range(2)] == [200, 200]
    assert transaction.upload(file_of(2)).status_code == 200
    reply = transaction.commit()

    assert (reply.status_code, reply.json()["message"]) == (404, "Transaction has been aborted")
    assert (server.uploaded("orders"), traces(server, "t"), pieces(valkey)) == ([], [], [])


def test_after_the_commit_nothing_can_be_added_or_taken_back(server):
    transaction = Transaction(server)
    transaction.upload(file_of(2))
    late_url = transaction.write().json()["uploadUrl"]
    transaction.commit()

    replies = [
        transaction.abort(),
        transaction.write(),
        server.http.put(late_url, content=file_of(5)),
    ]

    assert {(reply.status_code, reply.json()["message"]) for reply in replies} == {(400, GONE)}
    assert server.records("orders") == 2


@pytest.mark.parametrize("unknown", ["nonsense", "0" * 32 + ".orders"])
def test_an_unknown_transaction_gets_the_message_that_clients_expect(server, unknown):
    transaction = Transaction(server)
    transaction.id = unknown

    replies = [transaction.status(), transaction.write(), transaction.commit(), transaction.abort()]

    assert {(reply.status_code, reply.json()["message"]) for reply in replies} == {(400, GONE)}


def test_an_abandoned_transaction_expires_and_frees_its_room(start_server, store, valkey):
    clock = Clock()
    server, merger = start_server(clock), Merger(store, Config().retention, clock=clock)
    abandoned, committed = Transaction(server), Transaction(server)
    abandoned.upload(file_of(2))
    committed.commit()

    clock.now += 3 * DAY - 1
    merger.drain()
    assert pieces(valkey)
    clock.now += 2
    merger.drain()

    assert abandoned.commit().json()["message"] == GONE
    assert committed.commit().status_code == 200
    assert pieces(valkey) == []
    assert all(valkey.client.ttl(key) > 0 for key in valkey.client.keys("*:transaction:*"))


def test_a_transaction_that_lost_an_upload_commits_none(server, valkey):
    transaction = Transaction(server)
    transaction.upload(file_of(2))
    transaction.upload(file_of(3))
    valkey.client.zpopmin(*valkey.client.keys("*:staged"))

    assert transaction.commit().status_code == 400
    assert server.records("orders") == 0


def test_an_upload_that_lands_during_the_commit_is_part_of_it(server, monkeypatch):
    transaction = Transaction(server)
    late_url = transaction.write().json()["uploadUrl"]
    publication = transactions.publication

    def upload_meanwhile(*args):
        server.http.put(late_url, content=file_of(5)).raise_for_status()
        return publication(*args)

    monkeypatch.setattr(transactions, "publication", upload_meanwhile)

    assert transaction.commit().status_code == 200
    assert server.records("orders") == 5


def test_a_transaction_outlives_a_restart_and_commits_while_the_store_is_full(server, valkey):
    transaction = Transaction(server)
    transaction.upload(file_of(2))

    valkey.stop()
    assert transaction.commit().status_code == 503
    valkey.start()
    valkey.fill()

    assert transaction.commit().status_code == 200
    valkey.make_room()
    assert server.records("orders") == 2


def test_an_upload_past_the_size_of_a_transaction_is_refused(server, monkeypatch):
    monkeypatch.setattr(transactions, "MAX_PIECES", 2)
    transaction = Transaction(server)

    assert [transaction.upload(file_of(1)).status_code for _ in range(3)] == [200, 200, 400]


def test_an_upload_in_a_backlog_costs_a_few_round_trips_however_long_it_is(server, monkeypatch):
    transaction, file, trips = Transaction(server), zip_of(file_of(1, region="eu")), []
    client = server.store.client
    monkeypatch.setattr(server.store, "client", lambda: trips.append(1) or client())

    for hour in range(50):
        transaction.upload(file, TEN_O_CLOCK + hour * HOUR).raise_for_status()
    uploading = len(trips)
    transaction.commit()

    assert uploading <= 50 * 8
    assert len(trips) - uploading <= 3
    assert server.records("orders") == 50
