"""The frame of a whylogs v1 file: two headers, then a chunk of named metrics for each column."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed, serialize_length_prefixed

from stream.errors import Refused
from stream.profile.whylogs.messages import Chunk, ChunkHeader, ProfileHeader, SegmentHeader

Metrics = dict[str, Any]
"""One column's values by metric path: integers, floats and sketch images."""

MAX_COLUMNS = 20_000
MAX_HEADER_BYTES = 32 * 1024 * 1024
MAX_CHUNK_BYTES = 4 * 1024 * 1024
MAX_SEGMENT_BYTES = 1024 * 1024
MAX_TAGS = 100
MAX_METADATA_ENTRIES = 1000

_COUNTS = ("n", "null", "nan", "inf", "true")
_TYPES = ("integral", "fractional", "boolean", "string", "object", "tensor")
COUNTERS = (*(f"counts/{name}" for name in _COUNTS), *(f"types/{name}" for name in _TYPES))

_MAGIC = b"WHY1"
_TAG_PREFIX = "whylogs.tag."
_COLUMN_CHUNK = 2
_FIELDS = {
    **dict.fromkeys(COUNTERS, "integer"),
    "ints/min": "integer",
    "ints/max": "integer",
    "distribution/mean": "double",
    "distribution/m2": "double",
    "distribution/kll": "kll",
    "cardinality/hll": "hll",
    "frequent_items/frequent_strings": "top",
}
"""The metrics that we know, and the field of a component that holds each."""
_INDEXES = {path: index for index, path in enumerate(_FIELDS)}
_MERGED_BY = {"ints/min": 1, "ints/max": 2}
"""Without these type ids whylogs would add the extremes up when it merges."""


class Writer:
    def __init__(self) -> None:
        self._header = ProfileHeader(paths=dict(enumerate(_FIELDS)))
        self._body = io.BytesIO()

    def add(self, column: str, metrics: Metrics) -> None:
        chunk = Chunk()
        components = chunk.components
        for path, value in metrics.items():
            component = components[_INDEXES[path]]
            if isinstance(value, bytes):
                getattr(component, _FIELDS[path]).image = value
            else:
                setattr(component, _FIELDS[path], value)
            if path in _MERGED_BY:
                component.type_id = _MERGED_BY[path]
        data = chunk.SerializeToString(deterministic=True)
        self._header.columns[column].offsets.append(self._body.tell())
        serialize_length_prefixed(ChunkHeader(type=_COLUMN_CHUNK, length=len(data)), self._body)
        self._body.write(data)

    def checksum(self) -> str:
        return _checksum(self._header.columns, self._body.getbuffer())

    def finish(self, time_ms: int, tags: Mapping[str, str], metadata: Mapping[str, str]) -> bytes:
        segments = SegmentHeader(has_segments=bool(tags))
        properties = self._header.properties
        # The window's time serves as the creation time, which keeps the clock out of here.
        properties.dataset_ms = properties.created_ms = time_ms
        properties.metadata.update(metadata)
        if tags:
            segment = segments.segments.add()
            for key, value in tags.items():
                segment.tags.add(key=_TAG_PREFIX + key, value=value)
                properties.tags[_TAG_PREFIX + key] = value
        self._header.length = self._body.tell()
        file = io.BytesIO()
        file.write(_MAGIC)
        serialize_length_prefixed(segments, file)
        serialize_length_prefixed(self._header, file)
        return file.getvalue() + self._body.getvalue()


class Reader:
    """Trusts no length or offset in the file."""

    def __init__(self, data: bytes) -> None:
        if not data.startswith(_MAGIC):
            raise Refused("not a whylogs v1 file; the older v0 format is not supported")
        self._file = io.BytesIO(data)
        self._file.seek(len(_MAGIC))
        self.tags = _tags(self._delimited(SegmentHeader, MAX_SEGMENT_BYTES))
        self._header = self._delimited(ProfileHeader, MAX_HEADER_BYTES)
        self._start = self._file.tell()
        self._body = memoryview(data)[self._start : self._start + self._header.length]
        if len(self._body) < self._header.length:
            raise Refused("the whylogs file is cut short")
        if len(self._header.columns) > MAX_COLUMNS:
            raise Refused(f"the whylogs file has more than {MAX_COLUMNS:,} columns")
        if len(self._header.properties.metadata) > MAX_METADATA_ENTRIES:
            raise Refused(f"the whylogs file has over {MAX_METADATA_ENTRIES:,} metadata entries")
        self.time_ms: int = self._header.properties.dataset_ms
        self.metadata: dict[str, str] = dict(self._header.properties.metadata)

    def checksum(self) -> str:
        return _checksum(self._header.columns, self._body)

    def columns(self) -> Iterator[tuple[str, Metrics]]:
        """Each column by name, with the metrics that we know. Others are passed over."""
        paths = {index: path for index, path in self._header.paths.items() if path in _FIELDS}
        unread = len(self._body)
        for name in sorted(self._header.columns):
            metrics: Metrics = {}
            for offset in self._header.columns[name].offsets:
                chunk, size = self._chunk_at(offset)
                # Offsets that share a chunk would make a small file cost any amount of work.
                unread -= size
                if unread < 0:
                    raise Refused("the whylogs file's chunks overlap")
                metrics.update(_metrics(chunk, paths))
            yield name, metrics

    def _chunk_at(self, offset: int) -> tuple[Any, int]:
        if offset >= len(self._body):
            raise Refused("a column lies outside the whylogs file")
        self._file.seek(self._start + offset)
        header = self._delimited(ChunkHeader, MAX_CHUNK_BYTES)
        start = self._file.tell() - self._start
        end = start + header.length
        if header.type != _COLUMN_CHUNK or end > len(self._body):
            raise Refused("the whylogs file has a damaged column")
        if header.length > MAX_CHUNK_BYTES:
            raise Refused(f"the whylogs file has a column of over {MAX_CHUNK_BYTES:,} bytes")
        try:
            return Chunk.FromString(self._body[start:end]), end - offset
        except DecodeError:
            raise Refused("the whylogs file has a damaged column") from None

    def _delimited(self, kind: Any, max_bytes: int) -> Any:
        source: Any = _Bounded(self._file, max_bytes)
        try:
            message = parse_length_prefixed(kind, source)
        except (DecodeError, ValueError):
            raise Refused("the whylogs file has a damaged header") from None
        if message is None:
            raise Refused("the whylogs file is cut short")
        return message


class _Bounded:
    """Refuses an oversized header before it is parsed, which takes many times its size."""

    def __init__(self, file: io.BytesIO, max_bytes: int) -> None:
        self._file = file
        self._max_bytes = max_bytes

    def read(self, size: int) -> bytes:
        if size > self._max_bytes:
            raise Refused(f"the whylogs file has a header of over {self._max_bytes:,} bytes")
        return self._file.read(size)


def _tags(header: Any) -> dict[str, str]:
    if len(header.segments) > 1:
        raise Refused("the whylogs file holds several segments; expected one to a file")
    tags = header.segments[0].tags if header.segments else ()
    if len(tags) > MAX_TAGS:
        raise Refused(f"the whylogs file has more than {MAX_TAGS} segment tags")
    return {tag.key.removeprefix(_TAG_PREFIX): tag.value for tag in tags}


def _metrics(chunk: Any, paths: Mapping[int, str]) -> Iterator[tuple[str, Any]]:
    components = chunk.components
    for index in components:
        path = paths.get(index)
        if path is None:
            continue
        component, field = components[index], _FIELDS[path]
        if not component.HasField(field):
            raise Refused(f"the whylogs file has no value for {path}")
        value = getattr(component, field)
        yield path, value if field in ("integer", "double") else value.image


def _checksum(columns: Iterable[str], body: memoryview) -> str:
    digest = hashlib.sha256(body)
    digest.update("\0".join(sorted(columns)).encode())
    return digest.hexdigest()[:32]
