"""Rewrites a JSON array, or a run of indented objects, as JSON Lines.

Streaming parsers hand over Python values, which is slow, and stop at the first bad element.
Finding where records end takes only brackets and quotes, and leaves the rest to the decoder.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from stream.errors import Refused
from stream.kernels import Bytes, inlined, kernel

_QUOTE, _BACKSLASH, _COMMA, _NEWLINE, _RETURN = b'"\\,\n\r'
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_STATE = np.dtype(
    [("depth", np.int64), ("in_array", np.bool_), ("in_string", np.bool_), ("escaped", np.bool_)]
)


def as_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    states = np.zeros(1, _STATE)
    records = 0
    for block in blocks:
        buffer = np.empty(2 * len(block), np.uint8)
        lines = buffer[: _rewrite(np.frombuffer(block, np.uint8), states, buffer)].tobytes()
        records += lines.count(b"\n")
        yield lines
    if any(states[0].tolist()):
        raise Refused(
            f"{name} does not parse from record {records + 1:,} on: the file is cut short, or a "
            "quote or bracket there has no partner"
        )


@kernel
def _rewrite(block: Bytes, states: np.ndarray, lines: Bytes) -> int:
    """Returns how many bytes it wrote."""
    state, size = states[0], 0
    for byte in block:
        # A carriage return means to JSON what a line feed does, inside a string or out.
        lines[size] = _RETURN if byte == _NEWLINE else byte
        size += 1
        if state["in_string"]:
            state["in_string"] = state["escaped"] or byte != _QUOTE
            state["escaped"] = byte == _BACKSLASH and not state["escaped"]
        elif byte == _QUOTE:
            state["in_string"] = True
        elif state["depth"] == 0 and byte in (_OPEN_ARRAY, _COMMA, _CLOSE_ARRAY):
            size = _between_records(byte, state, lines, size)
        elif byte in (_OPEN_OBJECT, _OPEN_ARRAY):
            state["depth"] += 1
        elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
            state["depth"] -= 1
            if state["depth"] == 0 and not state["in_array"]:
                lines[size] = _NEWLINE
                size += 1
    return size


@inlined
def _between_records(byte: int, state: np.void, lines: Bytes, size: int) -> int:
    """Takes the outer array's own punctuation, just written, out of the lines."""
    if byte != _OPEN_ARRAY:
        lines[size - 1] = _NEWLINE
        state["in_array"] = state["in_array"] and byte == _COMMA
    elif state["in_array"]:
        state["depth"] = 1
    else:
        state["in_array"] = True
        size -= 1
    return size
