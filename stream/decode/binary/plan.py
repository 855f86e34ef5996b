"""A schema, in a form that kernels can follow."""

import json
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from stream.kernels import Bytes, bounds_of, inlined

ROOT = 0
NO_NODE = -1


class Type(IntEnum):
    """What a value means."""

    NULL = auto()
    BOOLEAN = auto()
    STRING = auto()
    ENUM = auto()
    INT32 = auto()
    UINT32 = auto()
    INT64 = auto()
    UINT64 = auto()
    FLOAT = auto()
    DOUBLE = auto()
    BYTES = auto()
    UUID = auto()
    DECIMAL = auto()
    DATE = auto()
    TIME = auto()
    TIMESTAMP = auto()
    LOCAL_TIMESTAMP = auto()
    DURATION = auto()
    RECORD = auto()
    BARE_RECORD = auto()
    """Written without braces, as is a wrapper of one value or the entry of a map."""
    ARRAY = auto()
    MAP = auto()
    UNION = auto()


class Wire(IntEnum):
    """How a value is laid out."""

    NOTHING = auto()
    VARINT = auto()
    ZIGZAG = auto()
    WORD = auto()
    """A little-endian number of `width` bytes."""
    FIXED = auto()
    """A run of `width` bytes."""
    SIZED = auto()
    """A size, then that many bytes."""
    NESTED = auto()
    """Fields, which are the node's children."""


class Presence(IntEnum):
    """How often a Protobuf field occurs."""

    DEFAULTED = auto()
    OPTIONAL = auto()
    LIST = auto()
    MAP = auto()


class Node(NamedTuple):
    type: Type
    wire: Wire = Wire.NOTHING
    width: int = 0
    scale: int = 0
    """A decimal's digits after the point, or a time's digits after the second."""
    first: int = 0
    end: int = 0
    """With `first`, the children: fields, branches, symbols, or the one type of the elements."""
    number: int = 0
    """Of a symbol or a Protobuf field. Children are sorted by it."""
    presence: Presence = Presence.DEFAULTED
    oneof: int = 0
    """The position of the first field that excludes this one, or else its own."""
    label: bytes = b""
    """The JSON that goes before a field's value, or that spells a symbol."""


_NODE = np.dtype([(name, np.int64) for name in (*Node._fields, "label_end")])


class Plan(NamedTuple):
    nodes: np.ndarray
    """Each `Node`, with its label as a span of `labels`."""
    labels: Bytes


class Planner:
    """Collects nodes. Places are reserved before they are filled, so a type may hold itself."""

    def __init__(self) -> None:
        self.nodes = [Node(Type.NULL)]

    def reserve(self, parent: Node, children: int) -> Node:
        first = len(self.nodes)
        self.nodes += [Node(Type.NULL)] * children
        return parent._replace(first=first, end=len(self.nodes))

    def fill(self, parent: Node, children: list[Node]) -> Node:
        self.nodes[parent.first : parent.end] = children
        return parent

    def adopt(self, parent: Node, children: list[Node]) -> Node:
        return self.fill(self.reserve(parent, len(children)), children)

    def enum(self, wire: Wire, symbols: dict[int, str]) -> Node:
        children = [
            Node(Type.NULL, number=number, label=json.dumps(name).encode())
            for number, name in sorted(symbols.items())
        ]
        return self.adopt(Node(Type.ENUM, wire), children)

    def finish(self, root: Node) -> Plan:
        self.nodes[ROOT] = root
        labels = [node.label for node in self.nodes]
        bounds = bounds_of(np.array(list(map(len, labels))))
        rows = [(*node[:-1], *bounds[at : at + 2]) for at, node in enumerate(self.nodes)]
        return Plan(np.array(rows, _NODE), np.frombuffer(b"".join(labels), np.uint8))


def field_label(name: str) -> bytes:
    return f",{json.dumps(name)}:".encode()


@inlined
def numbered_child(plan: Plan, parent: int, number: int) -> int:
    """The child that has a number, or `NO_NODE`."""
    low: int = plan.nodes[parent]["first"]
    high = end = plan.nodes[parent]["end"]
    while low < high:
        middle = (low + high) >> 1
        if plan.nodes[middle]["number"] < number:
            low = middle + 1
        else:
            high = middle
    return low if low < end and plan.nodes[low]["number"] == number else NO_NODE
