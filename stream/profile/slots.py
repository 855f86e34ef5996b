"""Sorts a batch's cells into slots, one per (column, profile), and keeps columns within the cap."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from stream.decode.batch import Batch
from stream.decode.cells import DISCARD, Cells, Indexes
from stream.kernels import Ints, Mask, kernel
from stream.profile.admission import Gate
from stream.profile.placement import Placement, day_of


class Slots(NamedTuple):
    cells: Cells
    bounds: Ints
    columns: Ints
    """Each slot's index among the paths."""
    groups: Ints
    """Each slot's index among the placement's keys."""


def sort_into_slots(batch: Batch, paths: Sequence[str], placement: Placement) -> Slots:
    runs = np.array(
        [(batch.columns[path].start, batch.columns[path].stop) for path in paths], np.int64
    )
    row_groups = np.where(placement.is_record, placement.groups, DISCARD)
    cell_slots = np.full(len(batch.cells.rows), DISCARD, np.int32)
    labels = np.empty((min(len(cell_slots), len(paths) * len(placement.keys)), 2), np.int64)
    latest = np.full(len(placement.keys), DISCARD)
    count = _number_slots(
        batch.cells.rows, runs.reshape(-1, 2), row_groups, latest, cell_slots, labels
    )
    return Slots(*batch.cells.sort_by(cell_slots, count), *labels[:count].T)


@kernel
def _number_slots(
    rows: Indexes, runs: Ints, row_groups: Ints, latest: Ints, cell_slots: Indexes, labels: Ints
) -> int:
    """`latest` is each group's newest slot, which is this column's if it is not below `first`."""
    count = 0
    for column in range(len(runs)):
        first = count
        for cell in range(runs[column, 0], runs[column, 1]):
            group = row_groups[rows[cell]]
            if group == DISCARD:
                continue
            if latest[group] < first:
                latest[group] = count
                labels[count, 0], labels[count, 1] = column, group
                count += 1
            cell_slots[cell] = latest[group]
    return count


def past_the_cap(
    slots: Slots, paths: Sequence[str], placement: Placement, pinned: Collection[str], gate: Gate
) -> Mask:
    """Which slots belong to a column that is not admitted on their day."""
    key_days = [day_of(key) for key in placement.keys]
    if all(gate.admitted[day].issuperset(paths) for day in set(key_days)):
        return np.zeros(len(slots.groups), np.bool_)

    pairs = np.array(key_days)[slots.groups] * len(paths) + slots.columns
    pairs, slot_pairs = np.unique(pairs, return_inverse=True)
    days, columns = (part.tolist() for part in np.divmod(pairs, len(paths)))
    names = [paths[column] for column in columns]
    gate.request(_applicants(days, names, _usage(slots, slot_pairs), pinned, gate))
    refused = [
        name not in pinned and name not in gate.admitted[day]
        for day, name in zip(days, names, strict=True)
    ]
    return np.array(refused, np.bool_)[slot_pairs]


class _Usage(NamedTuple):
    cells: list[int]
    only_row: list[int]
    """The one row that has the column, or `DISCARD` if several do."""


def _usage(slots: Slots, slot_pairs: Ints) -> _Usage:
    cells = np.bincount(slot_pairs, np.diff(slots.bounds)).astype(np.int64)
    first, last = slots.cells.rows[slots.bounds[:-1]], slots.cells.rows[slots.bounds[1:] - 1]
    only_row = np.empty(len(cells), np.int64)
    only_row[slot_pairs] = np.where(first == last, first, DISCARD)
    only_row[np.bincount(slot_pairs) > 1] = DISCARD
    return _Usage(cells.tolist(), only_row.tolist())


def _applicants(
    days: list[int], names: list[str], usage: _Usage, pinned: Collection[str], gate: Gate
) -> dict[int, list[str]]:
    """Each day's columns, commonest first. One record alone may bring in half of the cap."""

    def rank(pair: int) -> tuple[bool, bool, int]:
        return names[pair] not in pinned, usage.only_row[pair] != DISCARD, -usage.cells[pair]

    wanted: defaultdict[int, list[str]] = defaultdict(list)
    sponsored: Counter[int] = Counter()
    new = [pair for pair, name in enumerate(names) if name not in gate.admitted[days[pair]]]
    for pair in sorted(new, key=rank):
        row = usage.only_row[pair]
        sponsored[row] += 1
        if row == DISCARD or 2 * sponsored[row] <= gate.cap + 1:
            wanted[days[pair]].append(names[pair])
    return wanted
