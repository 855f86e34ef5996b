"""Histograms of the lengths of strings, in UTF-8 bytes, and of arrays."""

from typing import NamedTuple

import numpy as np

from stream.decode.cells import Cells, Kind
from stream.kernels import Ints, bounds_of, inlined, kernel, leading_zeros
from stream.profile.sketches.ragged import Ragged


class LengthBin(NamedTuple):
    """Under 32, a bin has one length. Above, its lengths are within a sixteenth of each other."""

    kind: int
    shortest: int
    longest: int
    values: int
    total: int


ITEM = np.dtype([(name, np.int64) for name in LengthBin._fields])
_PRECISION = 4
_BINS_PER_KIND = 64 << _PRECISION
_NONE = -1


def summarize(cells: Cells, bounds: Ints) -> Ragged:
    bins, sizes = np.empty(len(cells.rows), ITEM), np.empty(len(bounds) - 1, np.int64)
    _summarize(cells, bounds, np.full(2 * _BINS_PER_KIND, _NONE), bins, sizes)
    return _trimmed(sizes, bins)


def compact(parts: Ragged) -> Ragged:
    bins, sizes = np.empty(len(parts.items), ITEM), np.empty_like(parts.sizes)
    _combine(parts.items, bounds_of(parts.sizes), np.full(2 * _BINS_PER_KIND, _NONE), bins, sizes)
    return _trimmed(sizes, bins)


def _trimmed(sizes: Ints, bins: np.ndarray) -> Ragged:
    return Ragged(sizes, bins[: sizes.sum()].view(np.uint8).copy().view(ITEM))


@kernel
def _summarize(cells: Cells, bounds: Ints, places: Ints, bins: np.ndarray, sizes: Ints) -> None:
    used = 0
    for slot in range(len(sizes)):
        first = used
        for cell in range(bounds[slot], bounds[slot + 1]):
            kind, size = np.int64(cells.kinds[cell]), np.int64(cells.sizes[cell])
            if kind == Kind.STRING or kind == Kind.ARRAY:
                used = _add(bins, places, first, used, (kind, size, size, np.int64(1), size))
        sizes[slot] = used - first


@kernel
def _combine(parts: np.ndarray, bounds: Ints, places: Ints, bins: np.ndarray, sizes: Ints) -> None:
    used = 0
    for slot in range(len(sizes)):
        first = used
        for index in range(bounds[slot], bounds[slot + 1]):
            part = parts[index]
            fields = part["kind"], part["shortest"], part["longest"], part["values"], part["total"]
            used = _add(bins, places, first, used, fields)
        sizes[slot] = used - first


@inlined
def _add(
    bins: np.ndarray, places: Ints, first: int, used: int, fields: tuple[np.int64, ...]
) -> int:
    """Adds to the slot's bins, `bins[first:used]`. `places` has where each bin last stood."""
    kind, shortest, longest, values, total = fields
    dropped_bits = max(0, 63 - _PRECISION - leading_zeros(shortest))
    number = (dropped_bits << _PRECISION) + (shortest >> dropped_bits)
    number += _BINS_PER_KIND * (kind == Kind.ARRAY)
    if places[number] < first:
        places[number] = used
        new = bins[used]
        new["kind"], new["shortest"], new["longest"] = kind, shortest, longest
        new["values"], new["total"] = values, total
        return used + 1
    old = bins[places[number]]
    old["shortest"], old["longest"] = min(old["shortest"], shortest), max(old["longest"], longest)
    old["values"] += values
    old["total"] += total
    return used
