"""Our sketches as Apache DataSketches images, and back.

Readers take bytes from anywhere: they check what they use, and raise `ValueError`. They hand
nothing to the DataSketches library, whose own readers trust what an image says of itself.
"""

import struct
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream.kernels import Bytes, Floats
from stream.profile.sketches import distinct, frequent, quantiles
from stream.profile.sketches.distinct import LG_K, REGISTERS, Words
from stream.profile.sketches.hashing import ADDRESS_BITS

_KLL, _HLL, _FREQUENT = 15, 7, 10
_KLL_START = struct.Struct("<BBBBHBx")
_KLL_HEADER = struct.Struct("<QHBx")
_KLL_EMPTY, _KLL_SINGLE = 1, 4
_MAX_KLL_HEIGHT = 48

_LIST, _SET, _DENSE = range(3)
_HLL_4, _HLL_6, _HLL_8 = (kind << 2 for kind in range(3))
_COMPACT, _OUT_OF_ORDER = 0x08, 0x10
_MAX_LIST = 7
MAX_SET = 3 * REGISTERS // 32
"""The most coupons that an image lists. Past that it has registers."""
_DENSE_HEADER = struct.Struct("<8B3d2I")
_INVERSE_POWERS = 0.5 ** np.arange(64)

_FREQUENT_HEADER = struct.Struct("<5B3xI4xQQ")
_MAX_WEIGHT = 2**53


def write_kll(numbers: Floats, levels: Bytes, least: float, greatest: float) -> bytes:
    def start(ints: int, version: int, flags: int) -> bytes:
        return _KLL_START.pack(ints, version, _KLL, flags, quantiles.K, quantiles.MIN_CAPACITY)

    if not len(numbers):
        return start(2, 1, _KLL_EMPTY)
    populations = np.bincount(levels).tolist()
    if populations == [1]:
        return start(2, 2, _KLL_SINGLE) + numbers.tobytes()
    if len(populations) > 1:
        numbers = numbers[np.lexsort((numbers, levels))]
    while (room := sum(quantiles.capacities(len(populations)))) < len(numbers):
        populations.append(0)
    total = sum(population << level for level, population in enumerate(populations))
    level_starts = accumulate(populations[:-1], initial=room - len(numbers))
    return b"".join(
        [
            start(5, 1, 0),
            _KLL_HEADER.pack(total, quantiles.K, len(populations)),
            struct.pack(f"<{len(populations)}I2d", *level_starts, least, greatest),
            numbers.tobytes(),
        ]
    )


def read_kll(image: bytes) -> tuple[Floats, Bytes, float, float]:
    """Numbers, their levels, the least and the greatest. NaN and infinities are left out."""
    _, _, family, flags, _, _ = _unpack(_KLL_START.format, image, 0)
    _require(family == _KLL, "not a KLL sketch")
    if flags & _KLL_EMPTY:
        return np.empty(0), np.empty(0, np.uint8), np.inf, -np.inf
    if flags & _KLL_SINGLE:
        numbers, populations = np.frombuffer(image, "<f8", 1, _KLL_START.size), [1]
        least = greatest = numbers[0]
    else:
        total, _, height = _unpack(_KLL_HEADER.format, image, _KLL_START.size)
        _require(0 < height <= _MAX_KLL_HEIGHT, "a KLL sketch has too many levels")
        at = _KLL_START.size + _KLL_HEADER.size
        *starts, least, greatest = _unpack(f"<{height}I2d", image, at)
        numbers = np.frombuffer(image, "<f8", offset=at + 4 * height + 16)
        ends = [*starts[1:], starts[0] + len(numbers)]
        populations = [end - start for start, end in zip(starts, ends, strict=True)]
        weight = sum(population << level for level, population in enumerate(populations))
        _require(min(populations) >= 0 and weight == total < _MAX_WEIGHT, "KLL weights are off")

    levels = np.arange(len(populations), dtype=np.uint8).repeat(populations)
    finite = np.isfinite(numbers)
    numbers, levels = numbers[finite], levels[finite]
    lowest, highest = numbers.min(initial=np.inf), numbers.max(initial=-np.inf)
    return (
        numbers,
        levels,
        float(least if -np.inf < least < lowest else lowest),
        float(greatest if highest < greatest < np.inf else highest),
    )


def write_hll(words: Words, *, dense: bool = False) -> bytes:
    """`words` are distinct coupons or, with more of them or `dense`, any run of a sketch."""
    count = len(words)
    if not dense and count <= _MAX_LIST:
        flags = _COMPACT | (0 if count else 0x04)
        return bytes([2, 1, _HLL, LG_K, 3, flags, count, _HLL_8 | _LIST]) + words.tobytes()
    if not dense and count <= MAX_SET:
        lg_size = max(5, (4 * count // 3).bit_length())
        start = bytes([3, 1, _HLL, LG_K, min(lg_size, LG_K - 3), _COMPACT, 0, _HLL_8 | _SET])
        return start + struct.pack("<I", count) + words.tobytes()
    registers = distinct.registers_of(words)
    ranks = np.bincount(registers, minlength=64)
    sums = ranks * _INVERSE_POWERS
    opening = 10, 1, _HLL, LG_K, 0, _COMPACT | _OUT_OF_ORDER, 0, _HLL_8 | _DENSE
    header = _DENSE_HEADER.pack(*opening, 0, sums[:32].sum(), sums[32:].sum(), ranks[0], 0)
    return header + registers.tobytes()


def read_hll(image: bytes) -> Words:
    _, _, family, lg_k, _, _, _, mode = _unpack("8B", image, 0)
    _require(family == _HLL, "not an HLL sketch")
    if mode & 3 != _DENSE:
        at = 8 if mode & 3 == _LIST else 12
        _require(len(image) >= at and (len(image) - at) % 4 == 0, "an HLL sketch is cut short")
        coupons = np.frombuffer(image, "<u4", offset=at)
        return coupons[coupons >= 1 << ADDRESS_BITS]

    _require(LG_K <= lg_k <= 21, f"an HLL sketch has lg_k {lg_k}; expected at least {LG_K}")
    registers = _ranks(image, mode & ~3, 2**lg_k).reshape(-1, REGISTERS).max(axis=0)
    _require(registers.max() < 64, "an HLL register is out of range")
    return np.concatenate(
        [np.array([distinct.DENSE], np.uint32), registers.astype(np.uint8).view(np.uint32)]
    )


def _ranks(image: bytes, kind: int, count: int) -> NDArray[Any]:
    """A dense sketch's registers, which take 8, 6 or 4 bits each."""
    at = _DENSE_HEADER.size
    if kind == _HLL_8:
        return np.frombuffer(image, np.uint8, count, at)
    if kind == _HLL_6:
        bits = np.unpackbits(np.frombuffer(image, np.uint8, count * 6 // 8, at), bitorder="little")
        return np.packbits(bits.reshape(count, 6), axis=1, bitorder="little").ravel()
    _require(kind == _HLL_4, "an HLL sketch is of an unknown kind")
    # Four bits count up from the lowest register. Those too far above it follow as coupons.
    pairs, lowest = np.frombuffer(image, np.uint8, count // 2, at), image[6]
    ranks = np.column_stack([pairs & 15, pairs >> 4]).ravel().astype(np.uint32) + lowest
    coupons = np.frombuffer(image, "<u4", offset=at + len(pairs))
    np.maximum.at(ranks, coupons % count, coupons >> ADDRESS_BITS)
    return ranks


def write_frequent(weights: dict[bytes, int], total: int, error: int) -> bytes:
    if not weights:
        return bytes([1, 1, _FREQUENT, frequent.LG_MAX_K, 3, 5, 0, 0])
    lg_size = min(frequent.LG_MAX_K, max(3, (4 * len(weights) // 3).bit_length()))
    opening = 4, 1, _FREQUENT, frequent.LG_MAX_K, lg_size
    return b"".join(
        [
            _FREQUENT_HEADER.pack(*opening, len(weights), total, error),
            struct.pack(f"<{len(weights)}Q", *weights.values()),
            *(len(item).to_bytes(4, "little") + item for item in weights),
        ]
    )


def count_frequent(image: bytes) -> int:
    """How many items an image claims to hold."""
    longs, _, family = _unpack("3B", image, 0)
    _require(family == _FREQUENT, "not a frequent-items sketch")
    return 0 if longs == 1 else int(_unpack(_FREQUENT_HEADER.format, image, 0)[5])


def read_frequent(image: bytes) -> tuple[list[str], Sequence[int], int]:
    """Items, their weights, and the error."""
    if not (count := count_frequent(image)):
        return [], (), 0
    *_, error = _unpack(_FREQUENT_HEADER.format, image, 0)
    weights = _unpack(f"<{count}Q", image, _FREQUENT_HEADER.size)
    _require(sum(weights) + error < _MAX_WEIGHT, "frequent items weigh too much")
    items, at = [], _FREQUENT_HEADER.size + 8 * count
    for _ in weights:
        start = at + 4
        at = start + int.from_bytes(image[at:start], "little")
        items.append(image[start:at].decode(errors="replace"))
    _require(at <= len(image), "a frequent-items sketch is cut short")
    return items, weights, error


def _unpack(layout: str, image: bytes, at: int) -> tuple[Any, ...]:
    try:
        return struct.unpack_from(layout, image, at)
    except struct.error:
        raise ValueError("a sketch is cut short") from None


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
