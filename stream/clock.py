"""Time is injected, so that tests can move it."""

from collections.abc import Callable

Clock = Callable[[], float]
"""Returns seconds since the epoch, as `time.time` does."""

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
