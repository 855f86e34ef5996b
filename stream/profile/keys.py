"""What a profile belongs to within its dataset: a window and a segment."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream.clock import DAY, HOUR, WEEK

Segment = tuple[tuple[str, str | None], ...]
"""(field, value) pairs sorted by field. The value is None where the field is null or missing."""

UNSEGMENTED: Segment = ()

OVERFLOW = "[overflow]"
"""Takes what is past a cap. No field has this path, since brackets in keys are escaped."""

OVERFLOW_SEGMENT: Segment = ((OVERFLOW, "true"),)

_FIRST_MONDAY = 4 * DAY
_Seconds = TypeVar("_Seconds", int, NDArray[np.int64])


class Granularity(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    ALL = "all"

    def floor(self, seconds: _Seconds) -> _Seconds:
        """The start of the UTC hour, day or ISO week around an epoch time; 0 for `ALL`."""
        if self is Granularity.ALL:
            return seconds * 0
        length = {"hour": HOUR, "day": DAY, "week": WEEK}[self]
        return seconds - (seconds - _FIRST_MONDAY) % length


class ProfileKey(NamedTuple):
    start: int
    """The window's start, in epoch seconds."""
    segment: Segment = UNSEGMENTED


def segment_to_text(segment: Segment) -> str:
    """The one spelling of a segment wherever it serves as a name: a JSON object."""
    return msgspec.json.encode(dict(segment)).decode()


def segment_from_text(text: str | bytes) -> Segment:
    return tuple(sorted(msgspec.json.decode(text, type=dict[str, str | None]).items()))


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
