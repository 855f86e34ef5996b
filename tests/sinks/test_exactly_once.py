"""Crashes, lost replies and races, against a receiver that adds up whatever it gets."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from sinks.errors import SinkError
from sinks.forwarder import Forwarder
from sinks.outbox import Taken
from stream.clock import DAY, HOUR
from tests.sinks.depot import TEN, Crash, count_records, crash_at, once_at
from tests.support.flawed_whylabs import (
    FlawedWhyLabs,
    answer,
    fail_after_copying,
    hang_up,
    lose_reply,
)

POINTS = [
    "delivery.sealed",
    "delivery.started",
    "delivery.staged",
    "delivery.bound",
    "delivery.committing",
    "delivery.committed",
]
CALLS = ["start", "write", "put", "status", "commit"]


@pytest.fixture(autouse=True)
def _two_windows(depot):
    depot.write(TEN - HOUR, TEN)


def assert_delivered_once(depot, receiver):
    assert count_records(receiver.received()) == depot.written
    figures = depot.outbox.figures()
    assert (figures.pending, figures.waiting, figures.in_doubt) == (0, 0, 0)


def crash(depot, receiver, point):
    with pytest.raises(Crash):
        depot.to_api(receiver, crash_at(point)).drain()


def tear_commit(depot, receiver):
    """One window is ingested and the other is not."""
    receiver.on("commit", fail_after_copying(1))
    depot.run(depot.to_api(receiver))
    assert len(receiver.ingested) == 1


def abort_everything(receiver):
    for transaction in receiver.transactions.values():
        transaction.aborted = True


@pytest.mark.parametrize("point", POINTS)
def test_a_crash_and_a_restart_deliver_once(depot, receiver, point):
    crash(depot, receiver, point)
    depot.to_api(receiver).drain()
    assert_delivered_once(depot, receiver)


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize("pause", [0, DAY])
def test_a_sink_that_freezes_while_another_takes_over_adds_nothing(depot, receiver, point, pause):
    def take_over():
        depot.to_api(receiver).drain()
        depot.sleep(pause)

    depot.to_api(receiver, once_at(point, take_over)).drain()
    assert_delivered_once(depot, receiver)
    assert all(transaction.aborted for transaction in receiver.transactions.values())


def test_a_merge_that_is_under_way_does_not_bring_back_what_was_sealed(depot, receiver):
    forwarder = depot.to_api(receiver)
    depot.merger_reached = once_at("merge.computed", forwarder.drain)
    depot.write(TEN)
    forwarder.drain()
    assert len(receiver.calls("commit")) == 2
    assert_delivered_once(depot, receiver)


def test_a_delivery_that_is_finished_while_it_is_read_never_looks_whole(depot):
    depot.write(TEN - 2 * HOUR, regions=list(map(str, range(450))))
    depot.outbox.seal(before=TEN)
    (delivery,) = depot.outbox.waiting(1)
    files = depot.outbox.files(delivery)
    next(files)
    depot.outbox.finish([delivery])
    with pytest.raises(Taken):
        list(files)


def test_two_sinks_in_parallel_share_a_backlog(depot, receiver):
    depot.write(*range(TEN - 300 * HOUR, TEN, HOUR), regions=["eu"])
    with ThreadPoolExecutor() as pool:
        list(pool.map(Forwarder.drain, [depot.to_api(receiver), depot.to_api(receiver)]))
    assert_delivered_once(depot, receiver)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("fault", [lose_reply, hang_up, answer(500)], ids=["lost", "cut", "500"])
def test_a_fault_in_any_call_delivers_once(depot, receiver, call, fault):
    receiver.on(call, fault)
    depot.to_api(receiver).drain()
    assert_delivered_once(depot, receiver)
    assert depot.outbox.figures().retries == 1


def test_an_upload_that_vanishes_aborts_the_transaction(depot, receiver):
    receiver.on("put", answer(200))
    depot.to_api(receiver).drain()
    assert len(receiver.calls("abort")) == 1
    assert_delivered_once(depot, receiver)


def test_a_torn_commit_is_completed_on_the_same_day(depot, receiver):
    tear_commit(depot, receiver)
    depot.sleep(12 * HOUR)
    depot.to_api(receiver).drain()
    assert_delivered_once(depot, receiver)


@pytest.mark.parametrize("pause", [DAY, 13 * HOUR - 360], ids=["next day", "23:59"])
def test_a_torn_commit_is_never_repeated_on_another_day(depot, receiver, pause):
    tear_commit(depot, receiver)
    depot.sleep(pause)
    depot.to_api(receiver).drain()
    assert len(receiver.calls("commit")) == 1
    (doubt,) = depot.outbox.doubts()  # The other's trace proved that it had arrived.
    assert doubt.delivery.start == TEN

    depot.outbox.send_again([doubt.delivery])
    depot.to_api(receiver).drain()
    assert_delivered_once(depot, receiver)


def test_deliveries_in_doubt_block_no_others_not_even_of_their_window(depot, receiver):
    receiver.serves_traces = False
    tear_commit(depot, receiver)
    depot.sleep(DAY)
    depot.write(TEN, regions=["asia"])
    depot.to_api(receiver).drain()
    assert depot.outbox.figures().in_doubt == 2
    assert count_records(receiver.received())["orders", TEN, (("region", "asia"),)] == 3


def test_deliveries_are_parked_even_if_their_traces_cannot_be_read(depot, receiver):
    tear_commit(depot, receiver)
    depot.sleep(DAY)
    receiver.on("trace", *[answer(500)] * 100)
    depot.to_api(receiver).drain()
    assert ["traces could not" in doubt.reason for doubt in depot.outbox.doubts()] == [True] * 2


def test_a_crash_between_the_abort_and_the_parking_still_parks(depot, receiver):
    tear_commit(depot, receiver)
    depot.sleep(DAY)
    crash(depot, receiver, "delivery.stopped")
    depot.to_api(receiver).drain()
    assert (len(receiver.ingested), depot.outbox.figures().in_doubt) == (1, 1)


def test_a_sink_that_wakes_after_its_deliveries_were_sent_again_adds_nothing(depot, receiver):
    def a_day_passes():
        depot.sleep(DAY)
        other = depot.to_api(receiver)
        other.drain()
        depot.outbox.send_again([doubt.delivery for doubt in depot.outbox.doubts()])
        other.drain()

    depot.to_api(receiver, once_at("delivery.committing", a_day_passes)).drain()
    assert_delivered_once(depot, receiver)


@pytest.mark.parametrize(("pause", "traces"), [(DAY, False), (4 * DAY, True)])
def test_a_lost_commit_reply_is_resolved_days_later(depot, receiver, pause, traces):
    receiver.serves_traces = traces
    crash(depot, receiver, "delivery.committed")
    depot.sleep(pause)
    depot.to_api(receiver).drain()
    assert_delivered_once(depot, receiver)


def test_an_unknown_transaction_past_its_expiry_is_not_taken_for_committed(depot, receiver):
    crash(depot, receiver, "delivery.committing")
    receiver.transactions.clear()
    depot.sleep(4 * DAY)
    depot.to_api(receiver).drain()
    assert (receiver.received(), depot.outbox.figures().in_doubt) == ([], 2)


@pytest.mark.parametrize("mishap", [abort_everything, lambda api: api.transactions.clear()])
def test_a_transaction_that_ends_before_any_commit_is_replaced(depot, receiver, mishap):
    crash(depot, receiver, "delivery.bound")
    mishap(receiver)
    depot.to_api(receiver).drain()
    assert_delivered_once(depot, receiver)


def test_an_abort_after_a_torn_commit_is_no_reason_to_send_again(depot, receiver):
    tear_commit(depot, receiver)
    abort_everything(receiver)
    depot.to_api(receiver).drain()
    assert (len(receiver.ingested), depot.outbox.figures().in_doubt) == (1, 1)


@pytest.mark.parametrize("status", [401, 429])
def test_a_commit_that_was_turned_away_can_be_made_on_another_day(depot, receiver, status):
    receiver.on("commit", answer(status))
    depot.run(depot.to_api(receiver))
    depot.sleep(DAY)
    depot.to_api(receiver).drain()
    assert_delivered_once(depot, receiver)


def test_a_400_for_another_reason_is_not_taken_for_committed(depot, receiver):
    receiver.on("commit", hang_up, answer(400, "Malformed request"))
    depot.run(depot.to_api(receiver), seconds=60)
    assert_delivered_once(depot, receiver)


@pytest.mark.parametrize(("point", "in_doubt"), [("delivery.bound", 0), ("delivery.committing", 2)])
def test_a_new_endpoint_is_never_asked_about_an_old_transaction(depot, receiver, point, in_doubt):
    crash(depot, receiver, point)
    moved = FlawedWhyLabs(depot.clock)
    depot.to_api(moved).drain()
    moved.stop()
    assert (depot.outbox.figures().in_doubt, len(moved.ingested)) == (in_doubt, 2 - in_doubt)


@pytest.mark.parametrize("seed", range(5))
def test_random_faults_and_races_over_weeks_lose_nothing_and_double_nothing(depot, receiver, seed):
    chance = random.Random(seed)
    faults = [lose_reply, hang_up, answer(429), answer(503), fail_after_copying(1)]

    def misbehave(server, request):
        if request.call == "commit" and chance.random() < 0.6:
            return chance.choice(faults)(server, request)
        if chance.random() < 0.05:
            return chance.choice(faults[:-1])(server, request)
        return server.act(request)

    def interrupt(point):
        if chance.random() < 0.05:
            raise Crash(point)
        if chance.random() < 0.1:
            depot.run(rival)

    receiver.outage = misbehave
    forwarder, rival = depot.to_api(receiver, interrupt), depot.to_api(receiver)
    for _ in range(40):
        depot.write(*chance.sample(range(TEN - 9 * HOUR, TEN, HOUR), 2), regions=["eu"])
        depot.sleep(chance.choice([60, HOUR, 9 * HOUR, 4 * DAY]))
        with suppress(Crash, SinkError):
            forwarder.step()

    receiver.outage = None
    rival.drain()
    # Traces prove every arrival here, so what is left in doubt is what did not arrive.
    depot.outbox.send_again([doubt.delivery for doubt in depot.outbox.doubts()])
    rival.drain()
    assert_delivered_once(depot, receiver)
