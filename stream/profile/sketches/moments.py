"""Mean, deviation and exact extremes of a column's finite numbers."""

from typing import NamedTuple

import numpy as np

from stream.decode.cells import Cells, Kind, nearest_float
from stream.kernels import Bytes, Floats, Ints, bounds_of, kernel
from stream.profile.sketches.ragged import Ragged

_INT_MIN, _INT_MAX = -(2**63), 2**63 - 1


class Moments(NamedTuple):
    """Integers have extremes of their own, which a float would round."""

    n: int = 0
    mean: float = 0.0
    m2: float = 0.0
    """The sum of squared deviations from the mean."""
    int_min: int = _INT_MAX
    int_max: int = _INT_MIN
    float_min: float = np.inf
    float_max: float = -np.inf


ITEM = np.dtype([(name, np.dtype(kind)) for name, kind in Moments.__annotations__.items()])


def measure(cells: Cells, text: Bytes, bounds: Ints) -> tuple[Ragged, Ragged, Ragged]:
    """Returns each slot's moments, its finite numbers, and its huge integers as text."""
    slots = len(bounds) - 1
    huge = np.flatnonzero(cells.kinds == Kind.HUGE_INTEGER.value)
    digits = cells.take(huge).texts(text)
    rounded = np.array(list(map(nearest_float, digits)), np.float64)
    moments, numbers = np.zeros(slots, ITEM), np.empty(len(cells.rows))
    _measure(cells, cells.floats, rounded, bounds, moments, numbers)

    sizes = moments["n"].copy()
    spelled = Ragged.of_runs([f"{integer} ".encode() for integer in digits], np.uint8)
    spelled_sizes = np.diff(bounds_of(spelled.sizes)[np.searchsorted(huge, bounds)])
    return (
        Ragged(np.minimum(sizes, 1), moments[sizes > 0]),
        Ragged(sizes, numbers[: sizes.sum()]),
        Ragged(spelled_sizes, spelled.items),
    )


def compact(parts: Ragged) -> Ragged:
    sizes = np.minimum(parts.sizes, 1)
    combined = np.empty(sizes.sum(), ITEM)
    _combine(parts.items, bounds_of(parts.sizes), combined)
    return Ragged(sizes, combined)


def compact_huge(spelled: Ragged) -> Ragged:
    """Keeps the least and the greatest of integers that are each followed by a space."""
    if not len(spelled.items):
        return spelled
    bounds, text = bounds_of(spelled.sizes), spelled.items.tobytes()
    runs = [b""] * len(spelled.sizes)
    for slot in np.flatnonzero(spelled.sizes).tolist():
        runs[slot] = spell_extremes(list(map(int, text[bounds[slot] : bounds[slot + 1]].split())))
    return Ragged.of_runs(runs, np.uint8)


def spell_extremes(integers: list[int]) -> bytes:
    return b"%d %d " % (min(integers), max(integers)) if integers else b""


@kernel
def _measure(
    cells: Cells, floats: Floats, huge: Floats, bounds: Ints, moments: np.ndarray, numbers: Floats
) -> None:
    used = huge_used = 0
    for slot in range(len(moments)):
        first = used
        int_min, int_max, float_min, float_max = _INT_MAX, _INT_MIN, np.inf, -np.inf
        for cell in range(bounds[slot], bounds[slot + 1]):
            kind = cells.kinds[cell]
            if kind == Kind.INTEGER:
                numbers[used] = integer = cells.values[cell]
                int_min, int_max = min(int_min, integer), max(int_max, integer)
            elif kind == Kind.FLOAT and np.isfinite(floats[cell]):
                numbers[used] = number = floats[cell]
                float_min, float_max = min(float_min, number), max(float_max, number)
            elif kind == Kind.HUGE_INTEGER:
                numbers[used] = huge[huge_used]
                huge_used += 1
            else:
                continue
            used += 1
        if used == first:
            continue

        # Scaled before they are added, so that numbers near the largest float have a mean.
        # Measured from the first, so that a constant column has no deviation at all.
        share, origin, shift, m2 = 1 / (used - first), numbers[first] / 2, 0.0, 0.0
        for index in range(first, used):
            shift += (numbers[index] / 2 - origin) * share
        mean = 2 * (origin + shift)
        for index in range(first, used):
            m2 += (numbers[index] - mean) * (numbers[index] - mean)
        result = moments[slot]
        result["n"], result["mean"], result["m2"] = used - first, mean, m2
        result["int_min"], result["int_max"] = int_min, int_max
        result["float_min"], result["float_max"] = float_min, float_max


@kernel
def _combine(parts: np.ndarray, bounds: Ints, combined: np.ndarray) -> None:
    used = 0
    for slot in range(len(bounds) - 1):
        if bounds[slot] == bounds[slot + 1]:
            continue
        combined[used] = parts[bounds[slot]]
        total = combined[used]
        used += 1
        for index in range(bounds[slot] + 1, bounds[slot + 1]):
            part = parts[index]
            share = part["n"] / (total["n"] + part["n"])
            half_gap = part["mean"] / 2 - total["mean"] / 2
            total["m2"] += part["m2"] + 4 * half_gap * half_gap * total["n"] * share
            total["mean"] = 2 * (total["mean"] / 2 + half_gap * share)
            total["n"] += part["n"]
            total["int_min"] = min(total["int_min"], part["int_min"])
            total["int_max"] = max(total["int_max"], part["int_max"])
            total["float_min"] = min(total["float_min"], part["float_min"])
            total["float_max"] = max(total["float_max"], part["float_max"])
