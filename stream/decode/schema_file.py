"""A schema from a local file."""

from stream.config.formats import SchemaFile
from stream.decode.binary.avro_schema import avro_transcoder
from stream.decode.binary.descriptors import read_proto_file
from stream.decode.binary.protobuf_schema import protobuf_transcoder
from stream.decode.frames import Schema, indexed_schema
from stream.errors import Refused


def load_schema(file: SchemaFile) -> Schema:
    try:
        if file.path.suffix in (".avsc", ".json"):
            return avro_transcoder(file.path.read_text(encoding="utf-8-sig"))
        transcoder = protobuf_transcoder(read_proto_file(file.path).message_named(file.message))
    except OSError as error:
        raise Refused(f"cannot read the schema {file.path}: {error.strerror}") from None
    except ValueError as error:
        hint = "; JSON needs no schema file" if file.path.suffix == ".json" else ""
        raise Refused(f"cannot use the schema {file.path}: {error}{hint}") from None
    return indexed_schema(lambda indexes: transcoder) if file.framed else transcoder
