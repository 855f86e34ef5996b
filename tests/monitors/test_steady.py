"""Thirty steady days, and four faults. `python -m tests.monitors.test_steady 1 2 3` tries seeds."""

import sys
from copy import deepcopy

from stream.clock import DAY, HOUR
from stream.config.monitors import Monitor
from stream.quality.alerts import Subject
from stream.quality.monitors.silence import SILENCE, listen
from tests.monitors.traffic import MONDAY, Replay, hour_of_orders, reading_of

DAYS = 30
FAULT_HOURS = range(MONDAY + 20 * DAY + 3 * HOUR, MONDAY + DAYS * DAY, 30 * HOUR)
"""At the daily low and high, and between."""
FAULTS = {
    Subject(Monitor.NULL_RATE, "price"): lambda frame: frame.assign(
        price=frame["price"].mask(frame.index % 11 == 0)  # with the usual 1%, 10%
    ),
    Subject(Monitor.DRIFT, "weight"): lambda frame: frame.assign(weight=frame["weight"] + 5),
    Subject(Monitor.SCHEMA, "quantity"): lambda frame: frame.astype({"quantity": str}),
}


def branch(replay):
    other = Replay()
    other.watch = deepcopy(replay.watch)
    other.readings = {segment: dict(known) for segment, known in replay.readings.items()}
    return other


def missed_faults(replay, frame, hour):
    for subject, spoil in FAULTS.items():
        raised = branch(replay).show(hour, reading_of(spoil(frame)))
        if [alert.subject for alert in raised] != [subject]:
            yield hour, subject, raised
    silent = branch(replay)
    listen(silent.watch, silent.settings, replay.watch.pulse.end_offsets, hour + 15 * 60)
    if not silent.watch.find(SILENCE):
        yield hour, SILENCE, []


def steady_month(seed):
    """The false alerts and the missed faults. Each hour is also judged early in its course."""
    replay, false, missed = Replay(), [], []
    for hour in range(MONDAY, MONDAY + DAYS * DAY, HOUR):
        frame = hour_of_orders(seed, hour)
        listen(replay.watch, replay.settings, hour, hour)
        if hour in FAULT_HOURS:
            missed += missed_faults(replay, frame, hour)
        if hour % (5 * HOUR) == 0:
            false += replay.show(hour, reading_of(frame[: len(frame) // 6]), full=False)
        false += replay.show(hour, reading_of(frame))
    return false, missed


def test_a_steady_month_has_one_false_alert_at_most_and_each_fault_is_caught_in_its_hour():
    false, missed = steady_month(seed=101)

    assert len(false) <= 1
    assert missed == []


if __name__ == "__main__":
    for seed in sys.argv[1:]:
        print(seed, *steady_month(int(seed)), flush=True)
