"""JSON records to Parquet. A field whose values share no Parquet type becomes JSON text."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stream.errors import Refused

MAX_FIELDS = 10_000
"""An object with more keys than this is a map by id, and each key would be a column."""
MAX_DEPTH = 24
"""Parquet's readers refuse schemas that are much deeper."""
_GROUP_BYTES = 8 * 2**20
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


def write_parquet(chunks: Iterable[Sequence[bytes]], path: Path) -> None:
    """The schema must suit every record, so they wait in a temporary file until it is known."""
    shape = _Shape()
    with TemporaryFile() as spool:
        for chunk in chunks:
            shape.add(_parse(chunk))
            spool.write(b"\n".join([*chunk, b""]))
        if len(shape.fields) > MAX_FIELDS:
            raise Refused(f"the records have over {MAX_FIELDS:,} fields: write JSON Lines")
        spool.seek(0)
        schema = pa.schema([*shape.to_struct([]).type])
        with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
            while lines := spool.readlines(_GROUP_BYTES):
                records = shape.to_struct(_parse(lines))
                writer.write_batch(pa.RecordBatch.from_struct_array(records))


def _parse(lines: Sequence[bytes]) -> Any:
    return json.loads(b"[%b]" % b",".join(lines))


class _Shape:
    """The types that one field has had."""

    def __init__(self) -> None:
        self.kinds: set[str] = set()
        self.fields: defaultdict[str, _Shape] = defaultdict(_Shape)
        self.element: _Shape | None = None

    def add(self, values: list[Any], depth: int = 0) -> None:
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

    def to_array(self, values: list[Any]) -> pa.Array:
        if self.kinds == {"dict"} and 0 < len(self.fields) <= MAX_FIELDS:
            return self.to_struct(values)
        if self.kinds == {"list"} and self.element:
            items: list[Any] = []
            ends = [0]
            for value in values:
                items += value or ()
                ends.append(len(items))
            offsets = pa.array(ends, pa.int32())
            elements = self.element.to_array(items)
            return pa.ListArray.from_arrays(offsets, elements, mask=_nulls(values))
        if (kind := _SCALARS.get(frozenset(self.kinds))) is None:
            texts = [None if value is None else json.dumps(value) for value in values]
            return pa.array(texts, pa.string())
        try:
            return pa.array(values, kind)
        except UnicodeEncodeError:
            return pa.array([value and _encodable(value) for value in values], kind)

    def to_struct(self, objects: list[Any]) -> pa.StructArray:
        columns = [
            shape.to_array([value.get(key) if value else None for value in objects])
            for key, shape in self.fields.items()
        ]
        names = [*map(_encodable, self.fields)]
        return pa.StructArray.from_arrays(columns, names, mask=_nulls(objects) if names else None)


def _nulls(values: list[Any]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
