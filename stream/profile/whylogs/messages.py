"""The protobuf messages of a whylogs v1 file, as far as we read and write them.

They are declared here and built on import, so that no generated code ties us to one release
of protobuf.
"""

from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Proto = descriptor_pb2.FieldDescriptorProto


class _Field(NamedTuple):
    number: int
    name: str
    type: str
    """A scalar type or a message; for a map, the type of its values."""
    repeated: bool = False
    map_key: str | None = None


_MESSAGES = {
    "SegmentTag": [_Field(1, "key", "string"), _Field(2, "value", "string")],
    "Segment": [_Field(1, "tags", "SegmentTag", repeated=True)],
    "SegmentHeader": [
        _Field(1, "has_segments", "bool"),
        _Field(4, "segments", "Segment", repeated=True),
    ],
    "Properties": [
        _Field(4, "created_ms", "uint64"),
        _Field(5, "dataset_ms", "uint64"),
        _Field(6, "tags", "string", map_key="string"),
        _Field(7, "metadata", "string", map_key="string"),
    ],
    "ChunkOffsets": [_Field(1, "offsets", "uint64", repeated=True)],
    "ProfileHeader": [
        _Field(1, "properties", "Properties"),
        _Field(2, "columns", "ChunkOffsets", map_key="string"),
        _Field(4, "length", "uint64"),
        _Field(5, "paths", "string", map_key="uint32"),
    ],
    "ChunkHeader": [_Field(1, "type", "uint32"), _Field(3, "length", "uint32")],
    "Sketch": [_Field(1, "image", "bytes")],
    "Component": [
        _Field(1, "type_id", "uint32"),
        _Field(2, "integer", "int64"),
        _Field(3, "double", "double"),
        _Field(4, "top", "Sketch"),
        _Field(5, "hll", "Sketch"),
        _Field(6, "kll", "Sketch"),
    ],
    "Chunk": [_Field(1, "components", "Component", map_key="uint32")],
}


def _declare(message: descriptor_pb2.DescriptorProto, field: _Field) -> None:
    if field.map_key:
        entry = message.nested_type.add(name=f"{field.name.title()}Entry")
        entry.options.map_entry = True
        _declare(entry, _Field(1, "key", field.map_key))
        _declare(entry, _Field(2, "value", field.type))
        field = _Field(field.number, field.name, entry.name, repeated=True)
    declared = message.field.add(name=field.name, number=field.number)
    declared.label = _Proto.LABEL_REPEATED if field.repeated else _Proto.LABEL_OPTIONAL
    if field.type.islower():
        declared.type = _Proto.Type.Value(f"TYPE_{field.type.upper()}")
    else:
        declared.type, declared.type_name = _Proto.TYPE_MESSAGE, field.type


def _build() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="whylogs.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field in fields:
            _declare(message, field)
        if name == "Component":
            # As members of a oneof, zeros are written too. whylogs cannot read a bare component.
            message.oneof_decl.add(name="value")
            for value in message.field[1:]:
                value.oneof_index = 0
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_CLASSES = _build()
SegmentHeader = _CLASSES["SegmentHeader"]
ProfileHeader = _CLASSES["ProfileHeader"]
ChunkHeader = _CLASSES["ChunkHeader"]
Chunk = _CLASSES["Chunk"]
