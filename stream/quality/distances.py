"""How far apart two samples are, and how far chance alone could have put them.

`evidence` is the negative logarithm of the odds of being fooled: at 14, about one in a million.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from stream.kernels import Floats
from stream.profile.column import Column

CONVINCING = 14.0
NOTABLE_DISTANCE = 0.1
"""A KS or Hellinger distance below this is too small to act on, however certain."""

Category = str | bool


def count_numbers(column: Column) -> int:
    """How many numbers its quantile sketch stands for."""
    return int(column.distribution[1].max(initial=0))


def ks(first: Column, second: Column) -> float:
    """The Kolmogorov-Smirnov distance: the widest gap between two cumulative distributions."""
    points = np.concatenate([first.distribution[0], second.distribution[0]])
    return float(np.abs(first.cdf(points) - second.cdf(points)).max())


def ks_noise(first: Floats | float, second: Floats | float, evidence: float) -> Floats:
    """The distance that samples of these sizes from one distribution stay within."""
    return np.sqrt(evidence / 2 * (1 / first + 1 / second))


def hellinger(first: Floats, second: Floats) -> Floats:
    """Between shares that add up to 1 along the last axis: 0 if equal, 1 if disjoint."""
    distance: Floats = np.sqrt(np.square(np.sqrt(first) - np.sqrt(second)).sum(axis=-1) / 2)
    return distance


def hellinger_noise(
    first: Floats | float, second: Floats | float, evidence: float, categories: int
) -> Floats:
    """The squared distance is chi-squared but for a factor; rare categories count double."""
    freedom = 2 * categories
    tail = freedom + 2 * math.sqrt(freedom * evidence) + 2 * evidence
    return np.sqrt(tail / 8 * (1 / first + 1 / second))


def rate_evidence(rate: float, expected: float, size: float) -> float:
    """Against a sample of this size showing `rate` by chance. Chernoff's bound: safe when small."""
    expected = min(max(expected, 1e-9), 1 - 1e-9)
    sides = (rate, expected), (1 - rate, 1 - expected)
    return size * sum(seen * math.log(seen / due) for seen, due in sides if seen > 0)


def category_counts(column: Column) -> dict[Category, int]:
    """The strings that the sketch holds, most frequent first, and the booleans."""
    counts: dict[Category, int] = {True: column.counts.true, False: column.counts.false}
    for top in column.frequent if column.counts.string else ():
        if isinstance(top.value, str):
            counts[top.value] = counts.get(top.value, 0) + top.at_least
    return {value: count for value, count in counts.items() if count}


def shares_of(counts: Mapping[Category, int], total: int, values: Sequence[Category]) -> Floats:
    """The share of each value, and last the share of all others."""
    named = [counts.get(value, 0) for value in values]
    shares: Floats = np.array([*named, max(0, total - sum(named))]) / total
    return shares
