"""The phrases that drift reports and alerts share."""

from collections.abc import Sequence

import numpy as np

from stream.kernels import Floats
from stream.profile.keys import Segment
from stream.quality.distances import Category

_LONGEST_VALUE = 40
RANKS = (0.1, 0.5, 0.9)


def percent(share: float) -> str:
    """Never rounds to none or all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def duration(seconds: float) -> str:
    minutes = seconds / 60
    if minutes < 2:
        return f"{seconds:.0f} seconds"
    return f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"


def segment_name(segment: Segment) -> str:
    return ", ".join(f"{field}={'(null)' if value is None else value}" for field, value in segment)


def numbers_moved(before: Floats, after: Floats) -> str:
    """From the quantiles at `RANKS`."""
    (old_low, old, old_high), (low, median, high) = (map(_number, q) for q in (before, after))
    return (
        f"the median is {median} (was {old}), "
        f"and most values lie from {low} to {high} (was {old_low} to {old_high})"
    )


def categories_moved(values: Sequence[Category], before: Floats, after: Floats) -> str:
    """Names the value that moved most. The shares end with that of all other values."""
    most = int(np.abs(np.sqrt(after) - np.sqrt(before))[:-1].argmax())
    return f"{_quoted(values[most])} is {percent(after[most])} (was {percent(before[most])})"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _quoted(value: Category) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f'"{value[:_LONGEST_VALUE]}…"' if len(value) > _LONGEST_VALUE else f'"{value}"'
