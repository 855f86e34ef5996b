"""Whether a field's values are unlike those of the same hour on earlier days."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from stream.clock import DAY
from stream.kernels import Floats
from stream.quality import distances
from stream.quality.distances import NOTABLE_DISTANCE, Category
from stream.quality.monitors.rates import Trial
from stream.quality.monitors.readings import QUANTILES, Categories, Numbers, Reading, Values
from stream.quality.words import RANKS, categories_moved, numbers_moved

_FEWEST_DAYS = 2
_FEWEST_VALUES = 20
_COMMON_SHARE = 0.02
_HIGH_RANK = 0.95
_HIGH_EVIDENCE = 3.7
"""What chance alone reaches at that rank."""
_SPREADS = 2.0
_LOOKALIKE = 0.5
_CLIMBING = 0.9


class _NumberScale:
    """An hour is a row of cumulative shares, and rows are a KS distance apart."""

    def __init__(self, current: Numbers) -> None:
        self._quantiles = current.quantiles
        # The widest gap to a step function lies at one of its steps, or just before.
        self._points = np.append(current.quantiles, np.nextafter(current.quantiles, -np.inf))

    def row(self, values: Values) -> Floats:
        assert isinstance(values, Numbers)
        return values.quantiles.searchsorted(self._points, "right") / QUANTILES

    def distance(self, first: Floats, second: Floats) -> Floats:
        gaps: Floats = np.abs(first - second).max(axis=-1)
        return gaps

    def noise(self, first: Floats | float, second: Floats | float, evidence: float) -> Floats:
        return distances.ks_noise(first, second, evidence) + 0.5 / QUANTILES

    def describe(self, usual: Collection[Values], _before: Floats, _after: Floats) -> str:
        earlier = [values.quantiles for values in usual if isinstance(values, Numbers)]
        before, after = (np.quantile(q, RANKS, method="lower") for q in (earlier, self._quantiles))
        return numbers_moved(before, after)


class _CategoryScale:
    """An hour is a row of the shares of common values, and rows are a Hellinger distance apart."""

    def __init__(self, current: Categories, usual: Collection[Values]) -> None:
        earlier = [values for values in usual if isinstance(values, Categories)]
        self._values = list(dict.fromkeys([*_common(earlier), *_common([current])]))

    def row(self, values: Values) -> Floats:
        assert isinstance(values, Categories)
        return distances.shares_of(values.counts, values.total, self._values)

    def distance(self, first: Floats, second: Floats) -> Floats:
        return distances.hellinger(first, second)

    def noise(self, first: Floats | float, second: Floats | float, evidence: float) -> Floats:
        return distances.hellinger_noise(first, second, evidence, len(self._values))

    def describe(self, _usual: Collection[Values], before: Floats, after: Floats) -> str:
        return categories_moved(self._values, before, after)


_Scale = _NumberScale | _CategoryScale


class _Hours(NamedTuple):
    rows: Floats
    sizes: Floats

    @classmethod
    def of(cls, hours: Mapping[int, Values], scale: _Scale) -> "_Hours":
        rows = [scale.row(values) for values in hours.values()]
        return cls(np.array(rows), np.array([values.size for values in hours.values()], float))


def shift(trial: Trial, path: str, fixed: float | None) -> str | None:
    """Says how the values moved, if they did by more than `fixed` or than they ordinarily do."""
    current = trial.reading.values(path)
    if current is None or current.size < _FEWEST_VALUES:
        return None
    if fixed is None and trial.reading.fields[path].is_identifier:
        return None
    usual = _alike(current, path, trial.baseline.same_hour)
    if len(usual) < _FEWEST_DAYS:
        return None
    is_numbers = isinstance(current, Numbers)
    scale = _scale(current, usual.values())
    days, row = _Hours.of(usual, scale), scale.row(current)
    pooled = days.sizes @ days.rows / days.sizes.sum()
    distance = float(scale.distance(row, pooled))
    excess = distance - float(scale.noise(current.size, days.sizes.sum(), trial.evidence))
    # The first minutes of an hour may differ from the whole of it for no bad reason.
    notable = NOTABLE_DISTANCE * (1 if trial.full else 2)
    if excess <= 0 or distance <= (notable if fixed is None else fixed):
        return None
    if fixed is None:
        near = _Hours.of(_alike(current, path, trial.baseline.near_hours), scale)
        seen_before = scale.distance(near.rows, row).min() < _LOOKALIKE * distance
        week = _alike(current, path, trial.baseline.week)
        if seen_before or _climbs(week) or excess <= _SPREADS * _natural_distance(week, scale):
            return None
    how = scale.describe(usual.values(), pooled, row)
    return f"{path} has drifted ({'KS' if is_numbers else 'Hellinger'} {distance:.2f}): {how}"


def _scale(current: Values, usual: Collection[Values]) -> _Scale:
    return _NumberScale(current) if isinstance(current, Numbers) else _CategoryScale(current, usual)


def _alike(current: Values, path: str, readings: Mapping[int, Reading]) -> dict[int, Values]:
    found = ((hour, reading.values(path)) for hour, reading in readings.items())
    return {hour: values for hour, values in found if values and type(values) is type(current)}


def _common(hours: Collection[Categories]) -> list[Category]:
    counts: Counter[Category] = Counter()
    for hour in hours:
        counts.update(hour.counts)
    fewest = max(_FEWEST_VALUES / 2, _COMMON_SHARE * sum(hour.total for hour in hours))
    return [value for value, count in counts.items() if count >= fewest]


def _climbs(week: Mapping[int, Values]) -> bool:
    """A counter's median rises, and hardly ever falls."""
    medians = [v.quantiles[QUANTILES // 2] for v in week.values() if isinstance(v, Numbers)]
    later, earlier = np.array(medians[1:]), np.array(medians[:-1])
    rises, falls = (later > earlier).sum(), (later < earlier).sum()
    return bool(rises >= _FEWEST_DAYS and rises >= _CLIMBING * (rises + falls))


def _natural_distance(week: Mapping[int, Values], scale: _Scale) -> float:
    """How far, beyond chance, an unusual but ordinary hour is from that hour on other days."""
    rows, sizes = _Hours.of(week, scale)
    hours = np.array(list(week))
    apart = hours[:, None] - hours
    weights = ((apart % DAY == 0) & (apart != 0)) * sizes
    judged = weights.any(axis=1)
    others = weights[judged].sum(axis=1)
    distance = scale.distance(rows[judged], weights[judged] @ rows / others[:, None])
    excess = distance - scale.noise(sizes[judged], others, _HIGH_EVIDENCE)
    high = np.quantile(excess, _HIGH_RANK, weights=sizes[judged], method="inverted_cdf")
    return max(0.0, float(high))
