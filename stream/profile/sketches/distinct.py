"""HyperLogLog sketches of distinct values, as runs of 32-bit words.

A slot holds its distinct coupons, which count all but exactly, for as long as they take less
room than registers would. After that it holds `DENSE`, then a byte per register.
"""

import numpy as np
from numpy.typing import NDArray

from stream.kernels import Bytes, Ints, Mask, bounds_of, bucket_of, inlined, kernel
from stream.profile.sketches.hashing import ADDRESS_BITS, NO_COUPON
from stream.profile.sketches.ragged import Ragged

LG_K = 12
REGISTERS = 1 << LG_K
DENSE = 1
"""No coupon is this small, since ranks start at 1."""
DENSE_WORDS = 1 + REGISTERS // 4

Words = NDArray[np.uint32]
_SPARE_ADDRESS_BITS = np.uint32(2**ADDRESS_BITS - REGISTERS)


def blur(coupons: Ragged, slots: Mask) -> None:
    """Keeps only what a register would. Whole coupons could confirm a guessed phone number."""
    if slots.any():
        coupons.items[slots.repeat(coupons.sizes)] &= ~_SPARE_ADDRESS_BITS


def registers_of(run: Words) -> Bytes:
    registers = np.empty(REGISTERS, np.uint8)
    _fold(run, run.view(np.uint8), registers)
    return registers


def compact(words: Ragged) -> Ragged:
    kept, sizes = np.empty(len(words.items), np.uint32), np.empty_like(words.sizes)
    seen = np.empty(REGISTERS, np.uint32)
    source = words.items
    _compact(
        source,
        source.view(np.uint8),
        bounds_of(words.sizes),
        seen,
        kept,
        kept.view(np.uint8),
        sizes,
    )
    return Ragged(sizes, kept[: sizes.sum()].copy())


@kernel
def _compact(
    words: Words, raw: Bytes, bounds: Ints, seen: Words, kept: Words, kept_raw: Bytes, sizes: Ints
) -> None:
    """`raw` and `kept_raw` are `words` and `kept` seen as bytes."""
    used = 0
    for slot in range(len(sizes)):
        start, end = bounds[slot], bounds[slot + 1]
        size = _deduplicate(words[start:end], seen, kept[used:])
        if size == DENSE_WORDS:
            kept[used] = DENSE
            registers = kept_raw[4 * (used + 1) : 4 * (used + DENSE_WORDS)]
            _fold(words[start:end], raw[4 * start :], registers)
        sizes[slot] = size
        used += size


@inlined
def _deduplicate(words: Words, seen: Words, kept: Words) -> int:
    """Returns how many coupons are distinct, or `DENSE_WORDS` if registers are due."""
    buckets = 16
    while buckets < 4 * len(words) and buckets < len(seen):
        buckets *= 2
    for bucket in range(buckets):
        seen[bucket] = NO_COUPON
    size = 0
    for word in words:
        if word == DENSE:
            return DENSE_WORDS
        if word == NO_COUPON:
            continue
        bucket = bucket_of(word, buckets)
        while seen[bucket] != word and seen[bucket] != NO_COUPON:
            bucket = (bucket + 1) & (buckets - 1)
        if seen[bucket] == NO_COUPON:
            seen[bucket] = kept[size] = word
            size += 1
            if size == DENSE_WORDS:
                break
    return size


@kernel
def _fold(words: Words, raw: Bytes, registers: Bytes) -> None:
    for register in range(REGISTERS):
        registers[register] = 0
    at = 0
    while at < len(words):
        if words[at] == DENSE:
            others = raw[4 * (at + 1) :]
            for register in range(REGISTERS):
                registers[register] = max(registers[register], others[register])
            at += DENSE_WORDS
        else:
            register = words[at] & (REGISTERS - 1)
            registers[register] = max(registers[register], words[at] >> ADDRESS_BITS)
            at += 1
