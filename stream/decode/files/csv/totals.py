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
    """The runs, but for a last row that is labelled as totals, which is moved to `aside`."""
    last = next(runs)
    for following in runs:
        yield last
        last = following
    if last.lines[-1] > header_line and _LABEL.fullmatch(last.cells[-1][0].strip()):
        aside.cells.append(last.cells.pop())
        aside.lines.append(last.lines.pop())
    yield last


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
