"""Draws that cover a distribution evenly, so that even a few records have the right shares."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from stream.kernels import Floats, Ints
from stream.testdata.fabricate.texts import Source

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Ranks:
    """Numbers in [0, 1), each in one of the widest gaps that the earlier ones left.

    Their order is regular, so whatever is made of them must be shuffled.
    """

    def __init__(self, random: np.random.Generator) -> None:
        self._drawn = int(random.integers(2**62))

    def take(self, count: int) -> Floats:
        steps = np.arange(count, dtype=np.uint64) + np.uint64(self._drawn)
        self._drawn += count
        return (steps * _GOLDEN_RATIO >> np.uint64(11)) * 2.0**-53


class Shares:
    """Divides [0, 1) in proportion to some weights."""

    def __init__(self, weights: Sequence[float] | Floats) -> None:
        ends = np.cumsum(weights, dtype=np.float64)
        self._edges = np.append(0, ends / ends[-1])

    def pick(self, ranks: Floats) -> Ints:
        return self._edges.searchsorted(ranks, "right") - 1

    def locate(self, ranks: Floats) -> tuple[Ints, Floats]:
        """The share that each rank falls in, and how far into it."""
        picked = self.pick(ranks)
        start = self._edges[picked]
        return picked, (ranks - start) / (self._edges[picked + 1] - start)


class Lengths:
    def __init__(self, bins: Sequence[tuple[int, int, float]]) -> None:
        self._shortest, self._longest, weights = np.array(bins, np.float64).T
        self._shares = Shares(weights)

    def at(self, ranks: Floats) -> Ints:
        picked, within = self._shares.locate(ranks)
        shortest, longest = self._shortest[picked], self._longest[picked]
        lengths: Ints = (shortest + within * (longest - shortest + 1)).astype(np.int64)
        return lengths


class Portions:
    """Divides each count among some weights, so that the running totals keep to their shares."""

    def __init__(self, weights: Sequence[float], random: np.random.Generator) -> None:
        self._shares = Shares(weights)
        self._ranks = Ranks(random) if len(weights) > 1 else None

    def of(self, count: int) -> list[tuple[int, int]]:
        """The index of each weight that gets any, and how many."""
        if self._ranks is None:
            return [(0, count)]
        counts = np.bincount(self._shares.pick(self._ranks.take(count))).tolist()
        return [(at, portion) for at, portion in enumerate(counts) if portion]


def mixture(parts: Sequence[tuple[float, Source]], random: np.random.Generator) -> Source:
    """Values from several sources, in proportion to their weights and one source after another."""
    weights, sources = zip(*[part for part in parts if part[0] > 0], strict=True)
    if len(sources) == 1:
        only: Source = sources[0]
        return only
    portions = Portions(weights, random)
    return lambda count: pa.concat_arrays([sources[at](n) for at, n in portions.of(count)])
