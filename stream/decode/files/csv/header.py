"""Where the table in a file begins, and what its columns are called."""

import re
from collections import Counter
from typing import NamedTuple

import structlog
from clevercsv import Detector

from stream.decode.files.csv.rows import Rows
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


def find_delimiter(source: Source) -> str:
    sample = "\n".join(source.head_text.replace("\0", "").splitlines()[:_SAMPLE_LINES])
    dialect = Detector().detect(sample, delimiters=_DELIMITERS) if sample.strip() else None
    if dialect is None and any(delimiter in sample for delimiter in _DELIMITERS):
        raise Refused(f"cannot tell what separates the fields of {source.name}: give --delimiter")
    return (dialect and dialect.delimiter) or ","


def find_header(name: str, rows: Rows, line: int | None) -> Header:
    """`rows` are the file's first. `line` is what the user said: 0 means that there is none."""
    sample = rows.cells[:_SAMPLE_LINES]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    if line == 0:
        return Header([""] * width, 0)
    if line is not None and line not in rows.lines:
        raise Refused(f"{name} has no column names on line {line}")

    index = _first_full_row(sample, width) if line is None else rows.lines.index(line)
    names = [cell.strip() for cell in rows.cells[index]]
    header = Header(names + [""] * (width - len(names)), rows.lines[index])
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


def _first_full_row(sample: list[list[str]], width: int) -> int:
    """The first row that spans the table and fills most of it, as titles and notes do not."""
    used = {at for row in sample if len(row) == width for at in range(width) if row[at].strip()}
    for index, row in enumerate(sample):
        # Above an index column, the first cell is empty.
        filled = 1 + sum(bool(cell.strip()) for cell in row[1:])
        if len(row) > max(used) and 2 * filled > len(used):
            return index
    return 0
