"""A column's numbers as a short list of [lowest, highest, count]."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream.kernels import Ints
from stream.profile.column import Column, Number
from stream.profile.sketches.frequent import INTEGER

Bins = list[list[Number]]
_TAIL = 0.5 ** np.arange(1, 6)
"""Further cuts in the first and last bin, where a long tail would otherwise move the mean."""
_MAX_DECIMALS = 6


def number_bins(column: Column, resolution: int) -> Bins:
    """About `resolution` bins of equal count. A common value has a bin to itself."""
    values, counts = _counted(column)
    least, greatest = column.min, column.max
    if least is None or greatest is None or not len(values):
        return []
    starts = _bin_starts(counts, resolution)
    lows, highs = values[starts].tolist(), values[np.append(starts[1:], len(values)) - 1].tolist()
    totals = np.add.reduceat(counts, starts).tolist()
    bins = [list(entry) for entry in zip(lows, highs, totals, strict=True)]
    if not column.types["float"]:
        for entry in bins:  # The sketch's floats round long integers, perhaps past an extreme.
            entry[:2] = (min(max(int(edge), least), greatest) for edge in entry[:2])
    # The sketch need not have kept the extremes, nor any of a few floats among integers.
    edges = {edge for entry in bins for edge in entry[:2]}
    lost = {least, greatest, *_float_extremes(column)} - edges
    return sorted([*bins, *([number, number, 1] for number in lost)])


def decimals_of(column: Column) -> int | None:
    """How many decimal places the numbers have; None if they were not rounded."""
    numbers = np.append(column.runs.numbers, _float_extremes(column))
    if len(numbers) and np.abs(numbers).max() < 1e15:
        for places in range(_MAX_DECIMALS + 1):
            if (numbers.round(places) == numbers).all():
                return places
    return None


def _float_extremes(column: Column) -> list[float]:
    least, greatest = column.moments.float_min, column.moments.float_max
    return [least, greatest] if least <= greatest else []


def _counted(column: Column) -> tuple[NDArray[Any], Ints]:
    """Distinct numbers in order, with their counts: exact ones, if the profile has them."""
    counts = column.counts
    if not (counts.top_error or counts.float or counts.huge_integer):
        items = column.runs.top[column.runs.top["size"] == INTEGER]
        if items["weight"].sum() == counts.integer:
            order = np.argsort(items["key"])
            return items["key"][order], items["weight"][order]
    numbers, below = column.distribution
    last_of_ties = np.isfinite(numbers) & (numbers != np.append(numbers[1:], np.inf))
    return numbers[last_of_ties], np.diff(below[last_of_ties], prepend=0)


def _bin_starts(counts: Ints, resolution: int) -> Ints:
    if len(counts) <= resolution:
        return np.arange(len(counts))
    below = counts.cumsum()
    size = below[-1] / resolution
    cuts = np.concatenate([np.arange(resolution), _TAIL, resolution - _TAIL]) * size
    common = np.flatnonzero(counts >= size / 2)
    starts = np.unique(np.concatenate([below.searchsorted(cuts, "right"), common, common + 1]))
    return starts[starts < len(counts)]
