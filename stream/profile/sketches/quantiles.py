"""KLL quantile sketches: numbers, each of which stands for `2**level` of the original ones."""

from functools import cache
from hashlib import shake_128

import numpy as np

from stream.kernels import Bytes, Floats, bounds_of
from stream.profile.sketches.ragged import Ragged

K = 1024
MIN_CAPACITY = 8
_BLOCK = 256
_COINS = np.unpackbits(np.frombuffer(shake_128().digest(1024), np.uint8))


@cache
def capacities(height: int) -> tuple[int, ...]:
    """How many numbers each level of a sketch may hold, from level 0 up."""
    return tuple(max(MIN_CAPACITY, round(K * (2 / 3) ** depth)) for depth in range(height)[::-1])


def weights_of(levels: Bytes) -> np.ndarray:
    return np.left_shift(1, levels, dtype=np.int64)


def compact(numbers: Ragged, levels: Ragged) -> tuple[Ragged, Ragged]:
    """Leaves slots of up to `K` numbers as they are, and so exact."""
    crowded = np.flatnonzero(numbers.sizes > K).tolist()
    if not crowded:
        return numbers, levels
    bounds, sizes = bounds_of(numbers.sizes), numbers.sizes.copy()
    number_runs, level_runs, done = [], [], 0
    for slot in crowded:
        start, end = bounds[slot : slot + 2]
        kept, kept_levels = _thin(numbers.items[start:end], levels.items[start:end])
        number_runs += [numbers.items[done:start], kept]
        level_runs += [levels.items[done:start], kept_levels]
        sizes[slot], done = len(kept), end
    return (
        Ragged(sizes, np.concatenate([*number_runs, numbers.items[done:]])),
        Ragged(sizes, np.concatenate([*level_runs, levels.items[done:]])),
    )


def _thin(numbers: Floats, levels: Bytes) -> tuple[Floats, Bytes]:
    """From the bottom up, each level that is over capacity passes every other number up."""
    populations = np.bincount(levels).tolist()
    total = sum(population << level for level, population in enumerate(populations))
    height = max(len(populations), ((total - 1) // K).bit_length() + 1)
    runs, promoted, in_order = [], numbers[:0], True
    for level, capacity in enumerate(capacities(height)):
        run, promoted = promoted, numbers[:0]
        if level < len(populations) and populations[level]:
            residents = numbers if len(populations) == 1 else numbers[levels == level]
            run, in_order = np.concatenate([residents, run]), False
        if capacity <= _BLOCK and len(run) >= 8 * _BLOCK and not in_order:
            rest = len(run) % _BLOCK
            run, promoted = run[:rest], _halve_blocks(run[rest:], total + level)
        if len(run) > capacity:
            if not in_order:
                run.sort()
            # Weights must add up exactly, so an odd one stays behind.
            run, pairs = run[: len(run) % 2], run[len(run) % 2 :]
            chosen = pairs[_coin(total, level, pairs[len(pairs) // 2]) :: 2]
            promoted, in_order = np.concatenate([promoted, chosen]), not len(promoted)
        runs.append(run)
    return np.concatenate(runs), np.arange(height, dtype=np.uint8).repeat(list(map(len, runs)))


def _halve_blocks(numbers: Floats, salt: int) -> Floats:
    """Short sorts are several times faster, and a level need be no more exact than its capacity."""
    blocks = np.sort(numbers.reshape(-1, _BLOCK))
    order = np.arange(len(blocks))
    coins = _COINS.take(order + hash((salt, blocks[0, _BLOCK // 2])) % len(_COINS), mode="wrap")
    return blocks.reshape(len(blocks), -1, 2)[order, :, coins].ravel()


def _coin(*state: float) -> int:
    """As fair as a random toss, yet the same input always gives the same profile."""
    return hash(state).bit_count() & 1
