"""A spreadsheet's last row may add up the others. A firm may be called Total, so sums decide."""

import math
import re
from collections.abc import Iterable, Iterator

import numpy as np

from stream.decode.batch import Batch
from stream.decode.files.csv.rows import Rows

_LABEL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_ROUNDING = 1e-4


def without_labelled_end(runs: Iterator[Rows], header_line: int, aside: Rows) -> Iterator[Rows]:
    """The runs, but for a last row labelled as totals and notes under it, which go to `aside`."""
    last = next(runs)
    for following in runs:
        yield last
        last = following
    at = len(last.cells) - 1
    while at and _is_note(last.cells[at]):
        at -= 1
    if last.lines[at] > header_line and _LABEL.fullmatch(last.cells[at][0].strip()):
        aside.cells.extend(last.cells[at:])
        aside.lines.extend(last.lines[at:])
        last = Rows(last.cells[:at], last.lines[:at])
    yield last


def _is_note(cells: list[str]) -> bool:
    return not any(map(str.strip, cells[1:]))


def adds_up(row: Batch, above: Iterable[Batch]) -> bool:
    """Whether any of the row's numbers, other than zero, is the sum of its column."""
    sums = dict.fromkeys(row.columns, 0.0)
    for batch in above:
        sums = {path: total + _sum(batch, path) for path, total in sums.items()}
    return any(
        total and math.isclose(total, _sum(row, path), rel_tol=_ROUNDING)
        for path, total in sums.items()
    )


def _sum(batch: Batch, path: str) -> float:
    numbers = batch.numbers(batch.column(path))
    with np.errstate(over="ignore", invalid="ignore"):
        return float(numbers[np.isfinite(numbers)].sum())
