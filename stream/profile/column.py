"""What a profile says about one column."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import datasketches
import numpy as np
from numpy.typing import NDArray

from stream.decode.cells import Kind
from stream.kernels import Floats, Ints
from stream.profile.sketches import distinct, frequent, images, quantiles
from stream.profile.sketches.counts import Counts
from stream.profile.sketches.lengths import LengthBin
from stream.profile.sketches.moments import Moments

Number = int | float


class Runs(NamedTuple):
    """One slot's items in each sketch of a `Table`."""

    moments: NDArray[Any]
    huge: NDArray[np.uint8]
    numbers: Floats
    levels: NDArray[np.uint8]
    distinct: NDArray[np.uint32]
    top: NDArray[Any]
    top_text: NDArray[np.uint8]
    lengths: NDArray[Any]


class TopValue(NamedTuple):
    value: str | int
    at_least: int
    at_most: int
    shortened: bool


class Column:
    """Counts and extremes are exact; quantiles, `distinct` and `top` come from sketches.

    A redacted column has counts and `distinct`, and None or nothing for the rest. It is
    redacted as a whole if any part of it was, so that older data shows no more than newer.
    """

    def __init__(self, counts: Counts, missing: int, runs: Runs) -> None:
        self.counts = counts
        self.missing = missing
        self.redacted = counts.redacted > 0
        if self.redacted:
            runs = Runs._make(run[:0] for run in runs)._replace(distinct=runs.distinct)
        self.runs = runs

    @property
    def present(self) -> int:
        """Values, nulls among them."""
        return self.counts.present

    @property
    def null(self) -> int:
        return self.counts.null

    @property
    def null_rate(self) -> float:
        """The share that is null or missing."""
        return (self.null + self.missing) / max(1, self.present + self.missing)

    @property
    def types(self) -> dict[str, int]:
        counts = self.counts
        return {
            "integer": counts.integer + counts.huge_integer,
            "float": counts.float,
            "string": counts.string,
            "boolean": counts.false + counts.true,
            "array": counts.array,
            "object": counts.object,
        }

    @cached_property
    def moments(self) -> Moments:
        return Moments(*self.runs.moments[0].item()) if len(self.runs.moments) else Moments()

    @property
    def huge_extremes(self) -> list[int]:
        return list(map(int, self.runs.huge.tobytes().split()))

    @cached_property
    def _extremes(self) -> list[Number]:
        """Integers come first, so that one wins a tie with an equal float."""
        moments = self.moments
        extremes: list[Number] = [*self.huge_extremes]
        if moments.int_min <= moments.int_max:
            extremes += [moments.int_min, moments.int_max]
        if moments.float_min <= moments.float_max:
            extremes += [moments.float_min, moments.float_max]
        return extremes

    @property
    def min(self) -> Number | None:
        return min(self._extremes, default=None)

    @property
    def max(self) -> Number | None:
        return max(self._extremes, default=None)

    @property
    def mean(self) -> float | None:
        return self.moments.mean if self.moments.n and math.isfinite(self.moments.mean) else None

    @property
    def stddev(self) -> float | None:
        """The sample deviation; None also where its square is past the largest float."""
        n, m2 = self.moments.n, self.moments.m2
        return math.sqrt(m2 / max(1, n - 1)) if n and 0 <= m2 < math.inf else None

    @cached_property
    def distribution(self) -> tuple[Floats, Ints]:
        """The sketch's numbers in order, and how many of the column's lie at or below each."""
        order = np.argsort(self.runs.numbers)
        return self.runs.numbers[order], quantiles.weights_of(self.runs.levels[order]).cumsum()

    def quantiles(self, ranks: Sequence[float] | Floats) -> Floats:
        """The least numbers that have these shares at or below them; NaN if there are none."""
        numbers, below = self.distribution
        if not len(numbers):
            return np.full(len(ranks), np.nan)
        places: Ints = np.searchsorted(below, np.round(np.multiply(ranks, below[-1]), 6))
        return numbers[places]

    def quantile(self, rank: float) -> float | None:
        return float(self.quantiles([rank])[0]) if len(self.runs.numbers) else None

    def cdf(self, points: Sequence[float] | Floats) -> Floats:
        """The share of numbers at or below each point."""
        numbers, below = self.distribution
        shares: Floats = np.append(0, below) / below.max(initial=1)
        return shares[np.searchsorted(numbers, points, side="right")]

    @property
    def distinct_is_exact(self) -> bool:
        """True while a count is off only if two 26-bit hashes collide."""
        return len(self.runs.distinct) < distinct.DENSE_WORDS and not self.redacted

    @cached_property
    def distinct(self) -> int:
        """Distinct strings, finite numbers and booleans."""
        counts = self.counts
        hashed = len(self.runs.distinct)
        if not self.distinct_is_exact:
            image = images.write_hll(self.runs.distinct, dense=True)
            numbers = counts.integer + counts.huge_integer + counts.float - counts.nan - counts.inf
            estimate = datasketches.hll_sketch.deserialize(image).get_estimate()
            hashed = round(min(estimate, numbers + counts.string - counts.empty))
        return hashed + bool(counts.empty) + bool(counts.true) + bool(counts.false)

    @cached_property
    def frequent(self) -> list[TopValue]:
        """Every string and integer that the sketch holds, most frequent first."""
        return self._top_values(slice(None))

    def top(self, limit: int = 10) -> list[TopValue]:
        """The strings, or in a column with none the integers, that stand out from the error."""
        items = self.runs.top
        wanted = (items["size"] != frequent.INTEGER) == bool(self.counts.string)
        sure = np.flatnonzero(wanted & (items["weight"] > self.counts.top_error))
        # Keys settle ties for the last places, alike for any order of input.
        heaviest = np.lexsort((items["key"][sure], -items["weight"][sure]))[:limit]
        return self._top_values(sure[heaviest])

    def _top_values(self, chosen: slice | Ints) -> list[TopValue]:
        items, text, error = self.runs.top, self.runs.top_text.tobytes(), self.counts.top_error
        ends = items["kept"].cumsum()[chosen].tolist()
        values = []
        for (key, weight, size, kept), end in zip(items[chosen].tolist(), ends, strict=True):
            value = key if size == frequent.INTEGER else text[end - kept : end].decode()
            values.append(TopValue(value, weight, weight + error, size > kept))
        return sorted(values, key=lambda top: (-top.at_least, str(top.value)))

    def lengths(self, kind: Kind) -> list[LengthBin]:
        """The histogram for `Kind.STRING` or `Kind.ARRAY`, shortest first."""
        return sorted(LengthBin(*item) for item in self.runs.lengths.tolist() if item[0] == kind)
