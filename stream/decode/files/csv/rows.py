"""Blocks of text to rows of cells."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from stream.decode.files.csv.blocks import Block
from stream.decode.limits import MAX_MESSAGE_BYTES
from stream.kernels import Ints, Mask, bounds_of


@dataclass(frozen=True)
class Rows:
    columns: list[pa.Array]
    """Text, with no spaces around it and no nulls."""
    lines: Ints
    """The line on which each row starts."""
    ragged: Mask
    """The rows that stop before the last name, or have cells past the last column."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, span: slice) -> "Rows":
        return Rows([cells[span] for cells in self.columns], self.lines[span], self.ragged[span])

    def filled(self) -> Mask:
        """By column, then row."""
        return np.array([pc.binary_length(cells).to_numpy() > 0 for cells in self.columns])


def split_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Rows of any width, each after the count of lines above it. Slow: meant for a few."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))
    reader, above = csv.reader(io.StringIO(text), delimiter=delimiter), 0
    for cells in reader:
        yield above, [cell.strip() for cell in cells]
        above = reader.line_num


def parse_rows(block: Block, delimiter: str, names: list[str], header_line: int) -> Rows:
    """Those under the header that are neither blank nor the header again."""
    table, misfits = _parse(block.text, delimiter, len(names))
    count = len(table) + len(misfits)
    places = np.fromiter(misfits, np.int64)
    fitting = np.delete(np.arange(count), places)

    breaks = np.zeros(count, np.int64)
    if count < len(block.lines):
        breaks[fitting] = sum(pc.count_substring(cells, "\n").to_numpy() for cells in table.columns)
        breaks[places] = [text.count("\n") for text in misfits.values()]
    lines = block.lines.start + bounds_of(1 + breaks)[:-1]

    columns = [pc.utf8_trim_whitespace(cells).combine_chunks() for cells in table.columns]
    ragged = np.zeros(count, np.bool_)
    if misfits:
        fitted, ragged[places] = _fit("\n".join(misfits.values()), delimiter, names)
        order = np.argsort(np.concatenate([fitting, places]))
        columns = [pa.concat_arrays(pair).take(order) for pair in zip(columns, fitted, strict=True)]

    rows = Rows(columns, lines, ragged)[int(np.searchsorted(lines, header_line, "right")) :]
    kept = (rows.filled().any(axis=0) & ~_repeat_names(rows, names)) | rows.ragged
    if kept.all():
        return rows
    return Rows([cells.filter(kept) for cells in rows.columns], rows.lines[kept], rows.ragged[kept])


def _repeat_names(rows: Rows, names: list[str]) -> Mask:
    """As files that were joined end to end do. In a lone column, a name may well be a value."""
    same = np.full(len(rows), sum(map(bool, names)) > 1)
    for cells, name in zip(rows.columns[::-1], names[::-1], strict=True):
        if not same.any():
            break
        same &= pc.is_in(cells, pa.array([name, "\ufeff" + name])).to_numpy(zero_copy_only=False)
    return same


def _parse(text: bytes, delimiter: str, width: int) -> tuple[pa.Table, dict[int, str]]:
    """The rows of this width, and the text of the others by their place among all."""
    misfits: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        misfits[row.number - 2] = row.text
        return "skip"

    names = [str(at) for at in range(width)]
    # After a line of our own, Arrow cannot take the start of a cell for a byte-order mark.
    table = arrow_csv.read_csv(
        pa.py_buffer(b"\n" + text),
        arrow_csv.ReadOptions(
            use_threads=False, block_size=len(text) + 2, skip_rows=1, column_names=names
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    return table, misfits


def _fit(text: str, delimiter: str, names: list[str]) -> tuple[list[pa.Array], list[bool]]:
    """Rows of other widths as columns, padded or cut, and which of them are ragged."""
    width = len(names)
    least = max((at + 1 for at, name in enumerate(names) if name), default=width)
    fitted, ragged = [], []
    for _, cells in split_rows(text, delimiter):
        fitted.append((cells + [""] * width)[:width])
        ragged.append(any(cells if len(cells) < least else cells[width:]))
    return [pa.array(cells, pa.string()) for cells in zip(*fitted, strict=True)], ragged
