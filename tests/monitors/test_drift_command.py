import json

import pytest

from stream.clock import DAY
from stream.profile.keys import ProfileKey
from tests.store.writer import MONDAY, Writer, segment
from tests.support.profiles import profile_of


@pytest.fixture
def drift(store, cli, invoke):
    """Nine days, on the last of which region eu's prices doubled."""
    usual, doubled = (
        profile_of([{"price": n * times} for n in range(300)]) for times in (1.0, 2.0)
    )
    writer = Writer(store)
    writer.commit(
        {
            ProfileKey(MONDAY + day * DAY, segment(region)): (
                doubled if (day, region) == (8, "eu") else usual
            )
            for day in range(9)
            for region in ("apac", "eu")
        }
    )
    writer.merge()
    config = cli.config({"store": store.url})
    return lambda *arguments: invoke("drift", "orders", "-c", config, *arguments)


def test_by_default_the_last_day_of_data_is_compared_with_the_week_before(drift):
    found = json.loads(drift("--json").stdout)

    assert found["span"] == {"from": "2024-01-08T01:00:00Z", "to": "2024-01-09T01:00:00Z"}
    assert found["baseline"] == {"from": "2024-01-01T00:00:00Z", "to": "2024-01-08T01:00:00Z"}
    [total] = found["comparisons"]
    assert (total["segment"], total["records"], total["baseline_records"]) == ({}, 600, 4800)
    assert total["changes"][0]["score"] == pytest.approx(0.25, abs=0.02)


def test_by_segment_the_worst_comes_first_in_plain_words(drift):
    lines = [line.strip() for line in drift("--by-segment").stdout.splitlines() if line.strip()]

    assert lines[1:] == [
        "region=eu: 300 records against 2,400: 1 field(s) drifted",
        "0.50 KS  price: the median is 298 (was 149), "
        "and most values lie from 58 to 538 (was 29 to 269)",
        "region=apac: 300 records against 2,400: nothing drifted",
    ]


def test_a_saved_span_serves_as_a_reference(drift):
    saved = drift("--from", "2024-01-02", "--to", "2024-01-04", "--save", "good")
    assert saved.stdout.startswith("Saved 1,200 records")

    assert "600 records against 1,200: 1 field(s) drifted" in drift("--reference", "good").stdout
    earlier = drift("--reference", "good", "--to", "2024-01-06", "--by-segment")
    assert earlier.stdout.count("300 records against 600: nothing drifted") == 2


def test_an_empty_span_is_not_called_free_of_drift(drift):
    assert "nothing to compare" in drift("--to", "2024-01-02").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--reference", "absent"], "no reference profile 'absent'"),
        (["--reference", "a", "--baseline-to", "2024-01-01"], "only one of"),
        (["--from", "2024-01-05", "--to", "2024-01-04"], "must start before it ends"),
        (["--to", "2020-01-01", "--save", "empty"], "has no records"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused_with_its_cause(drift, arguments, cause):
    result = drift(*arguments)

    assert result.exit_code == 1
    assert cause in result.stderr
