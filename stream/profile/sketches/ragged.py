"""An array with a run of items for each slot."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stream.kernels import Ints, Mask, bounds_of, join_spans


class Ragged(NamedTuple):
    sizes: Ints
    items: NDArray[Any]

    @classmethod
    def of_runs(cls, runs: Sequence[bytes], dtype: DTypeLike) -> "Ragged":
        """From the bytes of each slot's items."""
        items = np.frombuffer(bytearray().join(runs), dtype)
        return cls(np.fromiter(map(len, runs), np.int64, len(runs)) // items.itemsize, items)

    @classmethod
    def concatenate(cls, parts: Sequence["Ragged"]) -> "Ragged":
        # As bytes, since numpy compares structured types field by field, in Python.
        items = np.concatenate([part.items.view(np.uint8) for part in parts])
        return cls(np.concatenate([part.sizes for part in parts]), items.view(parts[0].items.dtype))

    @property
    def nbytes(self) -> int:
        return self.sizes.nbytes + self.items.nbytes

    def take(self, slots: Ints) -> "Ragged":
        return self._spans(bounds_of(self.sizes)[slots], self.sizes[slots])

    def only(self, kept: Mask) -> "Ragged":
        """With the other slots emptied."""
        return self if kept.all() else self._spans(bounds_of(self.sizes)[:-1], self.sizes * kept)

    def pool(self, firsts: Ints) -> "Ragged":
        """Joins neighbouring slots; each new slot begins at one of `firsts`."""
        return Ragged(np.add.reduceat(self.sizes, firsts), self.items)

    def split(self, slot_bounds: Sequence[int]) -> list["Ragged"]:
        """Views of consecutive ranges of slots."""
        item_bounds = bounds_of(self.sizes)[slot_bounds].tolist()
        ranges = zip(pairwise(slot_bounds), pairwise(item_bounds), strict=True)
        return [Ragged(self.sizes[a:b], self.items[c:d]) for (a, b), (c, d) in ranges]

    def _spans(self, starts: Ints, sizes: Ints) -> "Ragged":
        width = self.items.itemsize
        joined = join_spans(self.items.view(np.uint8), starts * width, sizes * width)
        return Ragged(sizes, joined.view(self.items.dtype))
