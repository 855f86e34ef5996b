"""The wrapper that Kafka Connect's JSON converter writes: `{"schema": ..., "payload": ...}`."""

import json
from base64 import b64decode
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from stream.decode.batch import Batch
from stream.decode.binary.avro_schema import VARIABLE_SCALE_DECIMAL
from stream.decode.binary.spelling import decimal_of
from stream.decode.cells import Kind
from stream.decode.records import to_json

_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_Schema = dict[str, Any]


class _Wrapper(msgspec.Struct, forbid_unknown_fields=True):
    schema: msgspec.Raw
    payload: msgspec.Raw


_read_wrapper = msgspec.json.Decoder(_Wrapper).decode


def wrapped_rows(batch: Batch) -> list[int]:
    """The rows that may be wrapped. The converter gives a tombstone a null schema."""
    if "payload" not in batch.columns:
        return []
    schemas = batch.column("schema")
    typed = np.union1d(
        batch.column("schema.type").rows, schemas.rows[schemas.kinds == Kind.NULL.value]
    )
    rows: list[int] = np.intersect1d(typed, batch.column("payload").rows).tolist()
    return rows


def unwrap(document: bytes) -> bytes | None:
    """The payload, with its decimals as numbers; or the document, if it is no wrapper."""
    try:
        schema, payload = _split(document)
        if payload == b"null":
            return None
        decimals = _decimals_of(schema)
        return to_json(_with_numbers(json.loads(payload), decimals)) if decimals else payload
    except (msgspec.DecodeError, ValueError, RecursionError):  # nothing has checked a key yet
        return document


def _split(document: bytes) -> tuple[bytes, bytes]:
    try:
        wrapper = _read_wrapper(document)
    except msgspec.DecodeError:
        # Only the slower `json` takes all that our decoder does, such as NaN or a byte-order mark.
        match json.loads(document):
            case {"schema": schema, "payload": payload, **others} if not others:
                return to_json(schema), to_json(payload)
        raise
    return bytes(wrapper.schema), bytes(wrapper.payload)


@lru_cache(maxsize=32)
def _decimals_of(schema: bytes) -> _Schema | None:
    return _prune(json.loads(schema))


def _prune(schema: object) -> _Schema | None:
    """The parts of a schema that lead to decimals."""
    match schema:
        case {"name": name} if name == VARIABLE_SCALE_DECIMAL:
            return {"scale": None}
        case {"name": name, "parameters": {"scale": scale}} if name == _DECIMAL:
            return {"scale": scale}
        case {"fields": [*fields]}:
            pruned = [(field, _prune(field)) for field in fields]
            kept = {str(field.get("field")): inner for field, inner in pruned if inner}
            return {"fields": kept} if kept else None
        case {"items": element} | {"values": element} if inner := _prune(element):
            return {"elements": inner}
    return None


def _with_numbers(value: object, schema: _Schema) -> object:
    match value, schema:
        case {"scale": scale, "value": str(text)}, {"scale": None}:
            return _number(text, scale, otherwise=value)
        case str(text), {"scale": scale}:
            return _number(text, scale, otherwise=value)
        case dict(row), {"fields": fields}:
            present = fields.keys() & row.keys()
            return row | {name: _with_numbers(row[name], fields[name]) for name in present}
        case dict(entries), {"elements": element}:
            return {key: _with_numbers(item, element) for key, item in entries.items()}
        case list(items), {"elements": element}:
            return [_with_numbers(item, element) for item in items]
    return value


def _number(text: str, scale: Any, otherwise: object) -> object:
    try:
        return decimal_of(b64decode(text, validate=True), int(scale))
    except (ValueError, TypeError, ArithmeticError):
        return otherwise
