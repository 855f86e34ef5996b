"""Keeps a day's columns within the cap. The cells of the others go to one overflow column."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from stream.decode.cells import DISCARD
from stream.kernels import Ints
from stream.profile.admission import Gate
from stream.profile.slots import RUN, Slots, Unsorted, sort_runs


class _Applicant(NamedTuple):
    """A column on one day."""

    day: int
    path: str
    cells: int
    only_row: int
    """The one row that has the column, or `DISCARD` if several do."""


def within_cap(
    unsorted: Unsorted, paths: Sequence[str], row_days: Ints, pinned: Collection[str], gate: Gate
) -> Unsorted:
    """Columns are indexes into `paths`. The overflow's is the one after the last."""
    counted = unsorted.row_groups != DISCARD
    days = np.unique(row_days[counted])
    if all(gate.admitted[day].issuperset(paths) for day in days.tolist()):
        return unsorted

    day_numbers = np.where(counted, np.searchsorted(days, row_days), DISCARD)
    by_day = sort_runs(unsorted._replace(row_groups=day_numbers))
    applicants = _applicants(by_day, paths, days)
    gate.request(_in_order_of_merit(applicants, pinned, gate))
    admitted = [each.path in pinned or each.path in gate.admitted[each.day] for each in applicants]
    columns = np.where(admitted, by_day.columns, len(paths))
    runs = np.column_stack([columns, by_day.bounds[:-1], by_day.bounds[1:]]).view(RUN).ravel()
    return unsorted._replace(cells=by_day.cells, runs=runs)


def _applicants(by_day: Slots, paths: Sequence[str], days: Ints) -> list[_Applicant]:
    first, last = by_day.cells.rows[by_day.bounds[:-1]], by_day.cells.rows[by_day.bounds[1:] - 1]
    return list(
        map(
            _Applicant,
            days[by_day.groups].tolist(),
            [paths[column] for column in by_day.columns.tolist()],
            np.diff(by_day.bounds).tolist(),
            np.where(first == last, first, DISCARD).tolist(),
        )
    )


def _in_order_of_merit(
    applicants: Sequence[_Applicant], pinned: Collection[str], gate: Gate
) -> dict[int, list[str]]:
    """Each day's columns, commonest first. One record alone may bring in half of the cap."""

    def rank(each: _Applicant) -> tuple[bool, bool, int]:
        return each.path not in pinned, each.only_row != DISCARD, -each.cells

    wanted: defaultdict[int, list[str]] = defaultdict(list)
    sponsored: Counter[int] = Counter()
    new = [each for each in applicants if each.path not in gate.admitted[each.day]]
    for day, path, _, row in sorted(new, key=rank):
        sponsored[row] += 1
        if row == DISCARD or 2 * sponsored[row] <= gate.cap + 1:
            wanted[day].append(path)
    return wanted
