"""Whether a full hour has too few messages, or too many, for its time of day and week."""

import math
from collections.abc import Mapping
from statistics import median

import numpy as np

from stream.clock import DAY, HOUR, WEEK

MEMORY = 4 * WEEK + DAY
_FEWEST_DAYS = 2
_NOTABLE_FACTOR = 2.0
_FIRST_WEEK_FACTOR = 5.0
"""Until a weekday has been seen, a weekend may be all that is different."""
_HIGH_RANK = 0.95
_SPREADS = 2.0


def unusual_volume(
    volumes: Mapping[int, int], hour: int, count: int, evidence: float
) -> str | None:
    """The latest day is left out of what is ordinary, so that a fault is not its own excuse."""
    usual = _usual_range(volumes, hour)
    if usual is None:
        return None
    nearest = min(max(count, usual[0]), usual[1])
    factor = _NOTABLE_FACTOR if hour - WEEK in volumes else _FIRST_WEEK_FACTOR
    ratio = _log_ratio(count, usual)
    if not nearest or ratio <= math.log(factor):
        return None
    natural = _SPREADS * _natural_ratio(volumes, hour - DAY)
    ordinary = nearest * math.exp(math.copysign(natural, count - nearest))
    if ratio <= natural or _poisson_evidence(count, ordinary) < evidence:
        return None
    bound = "at least" if count < nearest else "at most"
    return f"{count:,} messages in an hour that usually has {bound} {nearest:,.0f}"


def _usual_range(volumes: Mapping[int, int], hour: int) -> tuple[float, float] | None:
    """Spans earlier days and earlier weeks, and an hour to each side, since clocks change."""
    medians = []
    for slip in (-HOUR, 0, HOUR):
        for period, count, fewest in (DAY, 7, _FEWEST_DAYS), (WEEK, 4, 1):
            earlier = (hour + slip - period * (n + 1) for n in range(count))
            known = [volumes[at] for at in earlier if at in volumes]
            if len(known) >= fewest:
                medians.append(median(known))
            elif period == DAY:
                return None
    return min(medians), max(medians)


def _natural_ratio(volumes: Mapping[int, int], end: int) -> float:
    """How far outside its range an unusual but ordinary hour of a week was."""
    hours = [at for at in range(end - WEEK, end, HOUR) if at in volumes]
    # A first weekend was a surprise only for want of an earlier one.
    hours = [at for at in hours if at - WEEK in volumes] or hours
    ratios = [_log_ratio(volumes[at], its) for at in hours if (its := _usual_range(volumes, at))]
    return float(np.quantile(ratios, _HIGH_RANK)) if ratios else 0.0


def _log_ratio(count: int, usual: tuple[float, float]) -> float:
    return max(0.0, math.log((usual[0] + 1) / (count + 1)), math.log((count + 1) / (usual[1] + 1)))


def _poisson_evidence(count: int, expected: float) -> float:
    return expected - count + (count * math.log(count / expected) if count else 0)
