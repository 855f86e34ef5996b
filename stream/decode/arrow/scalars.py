"""Arrow's scalar types, as the kinds of value that JSON has."""

from base64 import b64encode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from stream.decode.cells import Indexes, Kind
from stream.kernels import Bytes, Ints, Mask, bounds_of

_NO_TEXT = np.zeros(0, np.uint8)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_UUID_DASHES = (20, 16, 12, 8)
_INT64 = np.iinfo(np.int64)


class Values(NamedTuple):
    """The parts of `Cells` that depend on type. A text's value is where it starts in `text`."""

    kinds: Bytes
    values: Ints
    sizes: Indexes
    text: Bytes = _NO_TEXT

    @classmethod
    def of(cls, kind: Kind, count: int) -> "Values":
        kinds = np.full(count, kind.value, np.uint8)
        return cls(kinds, np.zeros(count, np.int64), np.zeros(count, np.int32))


def simplify(array: pa.Array) -> pa.Array:
    """Scalars as booleans, integers, whole decimals, doubles or large strings, where they fit."""
    kind = array.type
    if types.is_string(kind):
        return array.cast(pa.large_string())
    if types.is_floating(kind):
        return array.cast(pa.float64())
    if types.is_decimal(kind) and kind.scale > 0:
        return array.cast(pa.string()).cast(pa.float64())  # a direct cast makes 19.99 19.990…02
    if types.is_timestamp(kind):
        return _timestamps(array)
    if types.is_date(kind):
        return array.cast(pa.large_string())
    if types.is_time(kind):
        return _without_idle_zeros(array)
    if types.is_duration(kind):
        ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _PER_SECOND[kind.unit])
    if _is_bytes(kind):
        return _base64(array)
    if isinstance(kind, pa.UuidType):
        return _uuids(array)
    return array


def values_of(array: pa.Array) -> Values:
    """Of simplified scalars with no nulls."""
    kind, count = array.type, len(array)
    if types.is_large_string(kind):
        return _texts(array)
    if types.is_boolean(kind):
        kinds = array.to_numpy(zero_copy_only=False).view(np.uint8) + Kind.FALSE.value
        return Values.of(Kind.FALSE, count)._replace(kinds=kinds)
    if types.is_float64(kind):
        return Values.of(Kind.FLOAT, count)._replace(values=array.to_numpy().view(np.int64))
    if types.is_integer(kind) or types.is_decimal(kind):
        return _integers(array)
    return Values.of(Kind.UNAVAILABLE, count)


def invalid_texts(array: pa.Array) -> Mask | None:
    """Which strings are not UTF-8, if any. Arrow's readers do not check."""
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        texts = array.view(pa.large_binary()).to_pylist()
        return np.array([text.decode(errors="ignore").encode() != text for text in texts])
    return None


def _integers(array: pa.Array) -> Values:
    try:
        numbers = array.cast(pa.int64()).to_numpy()
        return Values.of(Kind.INTEGER, len(array))._replace(values=numbers)
    except pa.ArrowInvalid:
        wide = array.cast(pa.decimal256(76, 0))
    lowest, highest = (pa.scalar(int(limit), wide.type) for limit in (_INT64.min, _INT64.max))
    fits = pc.and_(pc.greater_equal(wide, lowest), pc.less_equal(wide, highest))
    found, small = _texts(wide.cast(pa.large_string())), fits.to_numpy(zero_copy_only=False)
    found.kinds[:] = np.where(small, Kind.INTEGER.value, Kind.HUGE_INTEGER.value)
    found.values[small], found.sizes[small] = wide.filter(fits).cast(pa.int64()).to_numpy(), 0
    return found


def _spans(array: pa.Array) -> tuple[Ints, Bytes]:
    """The bounds of large strings or binaries, counted from the first, and their bytes."""
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    return bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]


def _texts(array: pa.Array) -> Values:
    bounds, text = _spans(array)
    kinds = np.full(len(array), Kind.STRING.value, np.uint8)
    return Values(kinds, bounds[:-1], np.diff(bounds).astype(np.int32), text)


def _is_bytes(kind: pa.DataType) -> bool:
    plain = (pa.binary(), pa.large_binary())
    return bool(kind in plain or (types.is_fixed_size_binary(kind) and not types.is_decimal(kind)))


def _base64(array: pa.Array) -> pa.Array:
    """Fills each value up to whole groups of three bytes, so that one call encodes them all."""
    bounds, data = _spans(array.cast(pa.large_binary()))
    padding = -np.diff(bounds) % 3
    padded = np.insert(data, bounds[1:].repeat(padding), 0)
    text = np.frombuffer(b64encode(padded.data), np.uint8).copy()
    bounds = bounds_of((np.diff(bounds) + padding) // 3 * 4)
    for place in 1, 2:
        text[bounds[1:][padding >= place] - place] = ord("=")
    return pa.LargeStringArray.from_buffers(len(array), pa.py_buffer(bounds), pa.py_buffer(text))


def _uuids(array: pa.Array) -> pa.Array:
    bounds, data = _spans(array.storage.cast(pa.large_binary()))
    buffers = pa.py_buffer(2 * bounds), pa.py_buffer(data.data.hex().encode())
    texts = pa.LargeStringArray.from_buffers(len(array), *buffers)
    for at in _UUID_DASHES:
        texts = pc.binary_replace_slice(texts, at, at, "-")
    return texts


def _timestamps(array: pa.Array) -> pa.Array:
    texts = _without_idle_zeros(array.cast(pa.timestamp(array.type.unit)))
    texts = pc.replace_substring(texts, " ", "T", max_replacements=1)
    if array.type.tz is None:
        return texts
    zone, nothing = (pa.scalar(text, pa.large_string()) for text in ("Z", ""))
    return pc.binary_join_element_wise(texts, zone, nothing)


def _without_idle_zeros(times: pa.Array) -> pa.Array:
    """So that a time reads the same in every unit."""
    texts = times.cast(pa.large_string())
    return texts if times.type.unit == "s" else pc.ascii_rtrim(pc.ascii_rtrim(texts, "0"), ".")
