"""An array with a run of items for each slot."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stream.kernels import Bytes, Ints, Mask, bounds_of, copy_bytes, join_spans, kernel


class Ragged(NamedTuple):
    sizes: Ints
    items: NDArray[Any]

    @classmethod
    def of_runs(cls, runs: Sequence[bytes], dtype: DTypeLike) -> "Ragged":
        """From the bytes of each slot's items."""
        items = np.frombuffer(bytearray().join(runs), dtype)
        return cls(np.fromiter(map(len, runs), np.int64, len(runs)) // items.itemsize, items)

    @classmethod
    def pool(cls, parts: Sequence["Ragged"], order: Ints, firsts: Ints) -> "Ragged":
        """Puts the slots of all parts in `order`; a pooled slot begins at each of `firsts`."""
        sizes = np.concatenate([part.sizes for part in parts])[order]
        bounds, places = bounds_of(sizes), np.empty_like(order)
        places[order] = bounds[:-1]
        pooled = np.empty(bounds[-1], parts[0].items.dtype)
        target, width = pooled.view(np.uint8), pooled.itemsize
        for part in parts:
            _spread(part.items.view(np.uint8), part.sizes, places, width, target)
            places = places[len(part.sizes) :]
        return cls(np.add.reduceat(sizes, firsts), pooled)

    @property
    def nbytes(self) -> int:
        return self.sizes.nbytes + self.items.nbytes

    def take(self, slots: Ints) -> "Ragged":
        return self._spans(bounds_of(self.sizes)[slots], self.sizes[slots])

    def only(self, kept: Mask) -> "Ragged":
        """With the other slots emptied."""
        return self if kept.all() else self._spans(bounds_of(self.sizes)[:-1], self.sizes * kept)

    def split(self, slot_bounds: Sequence[int]) -> list["Ragged"]:
        """Views of consecutive ranges of slots."""
        item_bounds = bounds_of(self.sizes)[slot_bounds].tolist()
        ranges = zip(pairwise(slot_bounds), pairwise(item_bounds), strict=True)
        return [Ragged(self.sizes[a:b], self.items[c:d]) for (a, b), (c, d) in ranges]

    def _spans(self, starts: Ints, sizes: Ints) -> "Ragged":
        width = self.items.itemsize
        joined = join_spans(self.items.view(np.uint8), starts * width, sizes * width)
        return Ragged(sizes, joined.view(self.items.dtype))


@kernel
def _spread(source: Bytes, sizes: Ints, places: Ints, width: int, target: Bytes) -> None:
    at = 0
    for slot in range(len(sizes)):
        copy_bytes(target[places[slot] * width :], source[at:], sizes[slot] * width)
        at += sizes[slot] * width
