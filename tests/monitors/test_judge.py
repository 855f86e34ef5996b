from functools import cache

import numpy as np
import pytest

from stream.clock import DAY, HOUR, WEEK
from stream.config.monitors import Monitor, Monitors
from stream.quality.alerts import Subject, Watch
from stream.quality.drift import compare
from stream.quality.monitors.readings import take_reading
from stream.quality.monitors.silence import listen
from tests.monitors.traffic import MONDAY, Replay
from tests.support.profiles import profile_of

EU, US, ASIA = ((("region", name),) for name in ("eu", "us", "asia"))
TODAY = MONDAY + 3 * DAY


@cache
def orders(records=400, nulls=4, mean=50, garbage=0, user=True, channel="web", promo=False):
    prices = np.random.default_rng(0).normal(mean, 10, records).tolist()
    values = [
        {"price": None if n < nulls else price, "channel": channel if n % 2 else "app"}
        | ({"user": {"age": n % 50, "tags": ["a"]}} if user else {})
        | ({"promo": {"code": "x"}} if promo else {})
        for n, price in enumerate(prices)
    ]
    return take_reading(profile_of([*values, *[b"{"] * garbage]))


def after_three_days(segments=(), **settings):
    replay = Replay(**settings)
    for hour in range(MONDAY, TODAY, HOUR):
        assert replay.show(hour, orders(), dict.fromkeys(segments, orders())) == []
    return replay


def told(alerts):
    return [str(alert) for alert in alerts]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"nulls": 100}, "price is null or missing in 25% (usually 1%)"),
        ({"garbage": 100}, "incorrect messages make up 20% (usually 0%)"),
        ({"user": False}, "user has vanished (usually in 100%)"),
        ({"promo": True}, "promo is a new field, in 100%"),
        ({"channel": "?"}, 'channel has drifted (Hellinger 0.71): "web" is 0% (was 50%)'),
        ({"records": 50, "nulls": 0}, "50 messages in an hour that usually has at least 400"),
        ({"records": 4000}, "4,000 messages in an hour that usually has at most 400"),
    ],
)
def test_a_fault_raises_one_alert_in_plain_words(fault, words):
    assert told(after_three_days().show(TODAY, orders(**fault))) == [words]


@pytest.mark.parametrize(
    ("settings", "fault", "words"),
    [
        ({"max_null_rate": {"price": 0.02}}, {"nulls": 9}, "(the limit is 2%)"),
        ({"max_incorrect_share": 0}, {"garbage": 1}, "(the limit is 0%)"),
        ({"min_volume": 400}, {"records": 399}, "(the least allowed is 400)"),
        ({"max_volume": 400}, {"records": 401}, "(the most allowed is 400)"),
    ],
)
def test_a_fixed_threshold_needs_no_history(settings, fault, words):
    replay = Replay(**settings)

    assert replay.show(MONDAY, orders()) == []
    [alert] = replay.show(MONDAY + HOUR, orders(**fault))
    assert alert.summary.endswith(words)


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"max_null_rate": {"price": 0.5}}, {"nulls": 100}),
        ({"max_drift": {"price": 0.5}}, {"mean": 58}),
        ({"disabled": ["drift"]}, {"mean": 58}),
        ({"ignore": ["user"]}, {"user": False}),
    ],
)
def test_settings_quieten_what_the_defaults_would_raise(settings, fault):
    assert after_three_days().show(TODAY, orders(**fault))
    assert after_three_days(**settings).show(TODAY, orders(**fault)) == []


def test_rates_are_judged_in_the_first_minutes_and_volume_is_not():
    replay = after_three_days()

    assert replay.show(TODAY, orders(records=2, nulls=2), full=False) == []
    [alert] = replay.show(TODAY, orders(records=12, nulls=12), full=False)
    assert alert.subject == Subject(Monitor.NULL_RATE, "price")


def test_a_lasting_fault_fires_once_and_does_not_resolve_by_joining_its_baseline():
    replay = after_three_days()
    hours = range(TODAY, TODAY + 2 * DAY, HOUR)

    [alert] = [alert for hour in hours for alert in replay.show(hour, orders(nulls=100))]
    assert [firing.id for firing in replay.watch.firing] == [alert.id]

    replay.show(hours.stop, orders())
    [ended] = replay.watch.recent
    assert (ended.since, ended.until, ended.accepted) == (TODAY, hours.stop, False)


def test_a_shift_that_lasts_a_day_is_accepted_and_not_called_mended():
    replay = after_three_days()
    hours = range(TODAY, TODAY + 5 * DAY, HOUR)

    assert len([alert for hour in hours for alert in replay.show(hour, orders(mean=60))]) == 1
    assert [alert.accepted for alert in replay.watch.firing + replay.watch.recent] == [True]


def test_an_incident_has_no_echo_on_the_next_day():
    replay = after_three_days()
    replay.show(TODAY, orders(mean=500))

    assert not any(replay.show(at, orders()) for at in range(TODAY + HOUR, TODAY + 2 * DAY, HOUR))


def test_a_fault_in_one_segment_is_raised_there_though_the_total_hides_it():
    replay = after_three_days([EU, US, ASIA])

    raised = replay.show(TODAY, orders(), {EU: orders(mean=70), US: orders(), ASIA: orders(0)})

    assert [alert.subject for alert in raised] == [
        Subject(Monitor.DRIFT, "price", EU),
        Subject(Monitor.VOLUME, None, ASIA),
    ]
    assert str(raised[0]).startswith("Where region=eu: price has drifted (KS 0.")


def test_a_fault_in_every_segment_is_one_alert():
    replay, broken = after_three_days([EU, US, ASIA]), orders(nulls=100)

    [alert] = replay.show(TODAY, broken, dict.fromkeys([EU, US, ASIA], broken))
    assert alert.subject.segment == ()


def test_a_field_that_is_now_redacted_shows_no_value_not_even_an_earlier_one():
    def hour(value, **privacy):
        return profile_of([{"channel": value}] * 200, privacy=privacy)

    replay = Replay()
    for at in range(MONDAY, TODAY, HOUR):
        replay.show(at, take_reading(hour("web")))

    hidden = hour("app", redact=["channel"])
    assert replay.show(TODAY, take_reading(hidden)) == compare(hour("web"), hidden) == []
    assert replay.show(TODAY + HOUR, take_reading(hour("app")))


def test_an_id_is_watched_for_drift_only_on_request():
    def raised(**settings):
        replay = Replay(**settings)
        usual, moved = (take_reading(profile_of([{"shopId": n}] * 200)) for n in (1, 2))
        for at in range(MONDAY, TODAY, HOUR):
            replay.show(at, usual)
        return replay.show(TODAY, moved)

    assert raised() == []
    assert len(raised(max_drift={"shopId": 0.3})) == 1


def test_nightly_jobs_and_weekends_are_learned():
    def usual(hour):
        if hour % DAY == 3 * HOUR:
            return orders(records=2000, nulls=1000, mean=90)
        return (
            orders(records=100, nulls=1, mean=70) if (hour - MONDAY) % WEEK >= 5 * DAY else orders()
        )

    replay, monday = Replay(), MONDAY + 2 * WEEK
    raised = [a for hour in range(MONDAY, monday, HOUR) for a in replay.show(hour, usual(hour))]

    assert [alert for alert in raised if alert.since >= MONDAY + WEEK] == []
    for hour in range(monday, monday + 12 * HOUR, HOUR):
        assert replay.show(hour, usual(hour)) == []
    [alert] = replay.show(monday + 12 * HOUR, orders(records=100, nulls=1))
    assert alert.subject.monitor is Monitor.VOLUME


def silences(sends, days, **settings):
    """When silence was raised, for a topic that has a message whenever `sends(elapsed)`."""
    watch, offsets, raised = Watch(), 0, []
    for elapsed in range(0, days * DAY, 300):
        offsets += sends(elapsed)
        listen(watch, Monitors(**settings), offsets, MONDAY + elapsed)
        raised += [elapsed for n in watch.announce(0) if n.alert.until is None]
    return raised


def test_a_topic_that_sleeps_at_night_is_silent_only_when_it_fails_to_wake():
    def office_hours(elapsed):
        return 9 * HOUR <= elapsed % DAY < 17 * HOUR and elapsed < 4 * DAY

    [late] = [at for at in silences(office_hours, days=5) if at > 2 * DAY]
    assert 4 * DAY + 9 * HOUR < late <= 4 * DAY + 12 * HOUR


def test_an_hourly_batch_is_not_silence_unless_a_fixed_threshold_says_so():
    def hourly(elapsed):
        return elapsed % HOUR == 0

    assert silences(hourly, days=3) == []
    assert len(silences(hourly, days=1, max_silence="30m")) == 24
