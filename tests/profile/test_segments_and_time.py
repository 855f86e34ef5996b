from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from stream.clock import DAY, HOUR
from stream.config.dataset import Dataset
from stream.errors import Unavailable
from stream.profile.admission import LocalAdmission
from stream.profile.keys import OVERFLOW, OVERFLOW_SEGMENT, Granularity, iso_time
from stream.profile.profile import merge
from stream.profile.profiler import Profiler
from stream.profile.report import roll_up
from tests.support.profiles import NOW, batch_of, profile_of, profiles_of


def records_by_shop(*batches):
    profiles = profiles_of(*batches, segments=["shop"])
    return {dict(key.segment)["shop"]: profile.records for key, profile in profiles.items()}


def records_by_hour(times, **settings):
    profiles = profiles_of([{"ts": ts} for ts in times], time_field="ts", **settings)
    return {iso_time(key.start): profile.records for key, profile in profiles.items()}


def test_null_and_missing_share_a_segment_apart_from_their_spellings():
    records = [{"shop": "a"}, {"shop": None}, {}, {"shop": "nan"}, {"shop": "null"}]
    assert records_by_shop(records) == {"a": 1, None: 2, "nan": 1, "null": 1}


def test_a_null_does_not_respell_an_integer_segment():
    assert records_by_shop([{"shop": 1}], [{"shop": 1}, {"shop": None}]) == {"1": 2, None: 1}


def test_both_zeros_name_one_segment_whichever_comes_first():
    for values in [0.0, -0.0], [-0.0, 0.0]:
        (key,) = profiles_of([{"g": value} for value in values], segments=["g"])
        assert key.segment == (("g", "0.0"),)


def test_any_value_can_name_a_segment():
    shops = [1, "1", 1.5, True, "", [1], {"a": 1}, 2**70, "x" * 5000 + "a", "x" * 5000 + "b"]
    found = records_by_shop([{"shop": shop} for shop in shops])
    assert found.keys() > {"1", "1.5", "true", "", "[array]", "[object]", str(2**70)}
    assert (len(found), found["1"]) == (9, 2)
    assert max(map(len, found)) < 256


def test_segments_combine_fields_and_reach_into_objects():
    records = [{"a": {"b": b}, "c": c} for b, c in ["xy", "xy", "xz", "wy"]]
    profiles = profiles_of(records, segments=["c", "a.b"])
    assert {key.segment: profile.records for key, profile in profiles.items()} == {
        (("a.b", "x"), ("c", "y")): 2,
        (("a.b", "x"), ("c", "z")): 1,
        (("a.b", "w"), ("c", "y")): 1,
    }


def test_a_hundred_thousand_segments_overflow_and_totals_stay_exact():
    batches = [
        [{"shop": n, "v": n} for n in range(at, at + 10_000)] for at in range(0, 100_000, 10_000)
    ]
    profiles = {key.segment: p for key, p in profiles_of(*batches, segments=["shop"]).items()}
    total = merge(profiles.values())
    assert (len(profiles), profiles[OVERFLOW_SEGMENT].records) == (2001, 98_000)
    assert (total.records, total.columns["v"].max) == (100_000, 99_999)


def test_objects_keyed_by_id_overflow_and_every_value_is_counted():
    records = [{"kind": "a", "by_id": {f"id{n}": "secret"}} for n in range(20_000)]
    profile = profile_of(records[:10_000], records[10_000:])
    assert len(profile.columns) == 2001
    assert sum(column.present for column in profile.columns.values()) == 60_000
    assert profile.columns["kind"].present == 20_000
    assert profile.columns[OVERFLOW].top() == []


def test_one_freak_record_leaves_room_for_the_rest():
    freak = {f"junk{n}": n for n in range(5000)}
    profile = profile_of([freak], [{"price": 1}], [{"note": "a"}])
    assert {"price", "note", OVERFLOW} <= profile.columns.keys()


def test_named_fields_are_admitted_past_the_cap():
    profile = profile_of(
        [{"a": 1, "b": 2}] * 2, [{"shop": 1, "c": 3}], segments=["shop"], max_columns=2
    )
    assert set(profile.columns) == {"a", "b", "shop", OVERFLOW}


def test_a_segment_is_partial_only_over_a_day_on_which_it_overflowed():
    shops = [("a", 0), ("b", 0), ("a", 1), ("c", 1), ("b", 1)]
    batches = [[{"shop": shop, "ts": NOW - DAY * (1 - day)}] for shop, day in shops]
    profiles = profiles_of(*batches, segments=["shop"], time_field="ts", max_segments=2)
    entries = roll_up(profiles.items(), Granularity.ALL, by_segment=True).entries
    partial = {entry.segment[0][1]: entry.partial for entry in entries}
    assert partial == {"a": False, "b": True, "c": False, "true": False}


def test_a_batch_is_not_counted_at_all_if_admission_fails():
    class Down(LocalAdmission):
        def admit(self, kind, wanted, cap):
            if "new" in wanted.get(NOW - NOW % DAY, ()):
                raise Unavailable
            return super().admit(kind, wanted, cap)

    profiler = Profiler(Dataset(), Down(), clock=lambda: NOW)
    profiler.add(batch_of([{"old": 1}]))
    with pytest.raises(Unavailable):
        profiler.add(batch_of([{"old": 1, "new": 1}, b"bad"]))
    (profile,) = profiler.drain().values()
    assert (profile.records, profile.columns["old"].present, profile.tallies) == (1, 1, {})


def test_every_spelling_of_a_time_finds_the_same_hour():
    times = [1700000000, 1700000000000, 1700000000000000, "2023-11-15T00:13:20+02:00"]
    times += [
        1700002799999999999,
        1700000000.5,
        "1700000000000",
        "2023-11-14 22:13",
        "2023-11-14t22:59:59.9z",
    ]
    assert records_by_hour(times) == {"2023-11-14T22:00:00Z": 9}


def test_a_format_and_a_zone_read_local_times():
    found = records_by_hour(
        ["14.11.2023 23:13"], time_format="%d.%m.%Y %H:%M", time_zone="Europe/Berlin"
    )
    assert found == {"2023-11-14T22:00:00Z": 1}


@pytest.mark.parametrize(
    "bad",
    ["2099-01-01T00:00:00Z", "soon", "", None, 42, -1e9, 1e300, True, {}, "0001-01-01T00:00:00Z"],
)
def test_a_bad_time_is_counted_and_falls_back_to_the_clock(bad):
    profiles = profiles_of([{"ts": bad}] + [{"ts": NOW + 60}] * 20, time_field="ts")
    ((key, profile),) = profiles.items()
    assert (key.start, profile.records, profile.tallies) == (NOW, 21, {"bad_time": 1})


def test_the_kafka_timestamp_stands_in_before_the_clock():
    batch = batch_of([{}, {}, b"bad"])
    stamps = np.array([NOW - HOUR, NOW + 9 * DAY, NOW - 2 * HOUR]) * 1000
    profiler = Profiler(Dataset(time_field="ts"), clock=lambda: NOW)
    profiler.add(replace(batch, messages=replace(batch.messages, timestamps=stamps)))
    assert {key.start: profile.tallies for key, profile in profiler.drain().items()} == {
        NOW - HOUR: {"bad_time": 1},
        NOW: {"bad_time": 1},
        NOW - 2 * HOUR: {"skipped/unparseable": 1},
    }


def test_history_with_a_bad_time_is_skipped_rather_than_moved():
    profiler = Profiler(Dataset(time_field="ts"), clock=lambda: NOW, strict_time=True)
    profiler.add(batch_of([{"ts": "soon", "v": 1}, {"ts": NOW - DAY, "v": 2}]))
    total = merge(profiler.drain().values())
    assert (total.records, total.columns["v"].min, total.tallies) == (1, 2, {"skipped/bad_time": 1})


def test_weeks_begin_on_monday():
    sunday = int(datetime.fromisoformat("2027-01-03T23:59Z").timestamp())
    assert iso_time(Granularity.WEEK.floor(sunday)) == "2026-12-28T00:00:00Z"
    assert iso_time(Granularity.WEEK.floor(sunday + 60)) == "2027-01-04T00:00:00Z"


@pytest.mark.parametrize("spelling", ["%d/%d/%Y", "%s", "yyyy-MM-dd", "%b %d %H:%M:%S"])
def test_a_time_format_that_could_date_no_record_is_refused(spelling):
    with pytest.raises(ValueError, match="with the year"):
        Dataset(time_field="ts", time_format=spelling)


@pytest.mark.parametrize("spelling", ["%y%m%d", "%d/%b/%Y:%H:%M:%S %z", "%c %Z", "%G-W%V-%u"])
def test_usual_time_formats_are_accepted(spelling):
    assert Dataset(time_field="ts", time_format=spelling).time_format == spelling
