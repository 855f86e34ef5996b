"""Arrow and polars tables, a slice at a time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from stream.api.slicing import Slicer
from stream.decode.arrow import decode_table
from stream.decode.batch import Batch
from stream.errors import Refused

if TYPE_CHECKING:
    import polars as pl

SOURCE = "table"


def require_unique(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Refused(f"several columns are named {repeated[0]!r}: rename or drop all but one")


def arrow_batches(data: object) -> Iterator[Batch]:
    """Of anything with the Arrow stream interface."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        require_unique(data.schema.names)
        return sliced([data])
    try:
        reader = pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid:
        kind = type(data).__name__
        raise Refused(f"expected a table with named columns, not a lone {kind}") from None
    require_unique(reader.schema.names)
    return sliced(reader)


def sliced(tables: Iterable[pa.Table | pa.RecordBatch], source: str = SOURCE) -> Iterator[Batch]:
    slicer = Slicer()
    for table in tables:
        start = slicer.position
        while (done := slicer.position - start) < len(table):
            rows = table.slice(done, min(slicer.rows, len(table) - done))
            yield slicer.passed(decode_table(rows, source, slicer.position))


def polars_batches(frame: "pl.DataFrame") -> Iterator[Batch]:
    """Converting the frame whole would copy its text."""
    for name, kind in frame.schema.items():
        if kind.is_object() or re.search(r"Int128(?![\w'])", repr(kind)):
            raise Refused(f"column {name!r} is of type {kind}, which Arrow lacks: cast or drop it")
    slicer = Slicer()
    while len(rows := frame.slice(slicer.position, slicer.rows)):
        yield slicer.passed(decode_table(rows.to_arrow(), SOURCE, slicer.position))
