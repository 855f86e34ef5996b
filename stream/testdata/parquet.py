"""JSON records to Parquet. A field whose values share no Parquet type becomes JSON text."""

import json
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stream.errors import Refused
from stream.testdata.fabricate.chunk import Chunk
from stream.testdata.fabricate.texts import Texts

MAX_FIELDS = 10_000
"""An object with more keys than this is a map by id, and each key would be a column."""
MAX_DEPTH = 24
"""Parquet's readers refuse schemas that are much deeper."""
_GROUP_BYTES = 16 * 2**20
_SCALARS = {
    frozenset(): pa.null(),
    frozenset({"bool"}): pa.bool_(),
    frozenset({"str"}): pa.string(),
    frozenset({"int"}): pa.int64(),
    frozenset({"long"}): pa.int64(),
    frozenset({"int", "long"}): pa.int64(),
    frozenset({"float"}): pa.float64(),
    frozenset({"float", "int"}): pa.float64(),
}

_Values: TypeAlias = list[Any] | pa.Array
"""A field's values. They are in an array only if all are scalars of one type."""


class _Records(NamedTuple):
    columns: Mapping[str, _Values]
    rows: int


def write_parquet(chunks: Iterable[Iterable[bytes]], path: Path) -> None:
    """The schema must suit every record, so they wait in a temporary file until it is known."""
    shape, spooled = _Shape(), 0
    with TemporaryFile() as spool:
        for records in map(_parse, chunks):
            for key, values in records.columns.items():
                shape.fields[key].add(values, depth=1)
            _limit_fields(len(shape.fields))
            pickle.dump(records, spool, pickle.HIGHEST_PROTOCOL)
            spooled += 1
        spool.seek(0)
        schema = shape.to_batch(_Records({}, 0)).schema
        with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
            for group in _row_groups(shape.to_batch(pickle.load(spool)) for _ in range(spooled)):
                writer.write_table(pa.Table.from_batches(group))


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        size += batch.nbytes
        if size >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _limit_fields(count: int) -> None:
    if count > MAX_FIELDS:
        raise Refused(f"the records have over {MAX_FIELDS:,} fields: write JSON Lines")


def _parse(chunk: Iterable[bytes]) -> _Records:
    if isinstance(chunk, Chunk):
        return _Records({k: _parse_column(v) for k, v in chunk.columns().items()}, len(chunk))
    records = _loads(chunk)
    keys = dict.fromkeys(chain.from_iterable(records))
    _limit_fields(len(keys))
    return _Records({key: [record.get(key) for record in records] for key in keys}, len(records))


def _parse_column(texts: Texts) -> _Values:
    """Arrow takes the usual columns in bulk. Python takes any whose types a cast would blur."""
    if pc.any(is_null := pc.equal(texts, b"null")).as_py():
        texts = pc.if_else(is_null, None, texts)
    example = next((text.as_py() for text in texts.drop_null()), b"null")
    with suppress(pa.ArrowInvalid):
        match json.loads(example):
            case bool() if _all(pc.or_(pc.equal(texts, b"true"), pc.equal(texts, b"false"))):
                return pc.equal(texts, b"true")
            case int():
                return texts.cast(pa.int64())
            case float() if _all(pc.match_substring(texts, ".")):
                return texts.cast(pa.float64())
            case str() if _all(pc.starts_with(texts, '"')) and not _has_escapes(texts):
                return pc.binary_slice(texts, 1, -1).cast(pa.string())
    return _loads(texts.fill_null(b"null").to_numpy(zero_copy_only=False))


def _all(booleans: pa.Array) -> bool:
    return bool(pc.all(booleans).as_py())


def _has_escapes(texts: Texts) -> bool:
    _, _, characters = texts.buffers()
    return b"\\" in characters.to_pybytes()


def _loads(texts: Iterable[bytes]) -> list[Any]:
    values: list[Any] = json.loads(b"[%b]" % b",".join(texts))
    return values


class _Shape:
    """The types that one field has had."""

    def __init__(self) -> None:
        self.kinds: set[str] = set()
        self.fields: defaultdict[str, _Shape] = defaultdict(_Shape)
        self.element: _Shape | None = None

    def add(self, values: _Values, depth: int) -> None:
        if not isinstance(values, list):
            is_integer = pa.types.is_integer(values.type)
            # These say all that the others would.
            telling = pc.min_max(values).values() if is_integer else values.drop_null()[:1]
            values = [value.as_py() for value in telling]
        types = set(map(type, values))
        self.kinds |= {kind.__name__ for kind in types - {type(None)}}
        if int in types:
            integers = [value for value in values if type(value) is int]
            width = max(max(integers), ~min(integers)).bit_length()
            self.kinds.add("int" if width <= 53 else "long" if width <= 63 else "huge")
        if depth == MAX_DEPTH:
            return
        if list in types:
            self.element = self.element or _Shape()
            items = [item for value in values if type(value) is list for item in value]
            self.element.add(items, depth + 1)
        if dict in types and len(self.fields) <= MAX_FIELDS:
            members = defaultdict(list)
            for value in values:
                for key, member in value.items() if type(value) is dict else ():
                    members[key].append(member)
            for key, column in members.items():
                self.fields[key].add(column, depth + 1)

    def to_batch(self, records: _Records) -> pa.RecordBatch:
        absent = [None] * records.rows
        columns = [s.to_array(records.columns.get(key, absent)) for key, s in self.fields.items()]
        return pa.RecordBatch.from_arrays(columns, [*map(_encodable, self.fields)])

    def to_array(self, values: _Values) -> pa.Array:
        kind = _SCALARS.get(frozenset(self.kinds))
        if not isinstance(values, list):
            return self.to_array(values.to_pylist()) if kind is None else values.cast(kind)
        if self.kinds == {"dict"} and 0 < len(self.fields) <= MAX_FIELDS:
            return self._to_struct(values)
        if self.kinds == {"list"} and self.element:
            items: list[Any] = []
            ends = [0]
            for value in values:
                items += value or ()
                ends.append(len(items))
            offsets = pa.array(ends, pa.int32())
            elements = self.element.to_array(items)
            return pa.ListArray.from_arrays(offsets, elements, mask=_nulls(values))
        if kind is None:
            texts = [None if value is None else json.dumps(value) for value in values]
            return pa.array(texts, pa.string())
        try:
            return pa.array(values, kind)
        except UnicodeEncodeError:
            return pa.array([value and _encodable(value) for value in values], kind)

    def _to_struct(self, objects: list[Any]) -> pa.StructArray:
        columns = [
            shape.to_array([value.get(key) if value else None for value in objects])
            for key, shape in self.fields.items()
        ]
        names = [*map(_encodable, self.fields)]
        return pa.StructArray.from_arrays(columns, names, mask=_nulls(objects))


def _nulls(values: list[Any]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
