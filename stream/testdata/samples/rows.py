"""A batch as a strategy sees it: one value for each row, in arrays."""

from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from stream.decode.batch import Batch
from stream.decode.cells import Cells, Kind
from stream.kernels import Bytes, Floats, Ints, Mask, kernel
from stream.profile.fingerprints import scramble
from stream.profile.segments import field_values
from stream.profile.sketches.hashing import hash_cells

_Words = NDArray[np.uint64]
_STEP = np.uint64(0x9E3779B97F4A7C15)
_MINUS, _ZERO = ord("-"), ord("0")


class Rows:
    """Stored samples hold these numbers, so the way that they are made must never change."""

    def __init__(self, batch: Batch, seed: int) -> None:
        self._batch = batch
        self._seed = seed

    def __len__(self) -> int:
        return len(self._batch)

    @cached_property
    def random(self) -> Floats:
        """Uniform in [0, 1), and fixed by the seed and the message's position."""
        messages = self._batch.messages
        partitions = _mix(messages.partitions, self._salt(f"topic {messages.topic}"))
        draws = _to_unit(_mix(messages.offsets, partitions))
        draws.flags.writeable = False
        return draws

    def hashed(self, field: str) -> Floats:
        """Uniform in [0, 1), and fixed by the seed and the value; `random` where there is none."""
        rows, keys = keys_of(self._batch, field)
        draws = self.random.copy()
        draws[rows] = _to_unit(_mix(keys, self._salt("key")))
        return draws

    def numbers(self, field: str) -> Floats:
        """NaN where the field is no number."""
        cells = self._batch.column(field)
        numbers = np.full(len(self), np.nan)
        numbers[cells.rows] = self._batch.numbers(cells)
        return numbers

    def is_among(self, field: str, texts: Sequence[str | None]) -> Mask:
        """Compares the value as text, such as `eu`, `12` or `true`; None is null or missing."""
        values, codes = field_values(self._batch, field)
        return np.array([value in texts for value in values])[codes]

    def _salt(self, purpose: str) -> _Words:
        text = f"{self._seed} {purpose}".encode(errors="surrogatepass")
        return np.frombuffer(blake2b(text, digest_size=8).digest(), "<u8")


def keys_of(batch: Batch, field: str) -> tuple[Ints, Ints]:
    """The rows in which a field is a string or a number, and 64 bits for each such value.

    7, 7.0 and "7" are one key, since two tables often disagree on the type of an id.
    """
    cells = batch.column(field)
    cells = cells.take((cells.kinds >= Kind.INTEGER.value) & (cells.kinds <= Kind.STRING.value))
    keys = hash_cells(cells, batch.text).keys
    _read_whole_numbers(cells, cells.floats, batch.text, keys)
    return cells.rows.astype(np.int64), keys


@kernel
def _read_whole_numbers(cells: Cells, floats: Floats, text: Bytes, keys: Ints) -> None:
    for cell in range(len(keys)):
        kind = cells.kinds[cell]
        if kind == Kind.FLOAT:
            if abs(floats[cell]) < 2.0**63 and floats[cell] == int(floats[cell]):
                keys[cell] = int(floats[cell])
        elif kind == Kind.STRING and 0 < cells.sizes[cell] <= 20:
            at, end = cells.values[cell], cells.values[cell] + cells.sizes[cell]
            sign = -1 if text[at] == _MINUS else 1
            at += sign < 0
            if at == end or (text[at] == _ZERO and cells.sizes[cell] > 1):
                continue
            number = 0
            while at < end and 0 <= int(text[at]) - _ZERO <= 9 and number < 2**63 // 10:
                number, at = number * 10 + int(text[at]) - _ZERO, at + 1
            if at == end:
                keys[cell] = sign * number


def _mix(numbers: Ints, salt: _Words) -> _Words:
    """SplitMix64: the outputs at these steps of the generator that `salt` starts."""
    return scramble(numbers.astype(np.uint64) * _STEP + salt)


def _to_unit(words: _Words) -> Floats:
    return (words >> np.uint64(11)).astype(np.float64) * 2.0**-53
