"""Rows that a spreadsheet has around its records: units under the names, and totals at the end."""

import math
import re
from collections.abc import Iterable
from itertools import compress

import numpy as np
import structlog

from stream.decode.batch import Batch
from stream.decode.files.csv.rows import Rows
from stream.decode.files.csv.types import Survey
from stream.errors import Refused

_NO_VALUE = re.compile(r"[-?.]+|\\N|#\w.*|n\W?a\.?|none|null|nil|unknown|missing", re.IGNORECASE)
_VALUE = re.compile(r"\W*\d|(true|false|nan|inf)$", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_ROUNDING = 1e-4

log = structlog.get_logger()


def are_units(file: str, first: Rows, below: Survey, header_line: int | None) -> bool:
    """Units are words above columns of numbers. With words above others too, the user decides."""
    cells = [cell for column in first.columns for cell in column.to_pylist()]
    words = list(filter(None, compress(cells, below.is_numeric)))
    if any(map(_VALUE.match, cells)) or all(map(_NO_VALUE.fullmatch, words)):
        return False
    line = int(first.lines[0])
    if len(cells) > 1 and len(words) == sum(map(bool, cells)):
        log.warning("left out a row of units", file=file, line=line)
        return True
    if header_line is None:
        raise Refused(
            f"{file}, line {line:,}: this row has only words above columns of numbers. Remove it "
            "if they are units, or give --header-line with the line of the names if it is a record"
        )
    return False


def split_at_total(rows: Rows) -> tuple[Rows, Rows]:
    """The second part is a last row that is called a total, and the notes under it, if any."""
    at = int(np.flatnonzero(rows.filled()[1:].any(axis=0)).max(initial=-1))
    if not (at >= 0 and _TOTAL.fullmatch(rows.columns[0][at].as_py())):
        at = len(rows)
    return rows[:at], rows[at:]


def are_totals(file: str, last: Batch, above: Iterable[Batch]) -> bool:
    """A firm may be called Total, so some number other than zero must be its column's sum."""
    sums = dict.fromkeys(last.columns, 0.0)
    for batch in above:
        sums = {path: total + _sum(batch, path) for path, total in sums.items()}
    adds_up = any(
        total and math.isclose(total, _sum(last, path), rel_tol=_ROUNDING)
        for path, total in sums.items()
    )
    log.warning(
        "left out a row of totals"
        if adds_up
        else "the last row is called a total but adds up no column, so it counts as a record",
        file=file,
        line=int(last.messages.offsets[0]),
    )
    return adds_up


def _sum(batch: Batch, path: str) -> float:
    numbers = batch.numbers(batch.column(path))
    with np.errstate(over="ignore", invalid="ignore"):
        return float(numbers[np.isfinite(numbers)].sum())
