"""Where the table in a file begins, and what its columns are called."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import structlog
from clevercsv import Detector

from stream.decode.files.chunks import CHUNK_RECORDS
from stream.decode.files.csv.blocks import Blocks
from stream.decode.files.csv.rows import split_rows
from stream.decode.files.source import Source
from stream.errors import Refused

_DELIMITERS = [",", ";", "\t", "|"]
_SAMPLE_LINES = 100
_LOOKS_LIKE_DATA = re.compile(r"[-+]?[\d.,]*\d|\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?|\S+@\S+\.\w+")

log = structlog.get_logger()


class Header(NamedTuple):
    names: list[str]
    """Empty for a column that has none."""
    line: int


def find_delimiter(source: Source, given: str | None) -> str:
    if given and not "\0" < given <= "\x7f":
        raise Refused(f"the delimiter must be an ASCII character, which {given!r} is not")
    if given:
        return given
    sample = "\n".join(source.head_text.replace("\0", "").splitlines()[:_SAMPLE_LINES])
    dialect = Detector().detect(sample, delimiters=_DELIMITERS) if sample.strip() else None
    if dialect is None and any(delimiter in sample for delimiter in _DELIMITERS):
        raise Refused(f"cannot tell what separates the fields of {source.name}: give --delimiter")
    return (dialect and dialect.delimiter) or ","


def find_header(name: str, blocks: Blocks, delimiter: str, line: int | None) -> Header | None:
    """`line` is what the user said: 0 means that there are no names. A blank file has no header."""
    while not (rows := _sample(blocks, delimiter, line or 0)):
        if not blocks.take(CHUNK_RECORDS).lines:
            return None
    lines, sample = list(rows), list(rows.values())
    if line and line not in rows:
        raise Refused(f"{name} has no column names on line {line}")
    [(width, _)] = Counter(len(rows[at]) for at in lines if at >= (line or 0)).most_common(1)
    if line == 0:
        return Header([""] * width, 0)

    index = _first_full_row(sample, width) if line is None else lines.index(line)
    names = sample[index]
    header = Header(names + [""] * (width - len(names)), lines[index])
    # The cells are not quoted in this message: if they are data, they may be private.
    if line is None and any(map(_LOOKS_LIKE_DATA.fullmatch, names)):
        raise Refused(
            f"{name}, line {header.line}: expected column names, and found a number, date or "
            "address among them. Give --header-line with the line of the names, or 0 if none"
        )
    if repeated := [each for each, count in Counter(filter(None, names)).items() if count > 1]:
        raise Refused(f"{name}, line {header.line}: two columns are named {repeated[0]!r}")
    if line is None and index:
        log.warning("left out what is above the column names", file=name, header_line=header.line)
    return header


def _sample(blocks: Blocks, delimiter: str, header_line: int) -> dict[int, list[str]]:
    """The first rows that are not blank, by line."""
    block = blocks.peek(CHUNK_RECORDS)
    rows = split_rows(block.text.decode(), delimiter)
    filled = ((block.lines[above], cells) for above, cells in rows if any(cells))
    return dict(islice(filled, min(header_line, CHUNK_RECORDS) + _SAMPLE_LINES))


def _first_full_row(sample: list[list[str]], width: int) -> int:
    """The first row that spans the table and fills most of it, as titles and notes do not."""
    used = {at for row in sample if len(row) == width for at in range(width) if row[at]}
    for index, row in enumerate(sample):
        # Above an index column, the first cell is empty.
        filled = 1 + sum(map(bool, row[1:]))
        if len(row) > max(used) and 2 * filled > len(used):
            return index
    return 0
