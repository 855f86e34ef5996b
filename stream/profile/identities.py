"""Tells equal values from different ones without making Python objects of them."""

import numpy as np

from stream.decode.cells import Cells, Indexes
from stream.kernels import Bytes, Ints, bucket_of, inlined, kernel
from stream.profile.sketches.hashing import hash_cells

_FREE = -1


def identities(cells: Cells, text: Bytes) -> Ints:
    """Two numbers for each cell, which only cells of the same value share. Null's are zeros."""
    return np.column_stack([cells.kinds, hash_cells(cells, text).keys])


def distinct_cells(cells: Cells, text: Bytes) -> tuple[Cells, Indexes]:
    """A cell for each distinct value, and each cell's index among those."""
    examples, codes = distinct_rows(identities(cells, text))
    return cells.take(examples), codes


def distinct_rows(matrix: Ints) -> tuple[Ints, Indexes]:
    """Where each distinct row first stands, and each row's index among those."""
    examples, codes = np.empty(len(matrix), np.int64), np.empty(len(matrix), np.int32)
    buckets = np.full(2 << len(matrix).bit_length(), _FREE, np.int32)
    return examples[: _number_rows(matrix, buckets, examples, codes)], codes


@kernel
def _number_rows(matrix: Ints, buckets: Indexes, examples: Ints, codes: Indexes) -> int:
    count = 0
    for row in range(len(matrix)):
        bucket = 0
        for number in matrix[row]:
            bucket = bucket_of((number ^ number >> 32) + (bucket << 32), len(buckets))
        while buckets[bucket] != _FREE and _differ(matrix[examples[buckets[bucket]]], matrix[row]):
            bucket = (bucket + 1) & (len(buckets) - 1)
        if buckets[bucket] == _FREE:
            buckets[bucket], examples[count] = count, row
            count += 1
        codes[row] = buckets[bucket]
    return count


@inlined
def _differ(first: Ints, second: Ints) -> bool:
    difference = 0
    for index in range(len(first)):
        difference |= first[index] ^ second[index]
    return difference != 0
