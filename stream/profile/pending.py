"""Cells that wait to be sketched.

A sketch of a few values is larger than they are, and would be merged over and over. So cells
wait until their profiles have about as many as a sketch keeps.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream.decode.cells import DISCARD, Cells, Kind, copy_cell, prefetch_text
from stream.kernels import WORD, Bytes, Floats, copy_bytes, kernel
from stream.profile.sketches.frequent import MAX_CHARACTERS
from stream.profile.sketches.quantiles import K
from stream.profile.slots import RUN, Unsorted

_MAX_BYTES = 512 * 2**20
_CELL_BYTES = sum(part.itemsize for part in Cells.allocate(0))


class Pending:
    """Copies of cells and of their text. A cell's `rows` entry holds its group."""

    def __init__(self) -> None:
        self._cells = Cells.allocate(0)
        self._text = np.empty(WORD, np.uint8)
        self._runs = np.empty(0, RUN)
        self._cell_count = self._text_size = self._run_count = 0
        self._fills: Floats = np.zeros(0)

    @property
    def nbytes(self) -> int:
        return _CELL_BYTES * self._cell_count + self._text_size + RUN.itemsize * self._run_count

    @property
    def is_ripe(self) -> bool:
        return _overfill(self._fills) or self.nbytes > _MAX_BYTES

    def offer(self, unsorted: Unsorted) -> bool:
        """Takes the cells, unless they are better sketched now."""
        cells, _, runs, row_groups = unsorted
        lengths = runs["stop"] - runs["start"]
        count = int(lengths.sum())
        rows = np.bincount(row_groups[row_groups != DISCARD], minlength=len(self._fills))
        # Arrays put several cells of a row in one slot.
        fills = rows.astype(np.float64) * max(1, count / max(1, len(runs) * len(row_groups)))
        if _overfill(fills):
            return False
        text_size = int(cells.sizes.sum(where=cells.have_text))
        if text_size > MAX_CHARACTERS * count:
            return False
        fills[: len(self._fills)] += self._fills
        self._fills = fills
        self._append(unsorted, count, text_size)
        return True

    def take(self) -> Unsorted:
        """All that waits. It is valid until the next offer, which uses the same memory."""
        runs, groups = self._runs[: self._run_count], np.arange(len(self._fills))
        self._cell_count = self._text_size = self._run_count = 0
        self._fills = np.zeros(0)
        return Unsorted(self._cells, self._text, runs, groups)

    def _append(self, unsorted: Unsorted, count: int, text_size: int) -> None:
        self._cells = Cells(*(_with_room(part, self._cell_count, count) for part in self._cells))
        self._text = _with_room(self._text, self._text_size, text_size + WORD)
        self._runs = _with_room(self._runs, self._run_count, len(unsorted.runs))
        runs = self._runs[self._run_count :]
        self._cell_count, self._text_size = _copy(
            unsorted, self._cells, self._text, runs, self._cell_count, self._text_size
        )
        self._run_count += len(unsorted.runs)


def _overfill(fills: Floats) -> bool:
    """Whether sketches would keep under half of the values, given each group's number a slot."""
    return bool(fills.sum() > 2 * np.minimum(fills, K).sum())


def _with_room(array: NDArray[Any], used: int, more: int) -> NDArray[Any]:
    if used + more <= len(array):
        return array
    # Generous, since pages that are never written cost nothing.
    larger = np.empty(min(16 * (used + more), more + _MAX_BYTES // array.itemsize), array.dtype)
    larger[:used] = array[:used]
    return larger


@kernel
def _copy(
    source: Unsorted, cells: Cells, text: Bytes, runs: np.ndarray, used: int, text_used: int
) -> tuple[int, int]:
    for index in range(len(source.runs)):
        run = source.runs[index]
        runs[index]["column"], runs[index]["start"] = run["column"], used
        for cell in range(run["start"], run["stop"]):
            group = source.row_groups[source.cells.rows[cell]]
            if group == DISCARD:
                continue
            copy_cell(source.cells, cell, cells, used)
            cells.rows[used] = group
            if cells.kinds[used] == Kind.STRING or cells.kinds[used] == Kind.HUGE_INTEGER:
                prefetch_text(source.cells, cell, source.text)
                copy_bytes(text[text_used:], source.text[cells.values[used] :], cells.sizes[used])
                cells.values[used] = text_used
                text_used += cells.sizes[used]
            used += 1
        runs[index]["stop"] = used
    return used, text_used
