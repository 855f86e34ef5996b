"""The profiles that a profiler holds between drains."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from stream.decode.batch import Messages
from stream.kernels import Ints
from stream.profile.keys import ProfileKey
from stream.profile.pending import Pending
from stream.profile.placement import Placement
from stream.profile.profile import MAX_EXAMPLES, Position, Profile, latest
from stream.profile.sketches.table import EMPTY, Table, merge_tables, summarize
from stream.profile.slots import Unsorted, in_slots

_PATH_BITS = 32
_BYTES_PER_NAME = 400
_MERGE_FLOOR = 4 * 2**20
_MAX_TABLES = 64


class Accumulator:
    """Sketches cells in bulk, and merges tables once the newer ones outweigh the merged one.

    So a slot is merged a bounded number of times per byte, however many profiles there are.
    """

    def __init__(self, redacts: Callable[[str], bool]) -> None:
        self._redacts = redacts
        self._paths: dict[str, int] = {}
        self._redacted: list[bool] = []
        self._pending = Pending()
        self._tables: list[Table] = [EMPTY]
        self._slot_keys: list[Ints] = [np.zeros(0, np.int64)]
        self._table_bytes = 0
        self._records = np.zeros(0, np.int64)
        self._tallies: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._examples: defaultdict[int, dict[str, tuple[Position, ...]]] = defaultdict(dict)
        self._tally_count = 0

    @property
    def nbytes(self) -> int:
        names = len(self._records) + len(self._paths) + 2 * self._tally_count
        return self._pending.nbytes + self._table_bytes + _BYTES_PER_NAME * names

    def add_records(self, placement: Placement) -> None:
        groups = max(len(self._records), int(placement.groups.max()) + 1)
        records = np.bincount(placement.groups[placement.is_record], minlength=groups)
        records[: len(self._records)] += self._records
        self._records = records

    def add_cells(self, unsorted: Unsorted, paths: Sequence[str]) -> None:
        """Its columns are indexes into `paths`."""
        numbers = np.zeros(len(paths), np.int64)
        for column in np.flatnonzero(np.bincount(unsorted.runs["column"])).tolist():
            numbers[column] = self._paths.setdefault(paths[column], len(self._paths))
            if len(self._redacted) < len(self._paths):
                self._redacted.append(self._redacts(paths[column]))
        runs = unsorted.runs.copy()
        runs["column"] = numbers[runs["column"]]
        unsorted = unsorted._replace(runs=runs)

        if not self._pending.offer(unsorted):
            self._sketch(unsorted)
        elif self._pending.is_ripe:
            self._sketch(self._pending.take())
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

    def profiles(self, keys: Collection[ProfileKey]) -> dict[ProfileKey, Profile]:
        """`keys` are in the order of their groups. Those with no message are left out."""
        self._sketch(self._pending.take())
        self._pending = Pending()  # merging needs its memory
        self._merge()
        groups, numbers = np.divmod(self._slot_keys[0], 1 << _PATH_BITS)
        bounds = np.searchsorted(groups, np.arange(len(self._records) + 1)).tolist()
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
            for group, key in zip(range(len(records)), keys, strict=False)
            if records[group] or group in self._tallies
        }

    def _sketch(self, unsorted: Unsorted) -> None:
        redacted = np.array(self._redacted, np.bool_)
        for slots in in_slots(unsorted):
            table = summarize(slots.cells, unsorted.text, slots.bounds, redacted[slots.columns])
            self._tables.append(table)
            self._slot_keys.append(slots.groups << _PATH_BITS | slots.columns)
            self._table_bytes += table.nbytes

    def _merge(self) -> None:
        table, keys = merge_tables(self._tables, np.concatenate(self._slot_keys))
        self._tables, self._slot_keys, self._table_bytes = [table], [keys], table.nbytes
