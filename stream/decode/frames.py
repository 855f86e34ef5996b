"""Schema Registry's frame: a zero, a schema id, and for Protobuf the path to a message type."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Protocol

from stream.decode.binary.transcoder import Document, Transcoder
from stream.decode.limits import MAX_DEPTH, Skip

FRAME_SIZE = 5


class Schema(Protocol):
    def __call__(self, values: Sequence[bytes], frame_size: int, /) -> Sequence[Document]:
        """The JSON of messages that were written with it."""
        ...


def json_schema(values: Sequence[bytes], frame_size: int) -> list[bytes]:
    """JSON describes itself, so any JSON Schema is read alike."""
    return [value[frame_size:] for value in values]


def unknown_schema(values: Sequence[bytes], frame_size: int) -> list[Skip]:
    return [Skip.UNKNOWN_SCHEMA] * len(values)


def indexed_schema(transcoder_at: Callable[[tuple[int, ...]], Transcoder | None]) -> Schema:
    """A Protobuf file, in which each message's own indexes pick its type."""

    def read(values: Sequence[bytes], frame_size: int) -> list[Document]:
        documents: list[Document] = [Skip.UNPARSEABLE] * len(values)
        groups = defaultdict(list)
        for row, value in enumerate(values):
            groups[read_indexes(value, frame_size)].append(row)
        for (indexes, size), rows in groups.items():
            if indexes and (transcoder := transcoder_at(indexes)):
                transcode_rows(transcoder, size, values, rows, documents)
        return documents

    return read


def read_indexes(value: bytes, start: int) -> tuple[tuple[int, ...], int]:
    """The indexes and where they end, or none. They are a count and that many zigzag varints."""
    if value[start : start + 1] == b"\0":
        return (0,), start + 1
    at, count = varint_at(value, start)
    zigzags = []
    for _ in range(min(count // 2, MAX_DEPTH)):
        at, zigzag = varint_at(value, at)
        zigzags.append(zigzag)
    if at > len(value) or count != 2 * len(zigzags) or any(zigzag & 1 for zigzag in zigzags):
        return (), 0
    return tuple(zigzag // 2 for zigzag in zigzags), at


def varint_at(value: bytes, start: int) -> tuple[int, int]:
    """The position after it, which is past the end if there is none, and the number."""
    number = 0
    for index, byte in enumerate(value[start : start + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return start + index + 1, number
    return len(value) + 1, 0


def framed_rows(values: Sequence[bytes | None]) -> dict[int, list[int]]:
    """The rows that have a frame, by schema id."""
    if min(filter(None, values), default=b"{")[0]:
        return {}  # the usual case, found without a loop in Python
    frames = defaultdict(list)
    for row, value in enumerate(values):
        if value and not value[0]:
            frames[value[:FRAME_SIZE]].append(row)
    return {int.from_bytes(head): rows for head, rows in frames.items() if len(head) == FRAME_SIZE}


def transcode_rows(
    schema: Schema,
    frame_size: int,
    values: Sequence[bytes | None],
    rows: Sequence[int],
    documents: list[Document] | list[Document | None],
) -> None:
    """Replaces the documents of some rows with what a schema makes of their values."""
    results = schema([values[row] or b"" for row in rows], frame_size)
    for row, document in zip(rows, results, strict=True):
        documents[row] = document
