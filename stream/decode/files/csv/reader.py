"""Reads a file into a spool while surveying its columns, then hands out typed chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import pyarrow as pa

from stream.decode.arrow import decode_arrow
from stream.decode.batch import Batch, Messages
from stream.decode.files.chunks import CELL_BYTES, CHUNK_BYTES, CHUNK_RECORDS, Chunk, FileOptions
from stream.decode.files.csv.blocks import Blocks
from stream.decode.files.csv.header import Header, find_delimiter, find_header
from stream.decode.files.csv.margins import are_totals, are_units, split_at_total
from stream.decode.files.csv.rows import Rows, parse_rows
from stream.decode.files.csv.types import Survey, as_text, as_typed
from stream.decode.files.source import Source
from stream.decode.limits import Skip
from stream.kernels import Bytes


@dataclass(frozen=True)
class Piece:
    """Rows as spooled: `line`, `ragged`, and `cells N` and `classes N` for each column."""

    source: str
    spooled: pa.RecordBatch
    names: dict[int, str]
    survey: Survey

    def __len__(self) -> int:
        return len(self.spooled)

    def after(self, count: int) -> "Piece":
        return replace(self, spooled=self.spooled.slice(count))

    def decode(self) -> Batch:
        is_typed, typed = self.survey.is_typed, partial(as_typed, decimal=self.survey.decimal)
        return self._batch(
            (typed if is_typed[at] else as_text)(*self._column(at)) for at in self.names
        )

    def as_written(self) -> Batch:
        return self._batch(as_text(*self._column(at)) for at in self.names)

    def _column(self, at: int) -> tuple[pa.Array, Bytes]:
        return self.spooled[f"cells {at}"], self.spooled[f"classes {at}"].to_numpy()

    def _batch(self, columns: Iterable[pa.Array]) -> Batch:
        table = pa.record_batch(list(columns), names=list(self.names.values()))
        messages = Messages.numbered(self.source, (), self.spooled["line"].to_numpy())
        ragged = np.flatnonzero(self.spooled["ragged"].to_numpy(zero_copy_only=False))
        return decode_arrow(messages, table, {Skip.UNPARSEABLE: ragged})


def read_csv(source: Source, options: FileOptions) -> Iterator[tuple[Chunk, int]]:
    delimiter = find_delimiter(source, options.delimiter)
    blocks = Blocks(source, delimiter)
    if (header := find_header(source.name, blocks, delimiter, options.header_line)) is None:
        return
    runs = _runs(blocks, delimiter, header)
    if (rows := next(runs, None)) is None:
        return
    survey = Survey(len(header.names), options.decimal)
    # A plain file's copy takes about the room that the file does. Any other's could take far more.
    packing = pa.ipc.IpcWriteOptions(
        compression=None if source.content.seekable() else "lz4", use_threads=False
    )

    with SpooledTemporaryFile(CHUNK_BYTES) as spool:
        # The first and last rows have no say in the columns' types until they prove to be records.
        first = rows[: 0 if rows.ragged[0] else 1]
        rows = rows[len(first) :]
        schema = _surveyed(rows[:0], survey).schema
        with pa.ipc.new_stream(spool, schema, options=packing) as writer:
            for following in runs:
                writer.write_batch(_surveyed(rows, survey))
                rows = following
            rows, last = split_at_total(rows)
            writer.write_batch(_surveyed(rows, survey))

        is_record = not are_units(source.name, first, survey, options.header_line)
        opening = [_surveyed(first, survey)] if is_record else []
        closing = []
        if len(last):
            apart = Survey(len(header.names), options.decimal)
            [total] = _pieces(source, header, apart, [_surveyed(last, apart)])
            above = _pieces(source, header, survey, chain(opening, _replay(spool)))
            if not are_totals(source.name, total.decode(), map(Piece.decode, above)):
                closing = [_surveyed(last, survey)]

        survey.report_doubts(source.name, _column_names(header, survey))
        done = 0
        for piece in _pieces(source, header, survey, chain(opening, _replay(spool), closing)):
            done += len(piece)
            yield piece, source.bytes_read() * done // survey.rows


def _runs(blocks: Blocks, delimiter: str, header: Header) -> Iterator[Rows]:
    most_lines = min(CHUNK_BYTES // (CELL_BYTES * len(header.names)) + 1, CHUNK_RECORDS)
    while (block := blocks.take(most_lines)).lines:
        if len(rows := parse_rows(block, delimiter, header.names, header.line)):
            yield rows


def _surveyed(rows: Rows, survey: Survey) -> pa.RecordBatch:
    spooled = {"line": rows.lines, "ragged": rows.ragged}
    for at, classes in enumerate(survey.add(rows)):
        spooled |= {f"cells {at}": rows.columns[at], f"classes {at}": classes}
    return pa.record_batch(spooled)


def _replay(spool: IO[bytes]) -> Iterator[pa.RecordBatch]:
    spool.seek(0)
    yield from pa.ipc.open_stream(spool)


def _pieces(
    source: Source, header: Header, survey: Survey, spooled: Iterable[pa.RecordBatch]
) -> Iterator[Piece]:
    names = _column_names(header, survey)
    return (Piece(source.name, rows, names, survey) for rows in spooled if len(rows))


def _column_names(header: Header, survey: Survey) -> dict[int, str]:
    """A column with neither a name nor a value, as a separator at the end makes, is left out."""
    is_empty = survey.is_empty & ~survey.is_empty.all()
    return {
        at: name or f"column {at + 1}"
        for at, name in enumerate(header.names)
        if name or not is_empty[at]
    }
