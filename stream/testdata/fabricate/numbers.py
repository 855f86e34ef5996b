"""Numbers that follow a histogram."""

import math
import sys

import numpy as np

from stream.kernels import Floats
from stream.testdata.fabricate.draws import Ranks, Shares
from stream.testdata.fabricate.spec import FieldSpec
from stream.testdata.fabricate.texts import Texts, numerals

_COUNTLESS = 2.0**53
_LARGEST_INT64 = np.nextafter(2.0**63, 0)


class Numbers:
    """Each bin has evenly spaced points, so many that all bins together have the distinct count."""

    def __init__(self, spec: FieldSpec, random: np.random.Generator) -> None:
        largest = sys.float_info.max
        bins = [[min(max(item, -largest), largest) for item in entry] for entry in spec.numbers]
        self._low, self._high, weights = np.array(bins, np.float64).T
        self._whole_extremes = whole_extremes(spec)
        integers, floats = spec.types.get("integer", 0), spec.types.get("float", 0)
        self._integer_share = integers / (integers + floats)
        self._decimals = spec.decimals if floats else 0
        self._points = _spread(spec.distinct_numbers, weights, self._room())
        self._shares, self._ranks, self._type_ranks = Shares(weights), Ranks(random), Ranks(random)

    def __call__(self, count: int) -> Texts:
        numbers = self._draw(count)
        if self._integer_share == 0:
            return numerals(numbers.tolist())
        if self._integer_share == 1:
            return numerals(self._whole(numbers))
        # Those nearest to whole become the integers, which moves the distribution least.
        numbers = numbers[np.argsort(np.abs(numbers - numbers.round()), kind="stable")]
        integers = np.count_nonzero(self._type_ranks.take(count) < self._integer_share)
        return numerals(self._whole(numbers[:integers]) + numbers[integers:].tolist())

    def _draw(self, count: int) -> Floats:
        picked, within = self._shares.locate(self._ranks.take(count))
        low, high, points = self._low[picked], self._high[picked], self._points[picked]
        along = np.floor(within * points) / np.maximum(1, points - 1)
        numbers: Floats = np.clip(low * (1 - along) + high * along, low, high)
        if self._decimals is None or max(map(abs, self._whole_extremes)) > _COUNTLESS:
            return numbers
        return numbers.round(self._decimals)

    def _room(self) -> Floats:
        """How many different numbers fit in each bin."""
        scale = _COUNTLESS**2 if self._decimals is None else 10.0**self._decimals
        with np.errstate(over="ignore"):
            steps: Floats = np.ceil((self._high - self._low) * scale - 1e-6)
        return np.minimum(steps + 1, _COUNTLESS)

    def _whole(self, numbers: Floats) -> list[int]:
        least, greatest = self._whole_extremes
        if least < -(2**63) or greatest >= 2**63:
            return [min(max(round(number), least), greatest) for number in numbers.tolist()]
        whole = np.minimum(numbers.round(), _LARGEST_INT64).astype(np.int64)
        return list(whole.clip(least, greatest).tolist())


def extremes(spec: FieldSpec) -> tuple[float, float]:
    return min(low for low, _, _ in spec.numbers), max(high for _, high, _ in spec.numbers)


def whole_extremes(spec: FieldSpec) -> tuple[int, int]:
    least, greatest = extremes(spec)
    return min(math.ceil(least), math.floor(greatest)), math.floor(greatest)


def _spread(distinct: int | None, weights: Floats, room: Floats) -> Floats:
    """Shares out points by weight. What a narrow bin has no room for goes to the others."""
    if distinct is None:
        return room
    points, left, weight_left = np.empty_like(room), float(distinct), weights.sum()
    for at in np.argsort(room / weights).tolist():
        fair = round(left * weights[at] / max(weight_left, weights[at]))
        points[at] = min(room[at], max(2, fair))
        left, weight_left = left - points[at], weight_left - weights[at]
    return points
