"""Reads a file into a spool while surveying its columns, then hands out typed chunks."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import structlog

from stream.decode.arrow import decode_arrow
from stream.decode.batch import Batch, Messages
from stream.decode.files.chunks import CHUNK_BYTES, Chunk, FileOptions
from stream.decode.files.csv.header import Header, find_delimiter, find_header
from stream.decode.files.csv.rows import Rows, read_rows
from stream.decode.files.csv.totals import adds_up, without_labelled_end
from stream.decode.files.csv.types import Survey
from stream.decode.files.source import Source
from stream.decode.limits import Skip
from stream.errors import Refused

_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_SPOOL_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)

log = structlog.get_logger()


@dataclass(frozen=True)
class Piece:
    """Rows as spooled: `line`, `ragged`, and `cells N` and `classes N` for each column."""

    source: str
    spooled: pa.RecordBatch
    names: dict[int, str]
    surveys: list[Survey]

    def __len__(self) -> int:
        return len(self.spooled)

    def after(self, count: int) -> "Piece":
        return replace(self, spooled=self.spooled.slice(count))

    def decode(self) -> Batch:
        return self._batch(
            self.surveys[at].typed(self._cells(at), self.spooled[f"classes {at}"].to_numpy())
            for at in self.names
        )

    def as_written(self) -> Batch:
        return self._batch(map(self._cells, self.names))

    def _cells(self, at: int) -> pa.Array:
        return self.spooled[f"cells {at}"]

    def _batch(self, columns: Iterable[pa.Array]) -> Batch:
        table = pa.record_batch(list(columns), names=list(self.names.values()))
        messages = Messages.numbered(self.source, (), self.spooled["line"].to_numpy())
        ragged = np.flatnonzero(self.spooled["ragged"].to_numpy(zero_copy_only=False))
        return decode_arrow(messages, table, {Skip.UNPARSEABLE: ragged})


def read_csv(source: Source, options: FileOptions) -> Iterator[tuple[Chunk, int]]:
    # A byte that does not decode is found later, where its line is known.
    text = io.TextIOWrapper(source.content, source.encoding, errors="surrogateescape")
    runs = read_rows(source.name, text, options.delimiter or find_delimiter(source))
    if (first := next(runs, None)) is None:
        return
    header = find_header(source.name, first, options.header_line)
    _check_encoding(source, Rows([header.names], [header.line]))
    surveys = [Survey(options.decimal) for _ in header.names]

    with SpooledTemporaryFile(CHUNK_BYTES) as spool:
        labelled = Rows([], [])
        runs = without_labelled_end(chain([first], runs), header.line, labelled)
        count = _write(spool, (_tabulate(source, rows, header, surveys) for rows in runs))
        ending = []
        if labelled.lines and not _are_totals(source, labelled, header, surveys, spool):
            ending = [_tabulate(source, labelled, header, surveys)]
        names = _column_names(header, surveys)
        for at, name in names.items():
            _report_doubts(source.name, name, surveys[at])
        for done, spooled in enumerate(chain(_replay(spool), ending), 1):
            if len(spooled):
                position = source.bytes_read() * done // (count + len(ending))
                yield Piece(source.name, spooled, names, surveys), position


def _replay(spool: IO[bytes]) -> Iterator[pa.RecordBatch]:
    spool.seek(0)
    yield from pa.ipc.open_stream(spool)


def _write(spool: IO[bytes], tables: Iterator[pa.RecordBatch]) -> int:
    first, count = next(tables), 0
    with pa.ipc.new_stream(spool, first.schema, options=_SPOOL_OPTIONS) as writer:
        for table in chain([first], tables):
            writer.write_batch(table)
            count += 1
    return count


def _tabulate(source: Source, rows: Rows, header: Header, surveys: list[Survey]) -> pa.RecordBatch:
    """A row is ragged if it stops before the last name, or has cells past the last column."""
    above = int(np.searchsorted(rows.lines, header.line, side="right"))
    cells, lines = rows.cells[above:], np.array(rows.lines[above:], np.int64)
    width = len(header.names)
    least = max((at + 1 for at, name in enumerate(header.names) if name), default=width)
    ragged = np.zeros(len(cells), np.bool_)
    for at in np.flatnonzero(np.fromiter(map(len, cells), np.int64) != width).tolist():
        row = cells[at]
        ragged[at] = len(row) < least or any(map(str.strip, row[width:]))
        cells[at] = [""] * width if ragged[at] else (row + [""] * width)[:width]

    try:
        flat = pc.utf8_trim_whitespace(pa.array(cells, pa.list_(pa.string())).flatten())
    except UnicodeEncodeError:
        _check_encoding(source, rows)
        raise
    columns = {"line": pa.array(lines), "ragged": pa.array(ragged)}
    for at, survey in enumerate(surveys):
        picks = np.arange(at, len(flat), width)
        column = flat.take(picks)
        if (blank := pc.equal(column, "")).true_count:
            column = pc.if_else(blank, None, column)
        columns[f"cells {at}"] = column
        columns[f"classes {at}"] = pa.array(survey.add(column, lines))
    return pa.record_batch(columns)


def _check_encoding(source: Source, rows: Rows) -> None:
    for cells, line in zip(*rows, strict=True):
        if any(map(_NOT_UTF8.search, cells)):
            raise Refused(
                f"{source.name}, line {line:,}: the text is not {source.encoding}. Give the "
                "file's --encoding, such as cp1252 for Excel in Western countries"
            )


def _column_names(header: Header, surveys: list[Survey]) -> dict[int, str]:
    """A column with neither a name nor a value, as a separator at the end makes, is left out."""
    return {
        at: name or f"column {at + 1}"
        for at, name in enumerate(header.names)
        if name or not surveys[at].is_empty
    }


def _are_totals(
    source: Source, row: Rows, header: Header, surveys: list[Survey], spool: IO[bytes]
) -> bool:
    """The row is surveyed apart, so that it has no say in the columns' types unless it counts."""
    apart = [Survey(survey.decimal) for survey in surveys]
    names = {at: str(at) for at in range(len(surveys))}
    last = Piece(source.name, _tabulate(source, row, header, apart), names, apart)
    above = (Piece(source.name, spooled, names, surveys) for spooled in _replay(spool))
    if adds_up(last.decode(), (piece.decode() for piece in above if len(piece))):
        log.warning("left out a row of totals", file=source.name, line=row.lines[0])
        return True
    log.warning(
        "the last row is called a total but adds up no column, so it counts as a record",
        file=source.name,
        line=row.lines[0],
    )
    return False


def _report_doubts(file: str, column: str, survey: Survey) -> None:
    if survey.is_typed and survey.first_ambiguous:
        raise Refused(
            f"{file}, line {survey.first_ambiguous:,}: a number in {column!r} has a comma. Give "
            "--decimal , if it marks decimals (12,5) or --decimal . if thousands (1,250)"
        )
    if survey.is_typed and survey.first_text:
        log.warning(
            "text among numbers or booleans is profiled as text",
            file=file,
            column=column,
            cells=int(survey.texts),
            first_line=survey.first_text,
        )
