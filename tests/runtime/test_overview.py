import msgspec
import pytest

from stream.clock import DAY
from stream.config.store import Retention
from stream.profile.keys import ProfileKey
from stream.store import instances
from stream.store.checkpoints import Gap
from stream.store.forecast import bytes_in_a_year
from stream.web.overview import overview
from stream.web.status import InstanceStatus, WorkerStatus
from tests.store.writer import MONDAY, ORDERS, Writer, profile_messages
from tests.support.waiting import wait_until


def problems(store):
    return " ".join(overview(store, Retention()).problems)


def test_a_report_expires_unless_it_is_renewed_and_a_full_store_takes_it(store, valkey):
    store.call("PING")
    valkey.fill()
    instances.report(store, "killed", b"killed", lifetime=1)
    instances.report(store, "alive", b"alive", lifetime=600)

    wait_until(lambda: instances.live_reports(store) == [b"alive"])


def test_a_dataset_shows_its_latest_day_and_what_waits_for_each_sink(store):
    writer = Writer(store, sinks=["platform"])
    writer.write({(0, "eu"): 5, (24, "eu"): 2, (25, "us"): 1})
    writer.merge()

    found = overview(store, Retention())
    (dataset,) = found.datasets
    assert (dataset.latest_day.start, dataset.latest_day.records) == (MONDAY + DAY, 3)
    assert dataset.sinks["platform"].pending == 3
    assert found.problems == []


@pytest.mark.parametrize(
    ("others", "reported"), [([b"\0\0\0\0\1\2"] * 3, True), ([None] * 3, False), ([b"x"], False)]
)
def test_a_topic_that_mostly_cannot_be_decoded_is_reported(store, others, reported):
    Writer(store).commit({ProfileKey(MONDAY): profile_messages([b"{}", *others])})

    assert ("3 of 4 messages cannot be decoded. They look like Avro" in problems(store)) == reported
    assert bool(problems(store)) == reported


def test_hours_that_pile_up_are_reported_unless_a_process_delivers_them(store):
    writer = Writer(store, sinks=["retired"])
    writer.write({(hour, None): 1 for hour in range(60)})
    writer.merge()
    assert "60 hours wait for the sink retired" in problems(store)

    worker = WorkerStatus("sink:retired", 0, 0, 0, None)
    running = InstanceStatus(("sink",), "host", 1, "", None, 0, (), (), (worker,), None, None)
    instances.report(store, "sink", msgspec.json.encode(running), lifetime=600)
    assert not problems(store)


def test_a_halt_is_reported_with_no_consumer_running(store):
    writer = Writer(store)
    writer.write({(0, "eu"): 1})
    writer.checkpoints.halt(0, "orders is halted")

    assert problems(store) == "orders is halted"


def test_lost_offsets_are_a_problem_for_a_day_and_stay_in_the_total(store):
    writer = Writer(store)
    writer.write({(0, "eu"): 1})
    writer.checkpoints.commit(0, [], {}, [Gap("orders", 0, 10, 40, noticed_at=MONDAY)])

    soon = overview(store, Retention(), clock=lambda: MONDAY + DAY - 1)
    later = overview(store, Retention(), clock=lambda: MONDAY + DAY + 1)
    assert ["30 offsets left Kafka" in problem for problem in soon.problems] == [True]
    assert (later.problems, later.datasets[0].offsets_lost) == ([], 30)


def test_the_forecast_from_two_days_is_near_what_six_days_of_hours_take(store, valkey):
    def write_days(days):
        hours = range(days.start * 24, days.stop * 24)
        writer.write({(hour, region): 200 for hour in hours for region in ("eu", "us")})
        writer.merge()

    writer = Writer(store)
    write_days(range(2))
    without_hours = bytes_in_a_year(store, ORDERS, Retention(hours=0))
    forecast = bytes_in_a_year(store, ORDERS, Retention(hours=6 * DAY)) - without_hours
    write_days(range(2, 6))

    hour_keys = valkey.client.keys(ORDERS.key("hour", "1*"))
    assert forecast == pytest.approx(sum(map(valkey.client.memory_usage, hour_keys)), rel=0.1)


def test_a_store_that_will_fill_is_reported_before_it_does(store, valkey):
    writer = Writer(store)
    writer.write({(hour, f"r{n}"): 2000 for hour in range(2) for n in range(20)})
    writer.merge()
    valkey.client.config_set("maxmemory", "8mb")

    assert "will fill within a year" in problems(store)
