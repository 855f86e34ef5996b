"""What messages that cannot be decoded are likely to be, and what to do about it."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum

import numpy as np

from stream.decode.batch import Batch
from stream.decode.frames import FRAME_SIZE, read_indexes, varint_at
from stream.decode.limits import Skip
from stream.kernels import Ints

LOOKS_LIKE = "looks_like/"
_SAMPLE_BYTES = 256
_LIMITS = [reason for reason in Skip if "too_" in reason]


class Guess(StrEnum):
    REGISTRY_AVRO = "registry_avro"
    REGISTRY_PROTOBUF = "registry_protobuf"
    UNKNOWN_SCHEMA = "unknown_schema"
    PROTOBUF = "protobuf"
    AVRO_CONTAINER = "avro_container"
    COMPRESSED = "compressed"
    XML = "xml"
    JSON = "json"
    TEXT = "text"
    BINARY = "binary"


_REGISTRY = "set `schema_registry`, or `schema_file` with `framed: true`"
_ADVICE = {
    Guess.REGISTRY_AVRO: f"Avro from a Schema Registry; {_REGISTRY}",
    Guess.REGISTRY_PROTOBUF: f"Protobuf from a Schema Registry; {_REGISTRY}",
    Guess.UNKNOWN_SCHEMA: "those of another Schema Registry; check `schema_registry`",
    Guess.PROTOBUF: "Protobuf; set `schema_file` to the schema that they were written with",
    Guess.AVRO_CONTAINER: "whole Avro files, which are not supported",
    Guess.COMPRESSED: "compressed files; let the producer's `compression.type` do that instead",
    Guess.XML: "XML, which is not supported",
    Guess.JSON: "JSON, but malformed or not an object (or `schema_file` is set by mistake)",
    Guess.TEXT: "plain text or CSV, which is not supported in topics",
    Guess.BINARY: "Avro or another binary format; for Avro, set `schema_file` to their schema",
}
_SIGNATURES = {
    Guess.AVRO_CONTAINER: (b"Obj\x01",),
    Guess.COMPRESSED: (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18", b"\x78\x9c"),
}
_FIRST_CHARACTERS = {"<": Guess.XML, "{": Guess.JSON, "[": Guess.JSON, '"': Guess.JSON}
_WHITESPACE = dict.fromkeys(b"\t\n\r", " ")
_FIXED_SIZES = {1: 8, 5: 4}


def guess_format(value: bytes) -> Guess:
    for guess, signatures in _SIGNATURES.items():
        if value.startswith(signatures):
            return guess
    # Registries count ids up from 1, whereas Avro with no frame often starts with one zero.
    if len(value) > FRAME_SIZE and value.startswith(b"\0\0"):
        if value.startswith(b'{"', FRAME_SIZE):
            return Guess.JSON
        indexes, start = read_indexes(value, FRAME_SIZE)
        is_protobuf = indexes and _is_protobuf(value, start)
        return Guess.REGISTRY_PROTOBUF if is_protobuf else Guess.REGISTRY_AVRO
    sample = value[:_SAMPLE_BYTES].decode(errors="replace").translate(_WHITESPACE)
    if sample.isprintable() and sample.count("\ufffd") <= 1 + len(sample) // 10:
        return _FIRST_CHARACTERS.get(sample.lstrip()[:1], Guess.TEXT)
    return Guess.PROTOBUF if _is_protobuf(value, 0) else Guess.BINARY


def guess_formats(batch: Batch) -> dict[str, Ints]:
    """The rows that could not be decoded, by the name of the tally for their likely format."""
    guesses: dict[Guess, list[int]] = defaultdict(list)
    for reason in Skip.UNPARSEABLE, Skip.NON_OBJECT, Skip.UNKNOWN_SCHEMA:
        for row in map(int, batch.skipped.get(reason, ())):
            guess = guess_format(batch.messages.values[row] or b"")
            if reason is Skip.UNKNOWN_SCHEMA and guess.startswith("registry"):
                guess = Guess.UNKNOWN_SCHEMA
            guesses[guess].append(row)
    return {LOOKS_LIKE + guess: np.sort(rows) for guess, rows in guesses.items()}


def diagnose(records: int, skipped: Mapping[str, int], tallies: Mapping[str, int]) -> str | None:
    """Says so, with the likeliest cause, if more messages could not be decoded than could."""
    counts = {f"They look like {_ADVICE[g]}": tallies.get(LOOKS_LIKE + g, 0) for g in Guess}
    counts |= {f"Most are past a limit: {limit}": skipped.get(limit, 0) for limit in _LIMITS}
    failed = sum(counts.values())
    if failed <= records:
        return None
    cause = max(counts, key=counts.__getitem__)
    return f"{failed:,} of {failed + records:,} messages cannot be decoded. {cause}"


def diagnose_batch(batch: Batch) -> str | None:
    skipped = {reason.value: len(rows) for reason, rows in batch.skipped.items()}
    tallies = {name: len(rows) for name, rows in batch.marks.items()}
    return diagnose(len(batch) - sum(skipped.values()), skipped, tallies)


def _is_protobuf(value: bytes, at: int) -> bool:
    """Whether it starts as fields would: valid tags, rising numbers, sizes that fit."""
    number = 1
    while at < min(len(value), _SAMPLE_BYTES):
        at, tag = varint_at(value, at)
        if tag >> 3 < number or tag & 7 not in (0, 1, 2, 5):
            return False
        number = tag >> 3
        if tag & 7 in _FIXED_SIZES:
            at += _FIXED_SIZES[tag & 7]
        else:
            at, size = varint_at(value, at)
            at += size if tag & 7 else 0
    return at <= len(value)
