"""Fills a draft's holes, all those of one type at a time."""

import json
from collections.abc import Callable, Sequence
from decimal import Decimal
from uuid import UUID

import msgspec
import numpy as np

from stream.decode.binary.draft import Draft
from stream.decode.binary.plan import Type
from stream.decode.json.tokens import COMMA
from stream.kernels import Bytes, Floats, Ints, join_spans

_ENCODER = msgspec.json.Encoder(decimal_format="number")
_NANOS = 10**9
_INTEGERS = {Type.INT32: "i4", Type.UINT32: "u4", Type.INT64: "i8", Type.UINT64: "u8"}


def finish(draft: Draft, source: bytes) -> list[bytes]:
    """The draft's documents."""
    cursor = draft.cursors[0]
    holes = draft.holes[: cursor["holes"]]
    # Spans of `parts` alternate: the draft up to a hole, then what fills it.
    parts = [draft.text[: cursor["at"]]]
    starts, ends = np.empty((2, 2 * len(holes) + 1), np.int64)
    starts[0], starts[2::2] = 1, holes["at"] + 1
    ends[:-1:2], ends[-1] = holes["at"], cursor["at"] - 1
    for type_ in np.flatnonzero(np.bincount(holes["type"])).tolist():
        chosen = np.flatnonzero(holes["type"] == type_)
        text, bounds = _spell(_values(Type(type_), holes.take(chosen), source))
        bounds += sum(map(len, parts))
        starts[2 * chosen + 1], ends[2 * chosen + 1] = bounds[:-1] + 1, bounds[1:]
        parts.append(text)
    return join_spans(np.concatenate(parts), starts, ends - starts).tobytes().split(b"\0")


def decimal_of(unscaled: bytes, scale: int) -> Decimal:
    """As Avro, Kafka Connect and Java's BigDecimal all encode one."""
    return Decimal(f"{int.from_bytes(unscaled, 'big', signed=True)}e{-scale}")


def _spell(values: Sequence[object]) -> tuple[Bytes, Ints]:
    """The JSON of a list, and where its brackets and commas are. No value may hold a comma."""
    text = np.frombuffer(_ENCODER.encode(values), np.uint8)
    return text, np.concatenate([[0], np.flatnonzero(text == COMMA), [len(text) - 1]])


def _values(type_: Type, holes: np.ndarray, source: bytes) -> Sequence[object]:
    values = holes["value"]
    match type_:
        case Type.FLOAT:
            return _floats(values.astype(np.uint32).view(np.float32))
        case Type.DOUBLE:
            return _floats(values.view(np.float64))
        case Type.BYTES:
            return _spans(holes, source)
        case Type.UUID:
            return [UUID(bytes=span) for span in _spans(holes, source)]
        case Type.DECIMAL:
            return list(map(decimal_of, _spans(holes, source), holes["scale"].tolist()))
        case Type.DATE:
            return _calendar(values, "D")
        case Type.DURATION:
            return _floats(values + holes["size"] / _NANOS)
        case Type.TIME:
            return [moment.partition("T")[2] for moment in _moments(holes, "")]
        case Type.TIMESTAMP | Type.LOCAL_TIMESTAMP:
            return _moments(holes, "Z" if type_ is Type.TIMESTAMP else "")
    integers: list[int] = values.astype(_INTEGERS[type_]).tolist()
    return integers


def _floats(numbers: Floats) -> list[object]:
    values: list[object] = numbers.tolist()
    for index in np.flatnonzero(~np.isfinite(numbers)).tolist():
        values[index] = msgspec.Raw(json.dumps(values[index]))  # or msgspec would write null
    return values


def _spans(holes: np.ndarray, source: bytes) -> list[bytes]:
    spans = zip(holes["value"].tolist(), holes["size"].tolist(), strict=True)
    return [source[start : start + size] for start, size in spans]


def _calendar(values: Ints, unit: str) -> list[str]:
    texts: list[str] = values.astype(f"datetime64[{unit}]").astype(str).tolist()
    return texts


def _moments(holes: np.ndarray, zone: str) -> list[str]:
    """ISO 8601, with as few of 0, 3, 6 or 9 decimals as lose nothing."""
    units = 10 ** holes["scale"].astype(np.int64)
    seconds, rest = np.divmod(holes["value"], units)
    carry, nanos = np.divmod(rest * (_NANOS // units) + holes["size"], _NANOS)
    whole = _of_distinct(seconds + carry, lambda distinct: _calendar(distinct, "s"))
    tails = _of_distinct(nanos, lambda distinct: [_fraction(n) + zone for n in distinct.tolist()])
    moments: list[str] = (whole + tails).tolist()
    return moments


def _of_distinct(values: Ints, spell: Callable[[Ints], list[str]]) -> np.ndarray:
    distinct, codes = np.unique(values, return_inverse=True)
    return np.array(spell(distinct), object)[codes]


def _fraction(nanos: int) -> str:
    return f".{nanos:09}".removesuffix("000").removesuffix("000").removesuffix(".000")
