"""Times that are read all at once must come out as those that are read one by one."""

import random

import pytest

from stream.config.dataset import Dataset
from stream.profile.times import event_times
from tests.support.profiles import NOW, batch_of

READABLE = [
    "2026-07-01T10:59:59",
    "2026-07-01T10:59:59Z",
    "2026-07-01T10:59:59.999999999Z",
    "2026-07-01T10:59:59.5+02:00",
    "1969-12-31T23:59:59.5",
    "2024-02-29T00:00:00.000Z",
]
UNREADABLE = ["0000-01-01T00:00:00", "2026-07-01T10:59:59.999999999Z and on", "2026-07-01T1", ""]
IMPOSSIBLE = ["2026-02-29T00:00:00Z", "2026-07-01T10:60:00Z", "2026-13-01T00:00:00Z"]


def read(texts, zone="UTC"):
    batch = batch_of([{"ts": text} for text in texts])
    times, is_bad = event_times(batch, Dataset(time_field="ts", time_zone=zone), NOW)
    return times.tolist(), is_bad.tolist()


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize("bad", [UNREADABLE, IMPOSSIBLE])
def test_a_space_in_place_of_the_t_changes_nothing(zone, bad):
    texts = READABLE + bad
    assert read(texts, zone) == read([text.replace("T", " ") for text in texts], zone)
    assert read(texts, zone)[1] == [False] * len(READABLE) + [True] * len(bad)


def test_thousands_of_dates_that_may_not_exist_are_read_alike():
    pick = random.Random(1).randrange
    dates = [f"{pick(900, 2100):04}-{pick(14):02}-{pick(33):02}" for _ in range(5000)]
    texts = [f"{date}T{pick(26):02}:{pick(62):02}:{pick(62):02}Z" for date in dates]
    assert read(texts) == read([text.replace("T", " ") for text in texts])
    assert 1000 < sum(read(texts)[1]) < 4000
