import struct
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from stream.config.root import Config
from stream.store.keys import DatasetKeys
from stream.store.merger import Merger
from stream.store.queries import Query, read_profiles
from stream.web.upload import archive
from tests.upload.calls import (
    TEN_O_CLOCK,
    Clock,
    ask_plain,
    file_of,
    plain_url,
    traces,
    upload,
    zip_of,
)


@pytest.mark.parametrize("merged", [False, True])
def test_17_uploads_in_one_hour_show_as_one_profile_by_hour_day_and_week(server, store, merged):
    for number in range(17):
        upload(server, file_of(number + 1), time=TEN_O_CLOCK + number * 200).raise_for_status()
    if merged:
        Merger(store, Config().retention).drain()

    starts = {"hour": "2027-01-01T10", "day": "2027-01-01T00", "week": "2026-12-28T00"}
    for granularity, start in starts.items():
        [profile] = server.uploaded("orders", granularity)
        assert (profile["start"], profile["records"]) == (f"{start}:00:00Z", 153)
        assert profile["columns"]["price"]["max"] == 16
        assert profile["columns"]["price"]["distinct"] == 17


def test_uploads_stay_out_of_the_consumed_dataset_of_the_same_name(server, store):
    upload(server, file_of(3))

    assert server.records("orders") == 3
    assert read_profiles(store, DatasetKeys("orders"), Query()).to_json()["profiles"] == []


@pytest.mark.parametrize(
    ("time", "start"), [(1_357_034_400, "2013-01-01T10"), (0, "1970-01-01T00")]
)
def test_the_time_of_the_request_replaces_that_of_the_file(server, time, start):
    upload(server, file_of(1), time=time)

    assert server.uploaded("orders", "hour")[0]["start"] == f"{start}:00:00Z"


def test_a_zip_keeps_its_segments_apart_and_adds_them_up_for_the_total(server):
    upload(
        server, zip_of(file_of(2, region="eu"), file_of(3, region=None), file_of(4, region="eu"))
    )

    segments = server.uploaded("orders", by_segment=True)
    counts = {item["segment"]["region"]: item["records"] for item in segments if item["segment"]}
    assert counts == {"eu": 6, None: 3}
    assert server.records("orders") == 9


def test_a_total_sent_beside_its_segments_is_added_to_them_as_at_whylabs(server):
    upload(server, zip_of(file_of(2, region="eu"), file_of(2)))

    assert server.records("orders") == 4


def test_one_url_counts_once_however_often_it_is_filled(server, valkey):
    url, file = plain_url(server), file_of(3)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: server.http.put(url, content=file), range(8)))

    assert {reply.status_code for reply in replies} == {200}
    assert server.records("orders") == 3
    assert len(valkey.client.keys("*:piece:*")) == 1


def test_the_same_file_counts_again_unless_it_shares_an_idempotency_key(server):
    for headers in [{}, {}, {"X-WHYLABS-IDEMPOTENCY-KEY": "a"}, {"X-WHYLABS-IDEMPOTENCY-KEY": "a"}]:
        upload(server, file_of(1), headers=headers).raise_for_status()

    assert server.records("orders") == 3


def test_a_trace_id_is_found_once_its_file_has_arrived(server):
    assert traces(server, "run-7") == []
    upload(server, file_of(1, {"whylabs.traceId": "run-7"}))

    assert traces(server, "run-7") == [{"traceId": "run-7", "datasetTimestamp": TEN_O_CLOCK * 1000}]


def test_a_url_from_one_server_works_at_another_on_the_same_store(start_server):
    first, second = start_server(), start_server()

    second.http.put(plain_url(first).replace(first.url, second.url), content=file_of(2))

    assert first.records("orders") == 2


def test_urls_start_with_the_public_url(start_server):
    server = start_server(serve={"public_url": "http://localhost:1/profiles/"})

    assert plain_url(server).startswith("http://localhost:1/profiles/v1/uploads/")


def test_an_altered_or_expired_url_is_refused(start_server):
    clock = Clock()
    server = start_server(clock)
    url = plain_url(server)
    altered = [url.replace("signature=", "signature=x"), url.replace("/uploads/", "/uploads/x")]

    assert [server.http.put(url, content=file_of(1)).status_code for url in altered] == [403, 403]
    clock.now += 15 * 60 + 1
    assert "expired" in server.http.put(url, content=file_of(1)).json()["message"]
    assert server.records("orders") == 0


@pytest.mark.parametrize(
    "options", [{"dataset": "a}b"}, {"dataset": "../x"}, {"time": 10**15}, {"time": -62 * 10**12}]
)
def test_a_bad_dataset_or_time_gets_an_error_in_the_whylabs_shape(server, options):
    reply = ask_plain(server, **options)

    assert reply.status_code == 400
    assert reply.json().keys() == {"message", "requestId", "type"}


def test_an_upload_dated_far_ahead_does_not_bring_centuries_of_days(server):
    upload(server, file_of(1), time=200 * 10**9)

    reply = server.http.get("/api/v1/datasets/orders/quality", params={"source": "uploaded"})
    assert "8307-10-01" in reply.text
    assert len(reply.text) < 10_000


def test_a_dataset_name_beyond_ascii_travels_percent_encoded(server):
    upload(server, file_of(1), dataset="best%C3%A4llningar")

    assert server.records("beställningar") == 1


def test_a_body_over_the_limit_is_refused_with_or_without_a_declared_length(start_server):
    server = start_server(serve={"max_upload": "10KB"})

    assert upload(server, bytes(10_001)).status_code == 413
    assert upload(server, iter([bytes(6000), bytes(6000)])).status_code == 413
    assert server.http.post("/v1/transaction", content=bytes(5 * 2**20)).status_code == 413


def test_bad_files_are_refused_with_the_cause_and_leave_nothing(start_server, valkey, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 10)
    monkeypatch.setattr("stream.store.uploads._BATCH_BYTES", 1)
    server = start_server(serve={"max_upload": "1MB", "max_unpacked": "2MB"})
    good = file_of(3)
    cases = {
        "not a whylogs v1 file": b"",
        "cut short": good[:-5],
        "'1.bin' in the ZIP": zip_of(good, b"text"),
        "'0.bin' in the ZIP": zip_of(zip_of(good)),
        "cannot be read": zip_of(good)[:-30],
        "no files": zip_of(),
        "over max_upload": zip_of(bytes(1_000_001)),
        "over max_unpacked": zip_of(*[bytes(900_000)] * 3),
        "stored or deflated": zip_of(good, method=zipfile.ZIP_BZIP2),
        "more than 10 files": zip_of(*[good] * 11),
    }

    for cause, file in cases.items():
        reply = upload(server, file)
        assert (reply.status_code, cause in reply.json()["message"]) == (400, True), cause

    assert valkey.client.keys("*:piece:*") == []
    assert upload(server, good).status_code == 200


def test_a_zip_that_understates_its_size_is_not_unpacked(server):
    bomb = bytearray(zip_of(bytes(100 * 2**20)))
    struct.pack_into("<I", bomb, bomb.rindex(b"PK\x01\x02") + 24, 1000)
    url = plain_url(server)

    tracemalloc.start()
    reply = server.http.put(url, content=bytes(bomb))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert reply.status_code == 400
    assert peak < 20 * 2**20


def test_an_upload_takes_little_memory_until_its_turn_to_be_read(server):
    url, peaks = plain_url(server), []

    def slow_sender():
        for _ in range(1024):
            yield bytes(2**16)
        peaks.append(tracemalloc.get_traced_memory()[1])

    tracemalloc.start()
    try:
        reply = server.http.put(url, content=slow_sender())
    finally:
        tracemalloc.stop()

    assert reply.status_code == 400
    assert peaks[0] < 16 * 2**20


def test_a_store_that_turns_us_away_is_not_blamed_on_the_upload(server, valkey):
    url = plain_url(server)

    valkey.client.execute_command("ACL SETUSER default -@scripting")
    reply = server.http.put(url, content=file_of(2))

    assert reply.status_code == 503  # after a 400, a sink would give the delivery up
    assert str(valkey.port) not in reply.json()["message"]


@pytest.mark.parametrize(("harm", "heal"), [("stop", "start"), ("fill", "make_room")])
def test_a_store_that_is_down_or_full_gets_503_and_the_retry_counts(server, valkey, harm, heal):
    url = plain_url(server)

    getattr(valkey, harm)()
    reply = server.http.put(url, content=file_of(2))
    getattr(valkey, heal)()

    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
    assert str(valkey.port) not in reply.json()["message"]
    assert server.http.put(url, content=file_of(2)).status_code == 200
    assert server.records("orders") == 2
