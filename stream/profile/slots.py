"""Sorts cells into slots: one for each column of each group of rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream.decode.batch import Batch
from stream.decode.cells import DISCARD, Cells, copy_cell
from stream.kernels import Bytes, Ints, kernel

_CELLS_AT_ONCE = 2**18
"""Enough to spread the cost of a call, and few enough to stay in the cache."""

RUN = np.dtype([(name, np.int64) for name in ("column", "start", "stop")])


class Unsorted(NamedTuple):
    cells: Cells
    text: Bytes
    runs: np.ndarray
    """Ranges of `cells` that count, each within one column. A column may have many."""
    row_groups: Ints
    """Each row's group, or `DISCARD`."""


class Slots(NamedTuple):
    cells: Cells
    bounds: Ints
    columns: Ints
    groups: Ints


def unsorted_of(batch: Batch, paths: Sequence[str], row_groups: Ints) -> Unsorted:
    """Its columns are indexes into `paths`."""
    spans = enumerate(batch.columns[path] for path in paths)
    runs = np.array([(column, span.start, span.stop) for column, span in spans], RUN)
    return Unsorted(batch.cells, batch.text, runs, row_groups)


def in_slots(unsorted: Unsorted) -> Iterator[Slots]:
    """Some whole columns at a time."""
    runs = unsorted.runs[np.argsort(unsorted.runs["column"], kind="stable")]
    sizes = runs["stop"] - runs["start"]
    firsts = np.flatnonzero(np.diff(runs["column"], prepend=-1))
    portions = (np.cumsum(sizes) - sizes)[firsts] // _CELLS_AT_ONCE
    for some in np.split(runs, firsts[1:][np.diff(portions) > 0]):
        yield sort_runs(unsorted._replace(runs=some))


def sort_runs(unsorted: Unsorted) -> Slots:
    """The runs of a column must be next to each other."""
    cells, _, runs, row_groups = unsorted
    count = int((runs["stop"] - runs["start"]).sum())
    cursors = np.zeros(row_groups.max(initial=0) + 1, np.int64)
    room = min(count, len(runs) * len(cursors)) + 1
    slots = Slots(Cells.allocate(count), *np.empty((3, room), np.int64))
    used = _sort(cells, runs, row_groups, cursors, slots)
    bounds = slots.bounds[: used + 1]
    return Slots(
        slots.cells.take(slice(bounds[-1])), bounds, slots.columns[:used], slots.groups[:used]
    )


@kernel
def _sort(cells: Cells, runs: np.ndarray, row_groups: Ints, cursors: Ints, slots: Slots) -> int:
    """A counting sort of each column. Returns how many slots there are."""
    used = slots.bounds[0] = first_run = 0
    for last_run in range(len(runs)):
        column = runs[last_run]["column"]
        if last_run + 1 < len(runs) and runs[last_run + 1]["column"] == column:
            continue
        first_slot = used
        for run in runs[first_run : last_run + 1]:
            for row in cells.rows[run["start"] : run["stop"]]:
                group = row_groups[row]
                if group != DISCARD:
                    if not cursors[group]:
                        slots.columns[used], slots.groups[used] = column, group
                        used += 1
                    cursors[group] += 1
        for slot in range(first_slot, used):
            group = slots.groups[slot]
            slots.bounds[slot + 1] = slots.bounds[slot] + cursors[group]
            cursors[group] = slots.bounds[slot]
        for run in runs[first_run : last_run + 1]:
            for cell in range(run["start"], run["stop"]):
                group = row_groups[cells.rows[cell]]
                if group != DISCARD:
                    copy_cell(cells, cell, slots.cells, cursors[group])
                    cursors[group] += 1
        for slot in range(first_slot, used):
            cursors[slots.groups[slot]] = 0
        first_run = last_run + 1
    return used
