"""The kernel that walks Avro messages."""

import numpy as np

from stream.decode.binary.draft import (
    Draft,
    begin_document,
    end_document,
    is_full,
    put,
    put_comma,
    put_hole,
    put_key,
    put_label,
    put_scalar,
)
from stream.decode.binary.plan import NO_NODE, ROOT, Plan, Type, Wire
from stream.decode.binary.transcoder import Payloads
from stream.decode.binary.wire import UNPARSEABLE, Fault, read_word, read_zigzag, skip
from stream.decode.json.tokens import CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT
from stream.decode.limits import MAX_ARRAY_LENGTH, MAX_DEPTH, MAX_WIDTHLESS_ITEMS
from stream.kernels import Bytes, Ints, inlined, kernel

_CONTAINER = np.dtype([("node", np.int64), ("seen", np.int64), ("announced", np.int64)])


def walk(plan: Plan, payloads: Payloads, draft: Draft, faults: Ints) -> None:
    _walk(plan, payloads, draft, faults, np.empty(MAX_DEPTH, _CONTAINER))


@kernel
def _walk(plan: Plan, payloads: Payloads, draft: Draft, faults: Ints, stack: np.ndarray) -> None:
    for row in range(len(faults)):
        start, end = payloads.starts[row], payloads.ends[row]
        if not begin_document(draft, end - start):
            return
        faults[row] = end_document(draft, _message(plan, payloads.source, start, end, draft, stack))


@inlined
def _message(plan: Plan, source: Bytes, at: int, end: int, draft: Draft, stack: np.ndarray) -> int:
    """Returns a fault, or 0. `stack` holds the open containers."""
    node, depth = ROOT, 0
    items_left = end - at + MAX_WIDTHLESS_ITEMS  # any other item takes a byte or more
    while not is_full(draft):
        if plan.nodes[node]["type"] == Type.UNION:
            at, node = _choose(plan, node, source, at, end)
            if at < 0:
                return at
        type_ = plan.nodes[node]["type"]
        if type_ == Type.RECORD or type_ == Type.ARRAY or type_ == Type.MAP:
            if depth == MAX_DEPTH:
                return Fault.TOO_DEEP.value
            put(draft, OPEN_ARRAY if type_ == Type.ARRAY else OPEN_OBJECT)
            stack[depth]["node"], stack[depth]["seen"], stack[depth]["announced"] = node, 0, 0
            depth += 1
        else:
            at = _scalar(plan, node, source, at, end, draft)

        node = NO_NODE
        while at >= 0 and depth and node == NO_NODE:
            at, node = _next_member(plan, stack[depth - 1], source, at, end, draft)
            depth -= node == NO_NODE
        if at < 0:
            return at
        if not depth:
            return 0 if at == end else UNPARSEABLE
        items_left -= stack[depth - 1]["announced"] > 0
        if items_left < 0:
            return Fault.ARRAY_TOO_LONG.value
    return Fault.TOO_LARGE.value


@inlined
def _next_member(
    plan: Plan, container: np.void, source: Bytes, at: int, end: int, draft: Draft
) -> tuple[int, int]:
    """Reads up to a container's next value and returns its node, or closes the container."""
    parent = plan.nodes[container["node"]]
    member = parent["first"]
    if parent["type"] == Type.RECORD:
        member += container["seen"]
        if member == parent["end"]:
            put(draft, CLOSE_OBJECT)
            return at, NO_NODE
        put_label(draft, plan, member)
    else:
        if container["seen"] == container["announced"]:
            at, count = _block(source, at, end)
            if at < 0 or not count:
                put(draft, CLOSE_ARRAY if parent["type"] == Type.ARRAY else CLOSE_OBJECT)
                return at, NO_NODE
            container["announced"] += min(count, MAX_ARRAY_LENGTH + 1)
        if container["seen"] == MAX_ARRAY_LENGTH:
            return Fault.ARRAY_TOO_LONG.value, NO_NODE
        if parent["type"] == Type.ARRAY:
            put_comma(draft)
        else:
            at, size = _sized(source, at, end)
            if at >= 0:
                put_key(draft, source, at - size, size)
    container["seen"] += 1
    return at, member


@inlined
def _block(source: Bytes, at: int, end: int) -> tuple[int, int]:
    """Reads how many items follow. After a negative count comes their size in bytes."""
    at, count = read_zigzag(source, at, end)
    if count < 0:
        at, _ = read_zigzag(source, at, end)
        count = -count
    return (at if count >= 0 else UNPARSEABLE), count


@inlined
def _choose(plan: Plan, parent: int, source: Bytes, at: int, end: int) -> tuple[int, int]:
    at, index = read_zigzag(source, at, end)
    first = plan.nodes[parent]["first"]
    return (at if 0 <= index < plan.nodes[parent]["end"] - first else UNPARSEABLE), first + index


@inlined
def _sized(source: Bytes, at: int, end: int) -> tuple[int, int]:
    at, size = read_zigzag(source, at, end)
    return skip(at, end, size), size


@inlined
def _scalar(plan: Plan, node: int, source: Bytes, at: int, end: int, draft: Draft) -> int:
    type_, wire, width = (
        plan.nodes[node]["type"],
        plan.nodes[node]["wire"],
        plan.nodes[node]["width"],
    )
    value, size = 0, 0
    if type_ == Type.ENUM:
        at, symbol = _choose(plan, node, source, at, end)
        value = symbol - plan.nodes[node]["first"]
    elif wire == Wire.ZIGZAG:
        at, value = read_zigzag(source, at, end)
    elif wire == Wire.WORD:
        at, value = read_word(source, at, end, width)
    elif wire == Wire.SIZED:
        at, size = _sized(source, at, end)
        value = at - size
    elif wire == Wire.FIXED:
        value, size, at = at, width, skip(at, end, width)
    elif wire == Wire.NESTED:
        return _variable_scale_decimal(source, at, end, draft)
    if at < 0 or (type_ == Type.BOOLEAN and value > 1):
        return UNPARSEABLE
    return put_scalar(draft, plan, node, source, value, size) or at


@inlined
def _variable_scale_decimal(source: Bytes, at: int, end: int, draft: Draft) -> int:
    at, scale = read_zigzag(source, at, end)
    at, size = _sized(source, at, end)
    return at if at < 0 else put_hole(draft, Type.DECIMAL.value, at - size, size, scale) or at
