"""Renames, merges and drops a batch's columns, differently for different rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stream.decode.batch import Batch
from stream.decode.cells import DISCARD, Cells, Kind
from stream.kernels import Ints

Renaming = Callable[[str], str | None]
"""A column's new path, or None to drop it."""


def regroup(batch: Batch, renamings: Sequence[Renaming], choices: Ints) -> Batch:
    """Applies `renamings[choices[row]]` to each row."""
    numbers: dict[str, int] = {}
    targets = np.full((len(renamings), len(batch.columns)), DISCARD, np.int32)
    for choice in np.unique(choices).tolist():
        for column, path in enumerate(map(renamings[choice], batch.columns)):
            if path is not None:
                targets[choice, column] = numbers.setdefault(path, len(numbers))

    keys = np.full(len(batch.cells.rows), DISCARD, np.int32)
    for column, run in enumerate(batch.columns.values()):
        keys[run] = targets[:, column][choices[batch.cells.rows[run]]]
    cells, bounds = batch.cells.sort_by(keys, len(numbers))
    runs = zip(numbers, pairwise(bounds.tolist()), strict=True)
    columns = {path: slice(start, end) for path, (start, end) in runs if end > start}
    for run in columns.values():
        _restore_row_order(cells.take(run))
    return replace(batch, columns=columns, cells=cells)


def beside(batch: Batch, other: Batch) -> Batch:
    """Adds the columns of another batch that has the same rows and no path in common."""
    kinds, shift = other.cells.kinds, len(batch.cells.rows)
    is_text = (kinds == Kind.STRING.value) | (kinds == Kind.HUGE_INTEGER.value)
    added = other.cells._replace(values=other.cells.values + is_text * len(batch.text))
    runs = {path: slice(run.start + shift, run.stop + shift) for path, run in other.columns.items()}
    return replace(
        batch,
        columns={**batch.columns, **runs},
        cells=Cells.concatenate([batch.cells, added]),
        text=np.concatenate([batch.text, other.text]),
    )


def _restore_row_order(column: Cells) -> None:
    if (column.rows[1:] < column.rows[:-1]).any():
        order = np.argsort(column.rows, kind="stable")
        for array in column:
            array[:] = array[order]
