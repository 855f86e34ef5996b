import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stream.clock import HOUR
from stream.profile.profile import Profile, merge
from stream.quality.drift import compare
from tests.monitors.traffic import MONDAY, hour_of_orders, lines_of
from tests.support.profiles import profile_of

SAMPLES = {
    "normal": lambda random, n, shift: random.normal(shift, 1, n),
    "heavy tail": lambda random, n, shift: random.pareto(1.2, n) * (1 + shift),
    "ties": lambda random, n, shift: random.poisson(3 + shift, n),
    "sorted": lambda random, n, shift: np.sort(random.uniform(0, 1 + shift, n)),
    "spike": lambda random, n, shift: random.normal(0, 1, n) * (random.random(n) > shift),
}


def profile(**columns):
    return profile_of(lines_of(pd.DataFrame(columns)))


def drifted(baseline, current):
    return [change for change in compare(baseline, current) if change.drifted]


@pytest.mark.parametrize("shift", [0, 0.1, 0.6])
@pytest.mark.parametrize("shape", SAMPLES)
def test_ks_from_merged_sketches_is_within_two_hundredths_of_scipys(shape, shift):
    random = np.random.default_rng(7)
    before, after = SAMPLES[shape](random, 60_000, 0), SAMPLES[shape](random, 9_000, shift)
    baseline = merge(profile(v=part) for part in np.array_split(before, 12))

    [change] = compare(baseline, profile(v=after))

    assert change.score == pytest.approx(stats.ks_2samp(before, after).statistic, abs=0.02)


def test_the_hellinger_distance_of_categories_is_the_textbook_one():
    before, after = profile(v=["a"] * 900 + ["b"] * 100), profile(v=["a"] * 500 + ["c"] * 500)

    [change] = drifted(before, after)

    assert change.score == pytest.approx((1 - (0.9 * 0.5) ** 0.5) ** 0.5)
    assert change.summary == 'v: "c" is 50% (was 0%)'


def test_each_kind_of_change_is_named_and_the_worst_comes_first():
    before = hour_of_orders(1, MONDAY + 15 * HOUR)
    after = hour_of_orders(1, MONDAY + 39 * HOUR).drop(columns=["sku", "odometer", "latency"])
    after["quantity"] = after["quantity"].where(after.index % 2 == 0, "n/a")
    after["weight"] += 5
    after.loc[after.index % 10 == 0, "price"] = None
    after["promo"] = "x"
    before = before.drop(columns=["odometer", "latency"])

    changes = drifted(profile_of(lines_of(before)), profile_of(lines_of(after)))

    assert [(change.column, change.kind) for change in changes] == [
        ("promo", "new_field"),
        ("sku", "vanished_field"),
        ("quantity", "type"),
        ("weight", "numbers"),
        ("price", "null_rate"),
    ]
    assert changes[2].summary == "quantity is string in 50% (was 0%), in place of integer"


def test_small_samples_that_differ_by_chance_have_not_drifted():
    random = np.random.default_rng(3)

    def sample():
        return profile(v=random.normal(size=30), w=random.choice(["a", "b", "c", None], 30))

    assert [change for _ in range(50) for change in drifted(sample(), sample())] == []


def test_the_like_elements_of_one_array_count_as_one_witness():
    random = np.random.default_rng(3)

    def sample():
        return profile_of([{"lines": [value] * 100} for value in random.normal(size=30).tolist()])

    assert [change for _ in range(10) for change in drifted(sample(), sample())] == []


def test_a_change_of_unit_is_not_taken_for_a_counter():
    amounts = np.random.default_rng(3).integers(10**6, 10**7, 1000)

    assert [change.column for change in drifted(profile(v=amounts), profile(v=amounts * 100))] == [
        "v"
    ]


def test_an_empty_profile_has_no_changes():
    assert compare(Profile(), profile(v=[1])) == compare(profile(v=[1]), Profile()) == []


def test_a_new_field_under_an_array_is_counted_in_elements_and_not_in_records():
    before = profile_of([{"tags": []}] * 100)
    after = profile_of([{"tags": []}] * 75 + [{"tags": [1, 2, 3, 4]}] * 25)

    assert [change.summary for change in drifted(before, after)] == [
        "tags[] is new, in 100 elements"
    ]


def test_a_time_that_is_told_only_by_its_name_does_not_drift():
    times = [f"2021-03-01T10:00:{n // 1000:02}.{n % 1000:03}Z" for n in range(5000)]

    assert not drifted(profile(started_at=times), profile(started_at=times[:50] + ["soon"] * 50))
