"""What is sent and when, on good days and through outages."""

import pytest

from sinks.errors import Rejected, Unreachable
from stream.clock import DAY, HOUR
from stream.profile.keys import ProfileKey
from stream.profile.whylogs import from_whylogs
from tests.sinks.depot import TEN, count_records
from tests.support.flawed_whylabs import answer
from tests.support.profiles import profile_of

EU = (("region", "eu"),)


def test_one_record_then_silence_is_delivered_after_its_hour_and_the_grace(depot, receiver):
    depot.now = TEN + 20 * 60
    depot.write(TEN, regions=["eu"], count=1)
    forwarder = depot.to_api(receiver)
    depot.run(forwarder, seconds=41 * 60)
    assert receiver.requests == []
    depot.run(forwarder, seconds=60)
    assert count_records(receiver.received()) == {("orders", TEN, EU): 1}


def test_a_late_record_joins_its_own_hour_once_in_the_next_round(depot, receiver):
    forwarder = depot.to_api(receiver)
    depot.write(TEN, regions=["eu"])
    depot.run(forwarder)
    depot.write(TEN, regions=["eu"], count=1)
    depot.run(forwarder, seconds=600)
    assert count_records(receiver.received()) == {("orders", TEN, EU): 3}
    depot.run(forwarder, seconds=2 * HOUR)
    assert count_records(receiver.received()) == {("orders", TEN, EU): 4}


def test_drain_sends_the_open_hour_too_and_leaves_nothing_behind(depot, receiver, valkey):
    depot.write(TEN, TEN + HOUR)
    depot.to_api(receiver).drain()
    assert count_records(receiver.received()) == depot.written
    assert [upload.extension for upload in receiver.ingested.values()] == ["ZIP", "ZIP"]
    left = valkey.client.keys("*outbox*") + valkey.client.keys("*pending*")
    assert [key.rpartition(b":")[2] for key in left] == [b"totals"]
    figures = depot.outbox.figures()
    assert (figures.delivered, figures.transactions, figures.oldest_undelivered) == (2, 1, None)


def test_a_daily_window_is_one_file_per_segment_once_the_day_has_ended(depot, receiver):
    forwarder = depot.to_api(receiver, window=DAY)
    depot.write(TEN - HOUR, TEN, regions=["eu"])
    depot.run(forwarder)
    assert receiver.requests == []
    depot.sleep(DAY)
    depot.run(forwarder)
    assert len(receiver.received()) == 1
    assert count_records(receiver.received()) == {("orders", TEN - 10 * HOUR, EU): 6}


def test_awkward_segment_values_arrive_distinct_with_the_delivery_as_trace(depot, receiver):
    depot.write(TEN, regions=[None, "", "null", "a=b&c", "../é"])
    depot.outbox.seal(before=depot.now)
    (delivery,) = depot.outbox.waiting(10)
    depot.to_api(receiver).drain()
    assert count_records(receiver.received()) == depot.written
    traces = {from_whylogs(file).metadata["whylabs.traceId"] for *_, file in receiver.received()}
    assert traces == {delivery.id}


def test_an_hour_of_skipped_messages_alone_uploads_nothing(depot, receiver):
    depot.publish({ProfileKey(TEN): profile_of([b"not JSON"])})
    depot.to_api(receiver).drain()
    assert not receiver.calls("put")
    assert depot.outbox.figures().waiting == 0


def test_a_backlog_past_the_listing_limit_arrives_whole_on_one_connection(depot, receiver):
    depot.write(*range(TEN - 520 * HOUR, TEN, HOUR), regions=["eu"])
    depot.run(depot.to_api(receiver))
    assert count_records(receiver.received()) == depot.written
    assert len(receiver.calls("commit")) >= 3
    assert receiver.connections == 1


def test_a_full_store_is_still_sealed_and_delivered_through_a_failure(depot, receiver, valkey):
    depot.write(TEN)
    valkey.fill()
    receiver.on("commit", answer(503))
    depot.to_api(receiver).drain()
    assert count_records(receiver.received()) == depot.written


def test_ten_minutes_of_503_and_a_restart_deliver_once(depot, receiver):
    depot.write(TEN)
    sealed_at = depot.now
    receiver.outage = answer(503)
    depot.run(depot.to_api(receiver), seconds=300)
    restarted = depot.to_api(receiver)
    depot.run(restarted, seconds=300)
    with pytest.raises(Unreachable, match="503"):
        restarted.step()
    figures = depot.outbox.figures()
    assert (figures.oldest_undelivered, figures.waiting_since) == (TEN, sealed_at)
    assert figures.retries == len(receiver.requests) < 35

    receiver.outage = None
    depot.run(restarted, seconds=120)
    assert count_records(receiver.received()) == depot.written


def test_nothing_is_sent_until_retry_after_has_passed(depot, receiver):
    depot.write(TEN)
    receiver.on("start", answer(429, Retry_After=300))
    forwarder = depot.to_api(receiver)
    depot.run(forwarder, seconds=290)
    assert len(receiver.requests) == 1
    depot.run(forwarder, seconds=10)
    assert count_records(receiver.received()) == depot.written


def test_a_backlog_gets_through_a_limit_of_eight_calls_a_minute(depot, receiver):
    minutes = []

    def rate_limit(server, request):
        minutes.append(depot.now // 60)
        if minutes.count(minutes[-1]) > 8:
            return 429, {}, {"Retry-After": 60}
        return server.act(request)

    receiver.outage = rate_limit
    depot.write(*range(TEN - 6 * HOUR, TEN, HOUR))
    depot.run(depot.to_api(receiver), seconds=900)
    assert count_records(receiver.received()) == depot.written


def test_a_dataset_that_the_receiver_rejects_holds_up_no_other(depot, receiver):
    depot.write(TEN, dataset="other")
    expected = depot.written.copy()
    depot.write(TEN)
    receiver.on("start", answer(404, "No such dataset"))
    with pytest.raises(Rejected, match="No such dataset"):
        depot.to_api(receiver, datasets=["orders", "other"]).drain()
    assert count_records(receiver.received()) == expected


def test_drain_gives_up_on_a_receiver_that_stays_down(depot, receiver):
    depot.write(TEN)
    receiver.outage = answer(502)
    with pytest.raises(Unreachable, match="502"):
        depot.to_api(receiver).drain()
    assert depot.outbox.figures().waiting == 1


def test_a_window_too_large_for_the_receiver_is_parked_alone(depot, receiver):
    depot.write(TEN - 2 * HOUR, TEN)
    expected = depot.written.copy()
    depot.write(TEN - HOUR, regions=list(map(str, range(200))))
    receiver.largest_file = 20_000
    depot.to_api(receiver).drain()
    assert count_records(receiver.received()) == expected
    (doubt,) = depot.outbox.doubts()
    assert (doubt.delivery.start, "413" in doubt.reason) == (TEN - HOUR, True)


def test_a_window_that_the_receiver_would_discard_for_its_age_is_parked(depot, receiver):
    depot.write(TEN - 4 * 365 * DAY)
    expected = depot.written.copy()
    depot.write(TEN - 6 * 365 * DAY)
    depot.to_api(receiver).drain()
    assert count_records(receiver.received()) == expected
    assert ["five years" in doubt.reason for doubt in depot.outbox.doubts()] == [True]


def test_stored_bytes_that_cannot_be_read_are_parked_and_kept(depot, receiver, valkey):
    depot.write(TEN)
    expected = depot.written.copy()
    depot.write(TEN - HOUR)
    (key,) = valkey.client.keys(f"*pending*{TEN - HOUR}")
    valkey.client.hset(key, '{"region":"us"}', b"damaged")
    depot.to_api(receiver).drain()
    assert count_records(receiver.received()) == expected
    assert depot.outbox.figures().in_doubt == 1


@pytest.mark.parametrize("call", ["put", "commit"])
def test_a_window_that_always_fails_holds_up_no_other_and_arrives_in_the_end(depot, receiver, call):
    def fail_for_the_oldest(server, request):
        names = server.transactions[[*server.transactions][-1]].names
        if request.call == "commit":
            names = server.transactions[request.transaction].names
        is_oldest = any(server.uploads[name].timestamp == oldest * 1000 for name in names)
        return (500, {}) if is_oldest else server.act(request)

    oldest = TEN - 9 * HOUR
    receiver.on(call, *[fail_for_the_oldest] * 1000)
    forwarder = depot.to_api(receiver)
    depot.write(oldest)
    held_up = depot.written.copy()
    depot.run(forwarder)
    depot.write(*range(oldest + HOUR, TEN, HOUR))
    depot.run(depot.to_api(receiver), seconds=300)
    assert count_records(receiver.received()) == depot.written - held_up

    receiver.outage = lambda server, request: server.act(request)
    depot.run(forwarder, seconds=60)
    assert count_records(receiver.received()) == depot.written


def test_a_receiver_that_commits_nothing_is_left_with_few_open_transactions(depot, receiver):
    receiver.on("commit", *[answer(503)] * 1000)
    for hour in range(1, 7):
        depot.write(TEN - hour * HOUR)
        depot.run(depot.to_api(receiver), seconds=120)
    assert len(depot.outbox.shipments()) == 3
