"""An Avro schema to a plan."""

import json
from collections.abc import Sequence
from typing import Any

from stream.decode.binary.avro import walk
from stream.decode.binary.plan import Node, Planner, Type, Wire, field_label
from stream.decode.binary.transcoder import Transcoder

VARIABLE_SCALE_DECIMAL = "io.debezium.data.VariableScaleDecimal"

_PRIMITIVES = {
    "null": Node(Type.NULL),
    "boolean": Node(Type.BOOLEAN, Wire.WORD, width=1),
    "int": Node(Type.INT64, Wire.ZIGZAG),
    "long": Node(Type.INT64, Wire.ZIGZAG),
    "float": Node(Type.FLOAT, Wire.WORD, width=4),
    "double": Node(Type.DOUBLE, Wire.WORD, width=8),
    "bytes": Node(Type.BYTES, Wire.SIZED),
    "string": Node(Type.STRING, Wire.SIZED),
}
_TIMES = {"time": Type.TIME, "timestamp": Type.TIMESTAMP, "local-timestamp": Type.LOCAL_TIMESTAMP}
_DIGITS = {"millis": 3, "micros": 6, "nanos": 9}
_UUID_BYTES = 16


def avro_transcoder(schema: str, references: Sequence[str] = ()) -> Transcoder:
    """`references` define named types, each before its first use. Raises `ValueError`."""
    compiler = _Compiler()
    try:
        nodes = [compiler.node(json.loads(text), "") for text in (*references, schema)]
        return Transcoder(compiler.planner.finish(nodes[-1]), walk)
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"not an Avro schema ({error!r})") from None


class _Compiler:
    def __init__(self) -> None:
        self.planner = Planner()
        self._named: dict[str, Node] = {}

    def node(self, schema: Any, namespace: str) -> Node:
        if isinstance(schema, str):
            return self._look_up(schema, namespace)
        if isinstance(schema, list):
            return self._union([self.node(branch, namespace) for branch in schema])
        match schema["type"]:
            case "array":
                return self.planner.adopt(Node(Type.ARRAY), [self.node(schema["items"], namespace)])
            case "map":
                return self.planner.adopt(Node(Type.MAP), [self.node(schema["values"], namespace)])
            case "record" | "error" | "enum" | "fixed":
                return self._define(schema, _full_name(schema, namespace))
        return _with_logical_type(self.node(schema["type"], namespace), schema)

    def _look_up(self, name: str, namespace: str) -> Node:
        node = _PRIMITIVES.get(name) or self._named.get(f"{namespace}.{name}")
        node = node or self._named.get(name)
        if node is None:
            raise ValueError(f"Avro has no type {name!r}, and the schema does not define it")
        return node

    def _union(self, branches: list[Node]) -> Node:
        if any(branch.type is Type.UNION for branch in branches):
            raise ValueError("an Avro union may not directly hold a union")
        return self.planner.adopt(Node(Type.UNION), branches)

    def _define(self, schema: dict[str, Any], name: str) -> Node:
        if schema["type"] == "enum":
            node = self.planner.enum(Wire.ZIGZAG, dict(enumerate(schema["symbols"])))
        elif schema["type"] == "fixed":
            node = _with_logical_type(Node(Type.BYTES, Wire.FIXED, int(schema["size"])), schema)
        elif name == VARIABLE_SCALE_DECIMAL:
            node = Node(Type.DECIMAL, Wire.NESTED)
        else:
            node = self._record(name, schema["fields"])
        self._named[name] = node
        return node

    def _record(self, name: str, fields: list[dict[str, Any]]) -> Node:
        record = self._named[name] = self.planner.reserve(Node(Type.RECORD), len(fields))
        namespace = name.rpartition(".")[0]
        children = [
            self.node(field["type"], namespace)._replace(label=field_label(field["name"]))
            for field in fields
        ]
        return self.planner.fill(record, children)


def _full_name(schema: dict[str, Any], enclosing: str) -> str:
    name: str = schema["name"]
    namespace = schema.get("namespace", enclosing)
    return name if "." in name or not namespace else f"{namespace}.{name}"


def _with_logical_type(node: Node, schema: dict[str, Any]) -> Node:
    """A logical type that is unknown, or does not fit, is ignored, as the specification asks."""
    logical = str(schema.get("logicalType"))
    time, _, unit = logical.rpartition("-")
    if node.type is Type.INT64 and logical == "date":
        return node._replace(type=Type.DATE)
    if node.type is Type.INT64 and time in _TIMES and unit in _DIGITS:
        return node._replace(type=_TIMES[time], scale=_DIGITS[unit])
    if node.type is Type.BYTES and logical == "decimal":
        return node._replace(type=Type.DECIMAL, scale=int(schema.get("scale", 0)))
    if node.type is Type.BYTES and logical == "uuid" and node.width == _UUID_BYTES:
        return node._replace(type=Type.UUID)
    return node
