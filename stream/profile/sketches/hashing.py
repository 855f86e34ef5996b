"""Hashes values as Apache DataSketches does, so that our sketches merge with anyone's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.decode.cells import Cells, Kind, prefetch_text
from stream.kernels import WORD, Bytes, Floats, Ints, inlined, kernel, leading_zeros, load_prefix

ADDRESS_BITS = 26
NO_COUPON = 0

_SEED = np.uint64(9001)
_C1, _C2 = np.uint64(0x87C37B91114253D5), np.uint64(0x4CF5AD432745937F)
_F1, _F2 = np.uint64(0xFF51AFD7ED558CCD), np.uint64(0xC4CEB9FE1A85EC53)
_N1, _N2 = np.uint64(0x52DCE729), np.uint64(0x38495AB5)
_ZERO, _FIVE = np.uint64(0), np.uint64(5)

_Pair = tuple[np.uint64, np.uint64]


class Hashes(NamedTuple):
    keys: Ints
    """Tell apart values of one kind: a hash for a text, the value itself for a number."""
    coupons: NDArray[np.uint32]
    """HyperLogLog's view of a value: a rank above an address."""


def hash_cells(cells: Cells, text: Bytes) -> Hashes:
    hashes = Hashes(np.empty(len(cells.rows), np.int64), np.empty(len(cells.rows), np.uint32))
    _hash_cells(cells, cells.floats, text, hashes)
    return hashes


@kernel
def _hash_cells(cells: Cells, floats: Floats, text: Bytes, hashes: Hashes) -> None:
    for cell in range(len(floats)):
        kind, value, size = cells.kinds[cell], cells.values[cell], cells.sizes[cell]
        key, coupon = 0, NO_COUPON
        if kind == Kind.STRING or kind == Kind.HUGE_INTEGER:
            prefetch_text(cells, cell, text)
            # Another seed, or a huge integer would equal the string of its digits.
            low, high = _murmur(text, value, size, _SEED + np.uint64(kind != Kind.STRING))
            key, coupon = int(np.int64(low)), _coupon(low, high) if size else NO_COUPON
        elif kind == Kind.INTEGER or kind == Kind.FLOAT:
            key = value if kind == Kind.INTEGER or floats[cell] else 0
            if kind == Kind.INTEGER or np.isfinite(floats[cell]):
                low, high = _finish(_SEED, _SEED, np.uint64(key), _ZERO, WORD)
                coupon = _coupon(low, high)
        hashes.keys[cell], hashes.coupons[cell] = key, coupon


@inlined
def _coupon(low: np.uint64, high: np.uint64) -> int:
    rank: int = min(leading_zeros(high), 62) + 1
    return rank << ADDRESS_BITS | int(np.int64(low)) & ((1 << ADDRESS_BITS) - 1)


@inlined
def _murmur(text: Bytes, at: int, size: int, seed: np.uint64) -> _Pair:
    """MurmurHash3, x64, 128 bits."""
    low = high = seed
    left = size
    while left >= 2 * WORD:
        low ^= _mix_low(load_prefix(text, at, left))
        low = (_rotate(low, 27) + high) * _FIVE + _N1
        high ^= _mix_high(load_prefix(text, at + WORD, left))
        high = (_rotate(high, 31) + low) * _FIVE + _N2
        at, left = at + 2 * WORD, left - 2 * WORD
    second = load_prefix(text, at + WORD, left - WORD) if left > WORD else _ZERO
    return _finish(low, high, load_prefix(text, at, left), second, size)


@inlined
def _finish(
    low: np.uint64, high: np.uint64, first: np.uint64, second: np.uint64, size: int
) -> _Pair:
    """Takes in the last, partly filled block."""
    low ^= _mix_low(first) ^ np.uint64(size)
    high ^= _mix_high(second) ^ np.uint64(size)
    low += high
    low, high = _avalanche(low), _avalanche(high + low)
    low += high
    return low, high + low


@inlined
def _mix_low(word: np.uint64) -> np.uint64:
    return _rotate(word * _C1, 31) * _C2


@inlined
def _mix_high(word: np.uint64) -> np.uint64:
    return _rotate(word * _C2, 33) * _C1


@inlined
def _avalanche(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> 33)) * _F1
    word = (word ^ (word >> 33)) * _F2
    return word ^ (word >> 33)


@inlined
def _rotate(word: np.uint64, bits: int) -> np.uint64:
    return (word << bits) | (word >> (64 - bits))
