"""Whether a share is higher than it should be: of nulls, of incorrect records, of one type."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stream.quality.distances import CONVINCING, rate_evidence
from stream.quality.monitors.baseline import Baseline, recurring
from stream.quality.monitors.readings import Rate, Reading

_SUGGESTIVE = 2.0
_FEWEST_HOURS = 3
_FEWEST_RECORDS = 100
_RAREST = 0.001
_HIGH_RANK = 0.95
_HIGH_DEVIATIONS = 1.645
_SPREADS = 1.5
_NOTABLE_RISE = 0.07
"""As an angle: from 0 to 0.5%, from 1% to 3%, from 50% to 57%."""


@dataclass(frozen=True)
class Trial:
    """One hour of one segment, full or not, before one monitor."""

    reading: Reading
    baseline: Baseline[Reading]
    full: bool
    firing: bool
    peers: int
    """How many segments stand the same trial, each with its own chance of a fluke."""

    @property
    def evidence(self) -> float:
        """It takes proof to raise an alert and little to keep it, so that it does not flap."""
        return _SUGGESTIVE if self.firing else CONVINCING + math.log(self.peers)


def exceeds(rate: Rate, limit: float, evidence: float) -> bool:
    if not rate.size or rate.share <= limit:
        return False
    return rate_evidence(rate.share, limit, rate.size) >= evidence


def risen_from(trial: Trial, rate_of: Callable[[Reading], Rate]) -> float | None:
    """The usual share, if this hour's is clearly above anything ordinary."""
    rate = rate_of(trial.reading)
    if not exceeds(rate, _RAREST, trial.evidence):
        return None
    by_the_clock = _at_this_time(trial.baseline, rate_of)
    if not exceeds(rate, by_the_clock, trial.evidence):
        return None
    past = [earlier for earlier in map(rate_of, trial.baseline.week.values()) if earlier.size]
    if len(past) < _FEWEST_HOURS or sum(earlier.size for earlier in past) < _FEWEST_RECORDS:
        return None
    shares, sizes = np.array(past).T
    usual, high = np.quantile(shares, [0.5, _HIGH_RANK], weights=sizes, method="inverted_cdf")
    ceiling = max(high, by_the_clock, _RAREST)
    ordinary = _raised(ceiling, _SPREADS * _natural_spread(usual, high, sizes.mean()))
    notable = rate.share > _raised(ceiling, _NOTABLE_RISE)
    return float(usual) if notable and exceeds(rate, ordinary, trial.evidence) else None


def _at_this_time(baseline: Baseline[Reading], rate_of: Callable[[Reading], Rate]) -> float:
    """What a nightly or weekly job brings."""
    daily = [rate.share for rate in map(rate_of, baseline.same_hour.values()) if rate.size]
    weekly = rate_of(baseline.week_ago) if baseline.week_ago else None
    return max(recurring(daily), weekly.share if weekly and weekly.size else 0.0)


def _natural_spread(usual: float, high: float, size: float) -> float:
    """How much hours differ beyond what their sizes explain."""
    by_chance = _HIGH_DEVIATIONS / (2 * math.sqrt(size))
    return math.sqrt(max(0.0, (_angle(high) - _angle(usual)) ** 2 - by_chance**2))


def _raised(share: float, angle: float) -> float:
    """At most halfway to 1, so that all of an hour going bad always stands out."""
    return min(math.sin(min(_angle(share) + angle, math.pi / 2)) ** 2, (1 + share) / 2)


def _angle(share: float) -> float:
    """On this scale, sampling error is the same for every share."""
    return math.asin(math.sqrt(share))
