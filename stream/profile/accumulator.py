"""The profiles that a profiler holds between drains."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from stream.decode.batch import Messages
from stream.kernels import Ints
from stream.profile.keys import ProfileKey
from stream.profile.placement import Placement
from stream.profile.profile import MAX_EXAMPLES, Position, Profile, latest
from stream.profile.sketches.table import Table, merge_tables

_PATH_BITS = 32
_BYTES_PER_NAME = 400
_MERGE_FLOOR = 4 * 2**20
_MAX_TABLES = 64


class Accumulator:
    """Keeps each batch's table, and merges once the newer ones outweigh the oldest.

    So a slot is merged a bounded number of times per byte, however many profiles there are.
    """

    def __init__(self) -> None:
        self._groups: dict[ProfileKey, int] = {}
        self._paths: dict[str, int] = {}
        self._tables: list[Table] = []
        self._slot_keys: list[Ints] = []
        self._table_bytes = 0
        self._records = np.zeros(0, np.int64)
        self._tallies: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._examples: defaultdict[int, dict[str, tuple[Position, ...]]] = defaultdict(dict)
        self._tally_count = 0

    @property
    def nbytes(self) -> int:
        names = len(self._groups) + len(self._paths) + 2 * self._tally_count
        return self._table_bytes + _BYTES_PER_NAME * names

    def add_records(self, placement: Placement) -> Ints:
        """Returns the number under which each of the placement's keys is kept."""
        known = self._groups
        groups = np.array([known.setdefault(key, len(known)) for key in placement.keys])
        self._records = np.pad(self._records, (0, len(known) - len(self._records)))
        self._records[groups] += np.bincount(
            placement.groups[placement.is_record], minlength=len(groups)
        )
        return groups

    def add_table(self, table: Table, groups: Ints, paths: Sequence[str], columns: Ints) -> None:
        """`groups` and `columns` label each slot; `columns` are indexes into `paths`."""
        numbers = np.zeros(len(paths), np.int64)
        for column in np.flatnonzero(np.bincount(columns)).tolist():
            numbers[column] = self._paths.setdefault(paths[column], len(self._paths))
        self._tables.append(table)
        self._slot_keys.append(groups << _PATH_BITS | numbers[columns])
        self._table_bytes += table.nbytes
        outweighed = self._table_bytes > 2 * self._tables[0].nbytes + _MERGE_FLOOR
        if outweighed or len(self._tables) > _MAX_TABLES:
            self._merge()

    def add_tallies(self, marks: Mapping[str, Ints], row_groups: Ints, messages: Messages) -> None:
        for name, rows in marks.items():
            rows = rows[
                np.lexsort((messages.partitions[rows], messages.offsets[rows], row_groups[rows]))
            ]
            groups, firsts, counts = np.unique(
                row_groups[rows], return_index=True, return_counts=True
            )
            partitions, offsets = (
                messages.partitions[rows].tolist(),
                messages.offsets[rows].tolist(),
            )
            for group, first, count in zip(
                groups.tolist(), firsts.tolist(), counts.tolist(), strict=True
            ):
                self._tally_count += name not in self._tallies[group]
                self._tallies[group][name] += count
                last = range(first, first + count)[-MAX_EXAMPLES:]
                found = [Position(messages.topic, partitions[at], offsets[at]) for at in last]
                self._examples[group][name] = latest([*self._examples[group].get(name, ()), *found])

    def profiles(self) -> dict[ProfileKey, Profile]:
        if not self._groups:
            return {}
        self._merge()
        groups, numbers = np.divmod(self._slot_keys[0], 1 << _PATH_BITS)
        bounds = np.searchsorted(groups, np.arange(len(self._groups) + 1)).tolist()
        paths = np.array(list(self._paths), object)[numbers].tolist()
        tables, records = self._tables[0].split(bounds), self._records.tolist()
        return {
            key: Profile(
                records[group],
                tuple(paths[bounds[group] : bounds[group + 1]]),
                tables[group],
                dict(self._tallies.get(group, {})),
                self._examples.get(group, {}),
            )
            for key, group in self._groups.items()
        }

    def _merge(self) -> None:
        table, keys = merge_tables(self._tables, np.concatenate(self._slot_keys))
        self._tables, self._slot_keys, self._table_bytes = [table], [keys], table.nbytes
