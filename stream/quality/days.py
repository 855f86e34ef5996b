"""Counts by calendar day in a dataset's time zone, from profiles that are kept by UTC day.

Hours fold away, and some zones split an hour. So a message whose local date is not its UTC date
is also tallied under a prefix that says which way it moves, and a local day is its UTC day, less
what moves out, plus what moves in. A change of zone then neither loses nor repeats a message.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from stream.clock import DAY
from stream.kernels import Ints
from stream.profile.placement import Placement
from stream.profile.profile import Profile

SHIFTS = {-1: "local_day_before/", 1: "local_day_after/"}
RECORDS = "records"

_EPOCH = date(1970, 1, 1)
_OFFSET_STEP = 900
"""Zones are offset, and change their offsets, by whole quarters of an hour."""


def day_at(seconds: float, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(seconds, zone).date()


def utc_start(day: date) -> int:
    return (day - _EPOCH).days * DAY


def utc_day(start: int) -> date:
    return datetime.fromtimestamp(start, UTC).date()


def bounds(day: date, zone: ZoneInfo) -> tuple[int, int]:
    """When a local day starts, and when the next one does."""
    start, end = (datetime.combine(day + timedelta(n), time(), zone) for n in (0, 1))
    return int(start.timestamp()), int(end.timestamp())


def days_between(first: date, last: date) -> list[date]:
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def shifted_tallies(
    tallies: Mapping[str, Ints], placement: Placement, zone: ZoneInfo
) -> dict[str, Ints]:
    """The rows of each tally, and the records, that belong to a neighbouring day."""
    if zone.key == "UTC":
        return {}
    steps, step_of_row = np.unique(placement.times // _OFFSET_STEP, return_inverse=True)
    moments = (steps * _OFFSET_STEP).tolist()
    shifts = np.array([(day_at(at, zone) - utc_day(at)).days for at in moments])[step_of_row]
    counted = {**tallies, RECORDS: np.flatnonzero(placement.is_record)}
    return {
        prefix + name: rows[shifts[rows] == shift]
        for shift, prefix in SHIFTS.items()
        for name, rows in counted.items()
    }


def split_by_day(profile: Profile, start: int) -> dict[date, Profile]:
    """The tallies and records of a UTC day's profile, by the local day that they belong to."""
    own = {n: c for n, c in profile.tallies.items() if not n.startswith(tuple(SHIFTS.values()))}
    parts = {shift: Counter(profile.tallies_under(prefix)) for shift, prefix in SHIFTS.items()}
    parts[0] = Counter({**own, RECORDS: profile.records}) - parts[-1] - parts[1]
    return {
        utc_day(start) + timedelta(shift): Profile(counts.pop(RECORDS, 0), tallies=counts)
        for shift, counts in parts.items()
        if counts
    }
