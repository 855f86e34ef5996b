"""Flat records as Avro and Protobuf, framed as a registry's serializers frame them."""

import base64
import io
from typing import NamedTuple

import fastavro
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_AVRO = {bool: "boolean", int: "long", float: "double", str: "string"}
_PROTOBUF = {
    bool: _Field.TYPE_BOOL,
    int: _Field.TYPE_INT64,
    float: _Field.TYPE_DOUBLE,
    str: _Field.TYPE_STRING,
}


class Encoded(NamedTuple):
    values: list[bytes]
    schema: object
    """The Avro schema as a dict, or the Protobuf message class."""


def as_avro(records, registry):
    """The fields and types are those of the first record."""
    fields = [{"name": name, "type": _AVRO[type(value)]} for name, value in records[0].items()]
    schema = {"type": "record", "name": "Record", "fields": fields}
    frame, parsed = registry.register(schema, subject="avro"), fastavro.parse_schema(schema)
    return Encoded([frame + avro_bytes(parsed, record) for record in records], schema)


def as_protobuf(records, registry):
    """The fields and types are those of the first record."""
    file = descriptor_pb2.FileDescriptorProto(name="record.proto", syntax="proto3")
    fields = file.message_type.add(name="Record").field
    for number, (name, value) in enumerate(records[0].items(), 1):
        fields.add(
            name=name, number=number, type=_PROTOBUF[type(value)], label=_Field.LABEL_OPTIONAL
        )
    message = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Record"]
    schema = base64.b64encode(file.SerializeToString()).decode()
    frame = registry.register(schema, "PROTOBUF", subject="protobuf") + b"\0"
    return Encoded([frame + message(**record).SerializeToString() for record in records], message)


def avro_bytes(schema, record):
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, schema, record)
    return buffer.getvalue()
