"""A Protobuf message's descriptor to a plan."""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from stream.decode.binary.plan import Node, Planner, Presence, Type, Wire, field_label
from stream.decode.binary.protobuf import walk
from stream.decode.binary.transcoder import Transcoder

Descriptor = Any
"""Each of protobuf's back ends has descriptor classes of its own."""

_SCALARS = {
    Field.TYPE_BOOL: Node(Type.BOOLEAN, Wire.VARINT),
    Field.TYPE_INT32: Node(Type.INT32, Wire.VARINT),
    Field.TYPE_INT64: Node(Type.INT64, Wire.VARINT),
    Field.TYPE_UINT32: Node(Type.UINT32, Wire.VARINT),
    Field.TYPE_UINT64: Node(Type.UINT64, Wire.VARINT),
    Field.TYPE_SINT32: Node(Type.INT32, Wire.ZIGZAG),
    Field.TYPE_SINT64: Node(Type.INT64, Wire.ZIGZAG),
    Field.TYPE_FIXED32: Node(Type.UINT32, Wire.WORD, width=4),
    Field.TYPE_FIXED64: Node(Type.UINT64, Wire.WORD, width=8),
    Field.TYPE_SFIXED32: Node(Type.INT32, Wire.WORD, width=4),
    Field.TYPE_SFIXED64: Node(Type.INT64, Wire.WORD, width=8),
    Field.TYPE_FLOAT: Node(Type.FLOAT, Wire.WORD, width=4),
    Field.TYPE_DOUBLE: Node(Type.DOUBLE, Wire.WORD, width=8),
    Field.TYPE_STRING: Node(Type.STRING, Wire.SIZED),
    Field.TYPE_BYTES: Node(Type.BYTES, Wire.SIZED),
}
_WELL_KNOWN = {
    ("google.protobuf.Timestamp", Type.INT64, Type.INT32): Type.TIMESTAMP,
    ("google.protobuf.Duration", Type.INT64, Type.INT32): Type.DURATION,
    ("confluent.type.Decimal", Type.BYTES, Type.UINT32, Type.INT32): Type.DECIMAL,
}
"""The kernel trusts these to have their usual fields, so the name alone is not enough."""
_FILES_OF_WRAPPERS = {"google/protobuf/wrappers.proto", "google/protobuf/struct.proto"}


def protobuf_transcoder(message: Descriptor) -> Transcoder:
    compiler = _Compiler()
    return Transcoder(compiler.planner.finish(compiler.message(message)), walk)


class _Compiler:
    def __init__(self) -> None:
        self.planner = Planner()
        self._messages: dict[str, Node] = {}

    def message(self, message: Descriptor) -> Node:
        if message.full_name in self._messages:
            return self._messages[message.full_name]
        fields = sorted(message.fields, key=lambda field: field.number)
        node = self.planner.reserve(Node(_type_of(message, fields), Wire.NESTED), len(fields))
        self._messages[message.full_name] = node
        children = [self._field(field, fields) for field in fields]
        if message.GetOptions().map_entry:
            children = _as_entry(*children)
        elif node.type is Type.BARE_RECORD:
            children = [child._replace(label=b"") for child in children]
        return self.planner.fill(node, children)

    def _field(self, field: Descriptor, siblings: list[Descriptor]) -> Node:
        rivals = field.containing_oneof.fields if field.containing_oneof else [field]
        return self._value(field)._replace(
            number=field.number,
            presence=_presence(field),
            oneof=siblings.index(rivals[0]),
            label=field_label(field.name),
        )

    def _value(self, field: Descriptor) -> Node:
        if field.message_type:
            return self.message(field.message_type)
        if not field.enum_type:
            return _SCALARS[field.type]
        if field.enum_type.full_name == "google.protobuf.NullValue":
            return Node(Type.NULL, Wire.VARINT)
        # Of two names for one number, the first counts.
        symbols = {value.number: value.name for value in reversed(field.enum_type.values)}
        return self.planner.enum(Wire.VARINT, symbols)


def _type_of(message: Descriptor, fields: list[Descriptor]) -> Type:
    if message.GetOptions().map_entry or message.file.name in _FILES_OF_WRAPPERS:
        return Type.BARE_RECORD
    types = [_SCALARS[field.type].type if field.type in _SCALARS else None for field in fields]
    return _WELL_KNOWN.get((message.full_name, *types), Type.RECORD)  # type: ignore[arg-type]


def _presence(field: Descriptor) -> Presence:
    if not field.is_repeated:
        return Presence.OPTIONAL if field.has_presence else Presence.DEFAULTED
    is_map = field.message_type and field.message_type.GetOptions().map_entry
    return Presence.MAP if is_map else Presence.LIST


def _as_entry(key: Node, value: Node) -> list[Node]:
    quote = b"" if key.type is Type.STRING else b'"'
    return [
        key._replace(label=quote, presence=Presence.DEFAULTED),
        value._replace(label=quote + b":", presence=Presence.DEFAULTED),
    ]
