"""Text to rows of cells."""

import csv
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

from stream.decode.files.chunks import CHUNK_BYTES, CHUNK_RECORDS
from stream.decode.limits import MAX_MESSAGE_BYTES
from stream.errors import Refused

_CELL_BYTES = 32
"""What a cell costs in memory beyond its text."""


class Rows(NamedTuple):
    cells: list[list[str]]
    lines: list[int]
    """The line on which each row starts."""


def read_rows(name: str, text: IO[str], delimiter: str) -> Iterator[Rows]:
    """Runs of rows, without those that are blank."""
    row_size = 0

    def bounded_lines() -> Iterator[str]:
        nonlocal row_size
        for line in iter(partial(text.readline, MAX_MESSAGE_BYTES + 1), ""):
            row_size += len(line)
            if row_size > MAX_MESSAGE_BYTES:
                raise csv.Error(f"the row is longer than {MAX_MESSAGE_BYTES >> 20} MiB")
            yield line

    reader = csv.reader(bounded_lines(), _dialect(delimiter), strict=True)
    rows, size, line = Rows([], []), 0, 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.cells.append(cells)
                rows.lines.append(line)
                size += row_size + _CELL_BYTES * len(cells)
            row_size, line = 0, reader.line_num + 1
            if size >= CHUNK_BYTES or len(rows.lines) == CHUNK_RECORDS:
                yield rows
                rows, size = Rows([], []), 0
    except csv.Error as error:
        raise Refused(
            f"{name}, line {line:,}: {error}; is a quote not closed, or not doubled inside quotes?"
        ) from None
    if rows.lines:
        yield rows


def _dialect(delimiter: str) -> csv.Dialect:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))
    dialect = csv.excel()
    dialect.delimiter, dialect.skipinitialspace = delimiter, delimiter != " "
    return dialect
