"""Kernels that sort one Protobuf message's values by field.

Fields may come in any order and any number of times, so they are gathered before they are written.
"""

from typing import NamedTuple

import numpy as np

from stream.decode.binary.plan import NO_NODE, Plan, Presence, Type, Wire, numbered_child
from stream.decode.binary.wire import UNPARSEABLE, Fault, read_varint, read_word, skip, unzigzag
from stream.decode.limits import MAX_ARRAY_LENGTH
from stream.kernels import Bytes, Ints, inlined

ABSENT = 0
"""The value that ends a chain. It is all zeros, so it reads as any type's default."""

_VARINT, _WORD_64, _SIZED, _WORD_32 = 0, 1, 2, 5
_VALUE = np.dtype([("value", np.int64), ("size", np.int32), ("next", np.int32)])
_SLOT = np.dtype([(name, np.int32) for name in ("first", "last", "count", "chosen")])


class Gathered(NamedTuple):
    values: np.ndarray
    """Numbers and spans, chained field by field."""
    used: Ints
    """One number: how many of `values` are."""
    slots: np.ndarray
    """For each depth, each field's chain; and for the first field of a oneof, which is set."""

    @classmethod
    def allocate(cls, plan: Plan, largest_message: int, depth: int) -> "Gathered":
        widest = (plan.nodes["end"] - plan.nodes["first"]).max()
        values = np.empty(largest_message + 2, _VALUE)  # each takes a byte of the message or more
        values[ABSENT] = 0
        return cls(values, np.zeros(1, np.int64), np.empty((depth, widest), _SLOT))


@inlined
def add_value(gathered: Gathered, value: int, size: int) -> int:
    gathered.used[0] += 1
    added = gathered.values[gathered.used[0]]
    added["value"], added["size"], added["next"] = value, size, ABSENT
    return int(gathered.used[0])


@inlined
def gather(
    plan: Plan, node: int, source: Bytes, gathered: Gathered, depth: int, part: int, merge: bool
) -> int:
    """Reads a message into the slots of its depth. Returns a fault, or 0.

    With `merge`, the parts chained after `part` belong to the same message.
    """
    slots = gathered.slots[depth]
    for position in range(plan.nodes[node]["end"] - plan.nodes[node]["first"]):
        _empty(slots[position])
        slots[position]["chosen"] = position
    while part != ABSENT:
        at = gathered.values[part]["value"]
        end = at + gathered.values[part]["size"]
        while 0 <= at < end:
            at = _field(plan, node, source, at, end, gathered, slots)
        if at < 0:
            return int(at)
        part = gathered.values[part]["next"] if merge else ABSENT
    return 0


@inlined
def _field(
    plan: Plan, parent: int, source: Bytes, at: int, end: int, gathered: Gathered, slots: np.ndarray
) -> int:
    """Reads a tag and its value. One that the schema does not expect is passed over."""
    at, tag = read_varint(source, at, end)
    at, value, size = _read(source, at, end, tag & 7)
    if at < 0 or not 0 < tag >> 3 < 2**29:
        return UNPARSEABLE
    node = numbered_child(plan, parent, tag >> 3)
    if node == NO_NODE:
        return at
    field, position = plan.nodes[node], node - plan.nodes[parent]["first"]
    expected = _wire_type(field)
    if tag & 7 == expected:
        _choose(slots, field["oneof"], position)
        _append(gathered, slots[position], field, value, size)
    elif tag & 7 == _SIZED and field["presence"] == Presence.LIST:
        packed, packed_end = value, at
        while packed < packed_end and slots[position]["count"] <= MAX_ARRAY_LENGTH:
            packed, value, size = _read(source, packed, packed_end, expected)
            if packed < 0:
                return packed
            _append(gathered, slots[position], field, value, size)
    return Fault.ARRAY_TOO_LONG.value if slots[position]["count"] > MAX_ARRAY_LENGTH else at


@inlined
def _wire_type(field: np.void) -> int:
    if field["wire"] == Wire.WORD:
        return _WORD_32 if field["width"] == 4 else _WORD_64
    return _VARINT if field["wire"] == Wire.VARINT or field["wire"] == Wire.ZIGZAG else _SIZED


@inlined
def _read(source: Bytes, at: int, end: int, wire_type: int) -> tuple[int, int, int]:
    """The position after a value, then its bits and 0, or its start and size."""
    if wire_type in (_WORD_32, _WORD_64):
        at, value = read_word(source, at, end, 4 if wire_type == _WORD_32 else 8)
        return at, value, 0
    at, value = read_varint(source, at, end)
    if wire_type == _SIZED:
        return skip(at, end, value), at, value
    return (at if wire_type == _VARINT else UNPARSEABLE), value, 0


@inlined
def _choose(slots: np.ndarray, oneof: int, position: int) -> None:
    if slots[oneof]["chosen"] != position:
        _empty(slots[slots[oneof]["chosen"]])
        slots[oneof]["chosen"] = position


@inlined
def _empty(slot: np.void) -> None:
    slot["first"], slot["last"], slot["count"] = ABSENT, ABSENT, 0


@inlined
def _append(gathered: Gathered, slot: np.void, field: np.void, value: int, size: int) -> None:
    if field["wire"] == Wire.ZIGZAG:
        value = unzigzag(value & 0xFFFFFFFF if field["type"] == Type.INT32 else value)
    added = add_value(gathered, value, size)
    if slot["count"]:
        gathered.values[slot["last"]]["next"] = added
    else:
        slot["first"] = added
    slot["last"] = added
    slot["count"] += 1
