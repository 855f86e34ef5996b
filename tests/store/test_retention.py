import pytest

from stream.clock import DAY, HOUR
from stream.profile.keys import Granularity
from stream.store.admission import StoreAdmission
from tests.store.writer import MONDAY, ORDERS

COUNTS = {(10, "eu"): 1, (11, "us"): 2}


@pytest.fixture
def age(writer):
    """Stores COUNTS, and returns a function that lets days pass."""

    def wait(days):
        writer.merge()
        writer.now += days * DAY
        writer.merge()

    writer.write(COUNTS)
    return wait


def marks(answer):
    return [(entry.profile.records, entry.partial) for entry in answer.report.entries]


def test_hours_go_seven_days_after_their_last_write(writer, age):
    age(days=6)
    assert writer.counts() == COUNTS
    writer.write({(11, "us"): 1})
    age(days=2)
    assert writer.counts() == {(11, "us"): 3}
    assert writer.counts(Granularity.DAY) == {(0, "eu"): 1, (0, "us"): 3}


def test_a_days_segments_go_after_ninety_days_and_its_total_stays(writer, store, age):
    StoreAdmission(store, ORDERS).admit("columns", {MONDAY: ["price"]}, cap=5)
    age(days=91)
    assert writer.counts(Granularity.DAY) == {}
    assert "segments of 1 day(s)" in writer.ask(by_segment=True).notes[0]
    assert (marks(writer.ask()), writer.ask().notes) == ([(3, False)], [])
    assert not store.call("EXISTS", ORDERS.admitted("columns", MONDAY))


def test_nothing_undelivered_expires(writer, age):
    age(days=1000)
    assert writer.pending("platform") == COUNTS


def test_an_hour_that_a_late_record_brings_back_is_partial(writer, age):
    age(days=8)
    writer.write({(10, "eu"): 4, (12, "eu"): 5})
    assert marks(writer.ask(granularity=Granularity.HOUR)) == [(4, True), (5, False)]
    writer.merge()
    assert marks(writer.ask(granularity=Granularity.HOUR)) == [(4, True), (5, False)]
    assert marks(writer.ask(granularity=Granularity.DAY)) == [(12, False)]


def test_a_segment_that_a_late_record_brings_back_is_partial(writer, age):
    age(days=91)
    writer.write({(10, "eu"): 4})
    assert marks(writer.ask(by_segment=True)) == [(4, True)]
    assert marks(writer.ask()) == [(7, False)]


def test_a_span_that_cuts_a_day_whose_hours_are_gone_says_so(writer, age):
    writer.write({(30, "eu"): 4})
    age(days=8)
    answer = writer.ask(start=MONDAY + 11 * HOUR)
    assert marks(answer) == [(4, True)]
    assert "1 hour(s) from 2024-01-01T11:00:00Z" in answer.to_json()["notes"][0]
    assert marks(writer.ask(start=MONDAY + 12 * HOUR)) == [(4, False)]


def test_a_drain_folds_all_that_is_due(writer, age):
    writer.write({(hour, None): 1 for hour in range(250)})
    age(days=8)
    assert (writer.counts(), writer.total()) == ({}, 253)
