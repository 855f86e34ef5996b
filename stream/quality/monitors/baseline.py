"""The hours that an hour is judged against."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from stream.clock import DAY, HOUR, WEEK

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Baseline(Generic[_Value]):
    """What is known of the week before `hour`, but nothing from `end` on.

    While an alert fires, `end` is its start, so that a fault does not become its own excuse.
    """

    known: Mapping[int, _Value]
    hour: int
    end: int

    @cached_property
    def week(self) -> dict[int, _Value]:
        return self._at(range(self.hour - WEEK, self.hour, HOUR))

    @cached_property
    def same_hour(self) -> dict[int, _Value]:
        """This time of day on each earlier day."""
        return self._at(range(self.hour - WEEK, self.hour, DAY))

    @cached_property
    def near_hours(self) -> dict[int, _Value]:
        """Those and an hour to each side, since schedules slip and clocks change."""
        days = range(self.hour - WEEK, self.hour, DAY)
        return self._at([day + slip for day in days for slip in (-HOUR, 0, HOUR)])

    @property
    def week_ago(self) -> _Value | None:
        return self.same_hour.get(self.hour - WEEK)

    def _at(self, hours: range | list[int]) -> dict[int, _Value]:
        return {hour: self.known[hour] for hour in hours if hour < self.end and hour in self.known}


def recurring(values: list[float]) -> float:
    """The highest value, leaving out one that may have been an incident if there are enough."""
    highest = sorted(values, reverse=True)
    return highest[len(highest) > 3] if highest else 0.0
