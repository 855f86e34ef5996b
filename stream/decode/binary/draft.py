"""Kernels that write JSON, leaving a hole for each value that a library spells better.

Every document ends in a NUL. Writing stops at the document's limit, which marks it too large.
"""

from typing import NamedTuple

import numpy as np

from stream.decode.binary.plan import NO_NODE, Plan, Type, numbered_child
from stream.decode.binary.wire import Fault
from stream.decode.json.tokens import BACKSLASH, COLON, COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE
from stream.decode.limits import MAX_DECIMAL_BYTES, MAX_EXPANSION, MAX_MESSAGE_BYTES
from stream.kernels import Bytes, inlined, kernel

_HOLE = np.dtype(
    [("value", np.int64), *((name, np.int32) for name in ("size", "scale", "type", "at"))]
)
_CURSOR = np.dtype([(name, np.int64) for name in ("at", "holes", "limit", "start", "first_hole")])
_FREE_BYTES = 256 * 2**10
"""What even an empty message may come to: Protobuf leaves out every field that has its default."""
_CHUNK_BYTES = 2**20
_NULL, _TRUE, _FALSE, _ESCAPE = (
    int.from_bytes(word, "little") for word in (b"null", b"true", b"false", b"\\u00")
)
_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_PLACEHOLDER, _SPACE = b"? "


class Draft(NamedTuple):
    text: Bytes
    """Starts with a NUL, so that there is always a byte to look back at."""
    holes: np.ndarray
    cursors: np.ndarray
    """Just one."""

    @classmethod
    def allocate(cls, largest_message: int) -> "Draft":
        # Pages that are never written cost nothing.
        size = _CHUNK_BYTES + min(_FREE_BYTES + MAX_EXPANSION * largest_message, MAX_MESSAGE_BYTES)
        return cls(np.empty(size, np.uint8), np.empty(size, _HOLE), np.empty(1, _CURSOR))

    def clear(self) -> None:
        self.text[0] = self.cursors["holes"] = 0
        self.cursors["at"] = 1


@inlined
def begin_document(draft: Draft, message_size: int) -> bool:
    """Returns whether there is room for all that the message may come to."""
    cursor = draft.cursors[0]
    allowance = min(_FREE_BYTES + MAX_EXPANSION * message_size, MAX_MESSAGE_BYTES)
    cursor["start"], cursor["first_hole"] = cursor["at"], cursor["holes"]
    cursor["limit"] = cursor["at"] + allowance
    return bool(cursor["limit"] < len(draft.text))


@inlined
def end_document(draft: Draft, fault: int) -> int:
    """Leaves the document empty if it has a fault, and returns that."""
    cursor = draft.cursors[0]
    if is_full(draft):
        fault = Fault.TOO_LARGE.value
    if fault:
        cursor["at"], cursor["holes"] = cursor["start"], cursor["first_hole"]
    put(draft, 0)
    return fault


@inlined
def is_full(draft: Draft) -> bool:
    return bool(draft.cursors[0]["at"] == draft.cursors[0]["limit"])


@inlined
def put(draft: Draft, byte: int) -> None:
    cursor = draft.cursors[0]
    at = cursor["at"]
    draft.text[at] = byte
    cursor["at"] = min(at + 1, cursor["limit"])


@inlined
def put_comma(draft: Draft) -> None:
    """Separates members, so writes nothing before the first."""
    last = draft.text[draft.cursors[0]["at"] - 1]
    if last != OPEN_OBJECT and last != OPEN_ARRAY:
        put(draft, COMMA)


@inlined
def put_label(draft: Draft, plan: Plan, node: int) -> None:
    start, end = plan.nodes[node]["label"], plan.nodes[node]["label_end"]
    if start < end and plan.labels[start] == COMMA:
        put_comma(draft)
        start += 1
    cursor = draft.cursors[0]
    size = min(end - start, cursor["limit"] - cursor["at"])
    origin, target = plan.labels[start:], draft.text[cursor["at"] :]
    for index in range(size):
        target[index] = origin[index]
    cursor["at"] += size


@inlined
def put_key(draft: Draft, source: Bytes, start: int, size: int) -> None:
    put_comma(draft)
    _put_string(draft, source[start : start + size])
    put(draft, COLON)


@inlined
def put_null(draft: Draft) -> None:
    _put_word(draft, _NULL)


@inlined
def put_scalar(draft: Draft, plan: Plan, node: int, source: Bytes, value: int, size: int) -> int:
    """`value` is a number's bits, or where some bytes start. Returns a fault, or 0."""
    type_ = plan.nodes[node]["type"]
    if type_ == Type.STRING:
        _put_string(draft, source[value : value + size])
    elif type_ == Type.NULL:
        put_null(draft)
    elif type_ == Type.BOOLEAN:
        _put_word(draft, _TRUE if value else _FALSE)
    elif type_ != Type.ENUM:
        return put_hole(draft, type_, value, size, plan.nodes[node]["scale"])
    else:
        symbol = numbered_child(plan, node, int(np.int32(value)))
        if symbol == NO_NODE:
            return put_hole(draft, Type.INT32.value, value, 0, 0)
        put_label(draft, plan, symbol)
    return 0


@inlined
def put_hole(draft: Draft, type_: int, value: int, size: int, scale: int) -> int:
    """Returns a fault, or 0."""
    if type_ == Type.DECIMAL and size > MAX_DECIMAL_BYTES:
        return Fault.NUMBER_TOO_LONG.value
    cursor = draft.cursors[0]
    hole = draft.holes[cursor["holes"]]
    hole["at"], hole["type"] = cursor["at"], type_
    hole["value"], hole["size"], hole["scale"] = value, size, scale
    cursor["holes"] += not is_full(draft)
    put(draft, _PLACEHOLDER)
    return 0


@inlined
def _put_word(draft: Draft, word: int) -> None:
    while word:
        put(draft, word & 0xFF)
        word >>= 8


@kernel
def _put_string(draft: Draft, string: Bytes) -> None:
    """Whether it is UTF-8 is for the JSON decoder to say."""
    put(draft, QUOTE)
    cursor = draft.cursors[0]
    at, limit = cursor["at"], cursor["limit"]
    for byte in string:
        if byte >= _SPACE and byte != QUOTE and byte != BACKSLASH:
            draft.text[at] = byte
            at = min(at + 1, limit)
        else:
            cursor["at"] = at
            _put_escaped(draft, byte)
            at = cursor["at"]
    cursor["at"] = at
    put(draft, QUOTE)


@inlined
def _put_escaped(draft: Draft, byte: int) -> None:
    if byte >= _SPACE:
        put(draft, BACKSLASH)
        put(draft, byte)
    else:
        _put_word(draft, _ESCAPE)
        put(draft, _HEX_DIGITS[byte >> 4])
        put(draft, _HEX_DIGITS[byte & 0xF])
