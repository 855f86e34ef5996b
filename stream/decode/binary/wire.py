"""Kernels that read the numbers that both formats are made of.

A reader returns the position after what it read, or a negative `Fault`, which it also passes on.
"""

from enum import IntEnum

import numpy as np

from stream.kernels import Bytes, inlined, load_prefix


class Fault(IntEnum):
    """Named after the reasons in `Skip`."""

    UNPARSEABLE = -1
    TOO_LARGE = -2
    TOO_DEEP = -3
    ARRAY_TOO_LONG = -4
    NUMBER_TOO_LONG = -5


UNPARSEABLE = Fault.UNPARSEABLE.value
_LONGEST_VARINT = 10


@inlined
def read_varint(source: Bytes, at: int, end: int) -> tuple[int, int]:
    value = 0
    if at >= 0:
        for index in range(min(end - at, _LONGEST_VARINT)):
            byte = int(np.int64(source[at + index]))
            value |= (byte & 0x7F) << (7 * index)
            if byte < 0x80:
                return at + index + 1, value
    return UNPARSEABLE, 0


@inlined
def read_zigzag(source: Bytes, at: int, end: int) -> tuple[int, int]:
    at, value = read_varint(source, at, end)
    return at, unzigzag(value)


@inlined
def unzigzag(value: int) -> int:
    return int(np.int64(np.uint64(value) >> np.uint64(1))) ^ -(value & 1)


@inlined
def read_word(source: Bytes, at: int, end: int, width: int) -> tuple[int, int]:
    after = skip(at, end, width)
    return after, 0 if after < 0 else int(np.int64(load_prefix(source, at, width)))


@inlined
def skip(at: int, end: int, size: int) -> int:
    return at + size if at >= 0 and 0 <= size <= end - at else UNPARSEABLE
