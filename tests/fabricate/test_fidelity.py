"""Fabricated records against real ones. Both sides are counted here, with no sketch."""

import gzip
from collections import Counter, defaultdict
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from stream.testdata.fabricate.compare import shortcomings
from stream.testdata.fabricate.records import fabricate
from tests.fabricate.making import lines_of, spec_of
from tests.support.flights import flight_lines, flights_frame

EVENTS = Path(__file__).parents[3] / "shared/data/github-events.jsonl.gz"
ROWS = 100_000


class Census:
    """By path: how many values and nulls there are, and every number."""

    def __init__(self, lines):
        self.present, self.null, self.numbers = Counter(), Counter(), defaultdict(list)
        lines = iter(lines)
        while some := list(islice(lines, 200)):
            self._add((), [msgspec.json.decode(line) for line in some])

    def _add(self, path, values):
        types = set(map(type, values))
        self.present[path] += len(values)
        self.null[path] += values.count(None)
        if types & {int, float}:
            self.numbers[path] += [value for value in values if type(value) in (int, float)]
        members = defaultdict(list)
        for value in values if types & {dict, list} else ():
            if type(value) is dict:
                for key, member in value.items():
                    members[key].append(member)
            elif type(value) is list and value:
                members[None] += value
        for key, column in members.items():
            self._add((*path, key), column)

    def rates(self, path):
        """Null and missing, out of the records or the elements of the innermost array."""
        holder = max(
            (path[: at + 1] for at, key in enumerate(path) if key is None), default=(), key=len
        )
        chances = self.present[holder]
        return self.null[path] / chances, 1 - self.present[path] / chances


def assert_alike(source, fabricated, numeric_columns):
    assert fabricated.present.keys() == source.present.keys()
    for path in source.present:
        assert fabricated.rates(path) == pytest.approx(source.rates(path), abs=0.01), path
    distances = {
        path: ks_2samp(numbers, fabricated.numbers[path], method="asymp").statistic
        for path, numbers in source.numbers.items()
        if len(numbers) >= 100
    }
    assert len(distances) >= numeric_columns
    assert max(distances.values()) < 0.03, distances


@pytest.fixture(scope="module")
def real_flights():
    return Census(flight_lines())


@pytest.mark.parametrize("segments", [(), ("carrier",)])
def test_flights_keep_their_rates_and_distributions(real_flights, segments):
    lines = lines_of(spec_of(flight_lines(), segments=segments), ROWS)

    assert len(lines) == ROWS
    assert_alike(real_flights, Census(lines), numeric_columns=14)


def test_flights_keep_shares_cardinality_and_times_in_each_segment():
    lines = lines_of(spec_of(flight_lines(), segments=["origin"]), ROWS)
    fabricated = pd.DataFrame(map(msgspec.json.decode, lines))

    for origin, real in flights_frame().groupby("origin"):
        fake = fabricated[fabricated.origin == origin]
        assert len(fake) / ROWS == pytest.approx(len(real) / len(flight_lines()), abs=0.001)
        for name in "carrier", "dest":
            shares = [side[name].value_counts(normalize=True) for side in (real, fake)]
            assert np.abs(shares[0].sub(shares[1], fill_value=0)).max() < 0.005
        for name in "dest", "tailnum", "flight", "time_hour", "month":
            assert fake[name].nunique() == pytest.approx(real[name].nunique(), rel=0.1), name
        assert fake.dep_delay.mean() == pytest.approx(real.dep_delay.mean(), rel=0.1)
    hours = [datetime.fromisoformat(text) for text in fabricated.time_hour.unique()]
    assert {(hour.minute, hour.second) for hour in hours} == {(0, 0)}
    # The profile holds only some of the times, so their span is rough.
    assert np.mean([hour.year == 2013 for hour in hours]) > 0.75


@pytest.fixture(scope="module")
def events():
    if not EVENTS.exists():
        pytest.skip(f"needs {EVENTS}")
    return gzip.decompress(EVENTS.read_bytes()).splitlines()


@pytest.mark.parametrize("segments", [(), ("type",)])
def test_github_events_keep_their_rates_and_distributions(events, segments):
    lines = chain.from_iterable(fabricate(spec_of(events, segments=segments), ROWS, seed=1))

    assert_alike(Census(events), Census(lines), numeric_columns=5)


def test_github_events_with_edge_cases_pass_the_check(events):
    production = spec_of(events, segments=["type"])

    fixture = spec_of(lines_of(production, 3000, edges=True))

    assert shortcomings(fixture.segments, production.segments) == []
