"""The kernel that walks Protobuf messages."""

import numpy as np

from stream.decode.binary.draft import (
    Draft,
    begin_document,
    end_document,
    is_full,
    put,
    put_comma,
    put_hole,
    put_label,
    put_null,
    put_scalar,
)
from stream.decode.binary.plan import NO_NODE, ROOT, Plan, Presence, Type, Wire
from stream.decode.binary.protobuf_fields import ABSENT, Gathered, add_value, gather
from stream.decode.binary.transcoder import Payloads
from stream.decode.binary.wire import Fault
from stream.decode.json.tokens import CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT
from stream.decode.limits import MAX_DEPTH
from stream.kernels import Bytes, Ints, inlined, kernel

_MAX_NESTING = 3 * MAX_DEPTH + 1
"""One level of a `Struct` is three messages. The JSON decoder holds records to the exact depth."""
_MESSAGE = np.dtype([(name, np.int64) for name in ("node", "field", "item", "start")])


def walk(plan: Plan, payloads: Payloads, draft: Draft, faults: Ints) -> None:
    gathered = Gathered.allocate(plan, (payloads.ends - payloads.starts).max(), _MAX_NESTING)
    _walk(plan, payloads, draft, faults, gathered, np.empty(_MAX_NESTING, _MESSAGE))


@kernel
def _walk(
    plan: Plan,
    payloads: Payloads,
    draft: Draft,
    faults: Ints,
    gathered: Gathered,
    stack: np.ndarray,
) -> None:
    for row in range(len(faults)):
        size = payloads.ends[row] - payloads.starts[row]
        if not begin_document(draft, size):
            return
        gathered.used[0] = 0
        whole = add_value(gathered, payloads.starts[row], size)
        fault = _message(plan, payloads.source, whole, draft, gathered, stack)
        faults[row] = end_document(draft, fault)


@inlined
def _message(
    plan: Plan, source: Bytes, item: int, draft: Draft, gathered: Gathered, stack: np.ndarray
) -> int:
    """Returns a fault, or 0. `stack` holds the open messages."""
    node, depth = ROOT, 0
    while not is_full(draft):
        field = plan.nodes[node]
        if field["wire"] != Wire.NESTED:
            found = gathered.values[item]
            fault = put_scalar(draft, plan, node, source, found["value"], found["size"])
        elif depth == _MAX_NESTING:
            fault = Fault.TOO_DEEP.value
        else:
            fault = gather(plan, node, source, gathered, depth, item, not _is_repeated(field))
            if field["type"] == Type.RECORD or field["type"] == Type.BARE_RECORD:
                _open(field, node, stack[depth], draft)
                depth += 1
            elif not fault:
                fault = _well_known(field["type"], gathered, gathered.slots[depth], draft)
        if fault:
            return fault

        node = NO_NODE
        while depth and node == NO_NODE:
            node, item = _next_value(plan, stack[depth - 1], gathered, depth - 1, draft)
            depth -= node == NO_NODE
        if not depth:
            return 0
    return Fault.TOO_LARGE.value


@inlined
def _open(field: np.void, node: int, message: np.void, draft: Draft) -> None:
    message["node"], message["field"], message["item"] = node, field["first"] - 1, ABSENT
    message["start"] = draft.cursors[0]["at"]
    if field["type"] == Type.RECORD:
        put(draft, OPEN_OBJECT)


@inlined
def _next_value(
    plan: Plan, message: np.void, gathered: Gathered, depth: int, draft: Draft
) -> tuple[int, int]:
    """Writes up to a message's next value and returns its node and index, or closes the message."""
    parent = plan.nodes[message["node"]]
    while message["item"] == ABSENT:
        left = plan.nodes[message["field"]]
        if message["field"] >= parent["first"] and _is_repeated(left):
            put(draft, CLOSE_ARRAY if left["presence"] == Presence.LIST else CLOSE_OBJECT)
        message["field"] += 1
        node = message["field"]
        if node == parent["end"]:
            _close(parent, message, draft)
            return NO_NODE, ABSENT
        field, slot = plan.nodes[node], gathered.slots[depth, node - parent["first"]]
        if slot["count"] or field["presence"] != Presence.OPTIONAL:
            put_label(draft, plan, node)
            if not _is_repeated(field):
                # Of a scalar that comes twice the last counts; a message's parts are merged.
                return node, slot["first"] if field["wire"] == Wire.NESTED else slot["last"]
            put(draft, OPEN_ARRAY if field["presence"] == Presence.LIST else OPEN_OBJECT)
            message["item"] = slot["first"]
    item = message["item"]
    message["item"] = gathered.values[item]["next"]
    put_comma(draft)
    return message["field"], item


@inlined
def _close(parent: np.void, message: np.void, draft: Draft) -> None:
    if parent["type"] == Type.RECORD:
        put(draft, CLOSE_OBJECT)
    elif draft.cursors[0]["at"] == message["start"]:
        put_null(draft)  # a `Value` of no kind


@inlined
def _well_known(type_: int, gathered: Gathered, slots: np.ndarray, draft: Draft) -> int:
    """Writes (seconds, nanos) or (unscaled, precision, scale) as one value."""
    first = gathered.values[slots[0]["last"]]
    if type_ == Type.DECIMAL:
        scale = gathered.values[slots[2]["last"]]["value"]
        return put_hole(draft, type_, first["value"], first["size"], scale)
    return put_hole(draft, type_, first["value"], gathered.values[slots[1]["last"]]["value"], 0)


@inlined
def _is_repeated(field: np.void) -> bool:
    return bool(field["presence"] == Presence.LIST or field["presence"] == Presence.MAP)
