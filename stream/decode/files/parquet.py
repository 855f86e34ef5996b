"""Parquet files."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from stream.decode.arrow import decode_table
from stream.decode.batch import Batch
from stream.decode.files.chunks import CELL_BYTES, CHUNK_BYTES, CHUNK_RECORDS, Chunk
from stream.decode.files.source import Source
from stream.errors import Refused

_BUFFER_BYTES = 2**16


@dataclass(frozen=True)
class Rows:
    source: str
    table: pa.RecordBatch
    first: int

    def __len__(self) -> int:
        return len(self.table)

    def after(self, count: int) -> "Rows":
        return replace(self, table=self.table.slice(count), first=self.first + count)

    def decode(self) -> Batch:
        return decode_table(self.table, self.source, self.first)

    as_written = decode


def read_parquet(source: Source) -> Iterator[tuple[Chunk, int]]:
    try:
        with ExitStack() as stack:
            content = source.content
            if not content.seekable():  # the table of contents is at the end
                content = stack.enter_context(TemporaryFile())
                shutil.copyfileobj(source.content, content)
            yield from _chunks(source, content)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise Refused(f"cannot read {source.name} as Parquet: {error}") from None


def _chunks(source: Source, content: IO[bytes]) -> Iterator[tuple[Chunk, int]]:
    file = pq.ParquetFile(content, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    size, done = source.bytes_read(), 0
    for group in range(file.num_row_groups):
        rows = _rows_per_chunk(file.metadata.row_group(group))
        for table in file.iter_batches(rows, [group], use_threads=False):
            chunk = Rows(source.name, table, done + 1)
            done += len(table)
            yield chunk, size * done // max(file.metadata.num_rows, 1)


def _rows_per_chunk(group: pq.RowGroupMetaData) -> int:
    values = sum(group.column(index).num_values for index in range(group.num_columns))
    size = max(group.total_byte_size, values * CELL_BYTES, 1)
    return int(min(max(CHUNK_BYTES * group.num_rows // size, 1), CHUNK_RECORDS))
