from collections import defaultdict

from stream.clock import HOUR
from stream.config.monitors import Monitor
from stream.profile.keys import iso_time
from stream.quality.alerts import Subject
from stream.quality.monitors.readings import take_reading
from tests.monitors.traffic import NOTHING, Replay
from tests.support.flights import flight_lines
from tests.support.profiles import profiles_of

BLIZZARD = "2013-02-08", "2013-02-09"


def test_the_default_monitors_flag_the_blizzard_and_under_a_tenth_of_the_other_days():
    lines = flight_lines()
    batches = [lines[at : at + 20_000] for at in range(0, len(lines), 20_000)]
    profiles = profiles_of(*batches, time_field="time_hour")
    hours = {key.start: take_reading(profile) for key, profile in profiles.items()}
    replay, firing = Replay(), defaultdict(set)
    for hour in range(min(hours), max(hours) + HOUR, HOUR):
        replay.show(hour, hours.get(hour, NOTHING))
        firing[iso_time(hour)[:10]] |= {alert.subject for alert in replay.watch.firing}

    others = [bool(subjects) for day, subjects in firing.items() if day not in BLIZZARD]
    print(f"{sum(others)} of {len(others)} other days have an alert firing in some hour")
    assert all(Subject(Monitor.NULL_RATE, "dep_time") in firing[day] for day in BLIZZARD)
    assert sum(others) < 0.1 * len(others)
