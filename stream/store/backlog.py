"""Merging published increments into their hours, their days and each sink's pending profiles."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from stream.clock import DAY
from stream.profile.profile import Profile, merge
from stream.profile.stored import from_bytes, to_bytes
from stream.store.cells import SEGMENT_SUM, Cell, Slot, read_cells, read_fields
from stream.store.connection import Command, Store
from stream.store.keys import WINDOWS, DatasetKeys
from stream.store.revisions import Outdated

# These bound one script's time, and the memory for planning.
_BATCH_BYTES = 2**20
_BATCH_CELLS = 300
_INCREMENTS_PER_FOLD = 16
_PLANNED_INCREMENTS = 20_000


@dataclass(frozen=True)
class _Fold:
    """Increments of one slot, and the cells that they are added to."""

    slot: Slot
    increments: Sequence[Cell]
    targets: Sequence[Cell]

    @property
    def cells(self) -> list[Cell]:
        return [*self.increments, *self.targets]


class Backlog:
    """The oldest of the given pieces, as batches of writes that are each atomic and short.

    Each batch is computed from the store as it is, so write one before asking for the next.
    """

    def __init__(self, store: Store, keys: DatasetKeys, pieces: Sequence[str]) -> None:
        self._store = store
        self._keys = keys
        self._sinks = sorted(sink.decode() for sink in store.call("SMEMBERS", keys.sinks))
        increments = _oldest_increments(store, pieces)
        self._left_in_piece = Counter(increment.key for increment in increments)
        self._planned = self._plan(increments)  # lazily: a turn may get through few of them
        self._folds = deque(islice(self._planned, _BATCH_CELLS))

    def __bool__(self) -> bool:
        return bool(self._folds)

    def next_batch(self, now: float) -> list[Command]:
        folds, values = self._read_batch()
        self._folds.extend(islice(self._planned, len(folds)))
        writes = [("HSET", *cell, blob) for cell, blob in _add_up(folds, values)]
        return [*writes, *self._index(folds, now), *self._remove(folds)]

    def _plan(self, increments: Sequence[Cell]) -> Iterator[_Fold]:
        # Oldest first, but hours that share a day's cell come together, to merge that once.
        by_field: defaultdict[str, list[Cell]] = defaultdict(list)
        for increment in increments:
            by_field[increment.field].append(increment)
        by_day_cell: defaultdict[tuple[int, str], dict[Slot, list[Cell]]] = defaultdict(dict)
        for field, cells in by_field.items():
            slot = Slot.from_field(field)
            by_day_cell[slot.start // DAY, slot.part][slot] = cells
        for slots in by_day_cell.values():
            for slot, cells in slots.items():
                for first in range(0, len(cells), _INCREMENTS_PER_FOLD):
                    some = cells[first : first + _INCREMENTS_PER_FOLD]
                    yield _Fold(slot, some, self._targets(slot))

    def _targets(self, slot: Slot) -> list[Cell]:
        targets = [slot.cell(self._keys, window) for window in WINDOWS]
        if slot.part != SEGMENT_SUM:
            targets += [Cell(self._keys.pending(s, slot.start), slot.part) for s in self._sinks]
        return targets

    def _read_batch(self) -> tuple[list[_Fold], dict[Cell, bytes]]:
        """Takes folds while they fit, and returns them with their cells; b"" for an empty one."""
        in_reach = list(self._folds_in_reach())
        wanted = dict.fromkeys(cell for fold in in_reach for cell in fold.cells)
        incoming = zip(wanted, read_cells(self._store, wanted), strict=True)
        folds: list[_Fold] = []
        values: dict[Cell, bytes] = {}
        size = 0
        for fold in in_reach:
            for cell, blob in islice(incoming, sum(cell not in values for cell in fold.cells)):
                if blob is None and cell in fold.increments:
                    raise Outdated
                values[cell] = blob or b""
                size += len(values[cell]) * (1 if cell in fold.targets else len(fold.targets))
            folds.append(self._folds.popleft())
            if size >= _BATCH_BYTES:
                break
        return folds, values

    def _folds_in_reach(self) -> Iterator[_Fold]:
        cells = 0
        for fold in self._folds:
            yield fold
            cells += len(fold.cells)
            if cells >= _BATCH_CELLS:
                return

    def _index(self, folds: Sequence[_Fold], now: float) -> Iterator[Command]:
        for window in WINDOWS:
            for start in {window.floor(fold.slot.start) for fold in folds}:
                yield "ZADD", self._keys.starts(window), start, start
                yield "ZADD", self._keys.written(window), "GT", now, start
        for hour in {fold.slot.start for fold in folds if fold.slot.part != SEGMENT_SUM}:
            for sink in self._sinks:
                yield "ZADD", self._keys.pending_hours(sink), hour, hour

    def _remove(self, folds: Sequence[_Fold]) -> Iterator[Command]:
        for piece, field in chain.from_iterable(fold.increments for fold in folds):
            yield "HDEL", piece, field
            self._left_in_piece[piece] -= 1
            if not self._left_in_piece[piece]:
                yield "LREM", self._keys.queue(), 1, piece


def _oldest_increments(store: Store, pieces: Sequence[str]) -> list[Cell]:
    """The cells of whole pieces, up to a limit."""
    increments: list[Cell] = []
    for cell in read_fields(store, pieces):
        if len(increments) >= _PLANNED_INCREMENTS and cell.key != increments[-1].key:
            break
        increments.append(cell)
    return increments


def _add_up(folds: Sequence[_Fold], values: dict[Cell, bytes]) -> Iterator[tuple[Cell, bytes]]:
    addends: defaultdict[Cell, list[bytes]] = defaultdict(list)
    for fold in folds:
        for target in fold.targets:
            addends[target] += [values[increment] for increment in fold.increments]

    # Nothing is decoded twice or without need. An hour and its pending profiles are often equal.
    decoded: dict[bytes, Profile] = {}
    sums: dict[tuple[bytes, ...], bytes] = {}
    for target, increments in addends.items():
        blobs = tuple(blob for blob in (values[target], *increments) if blob)
        if len(blobs) == 1:
            sums[blobs] = blobs[0]
        elif blobs not in sums:
            decoded |= {blob: from_bytes(blob) for blob in set(blobs) - decoded.keys()}
            sums[blobs] = to_bytes(merge([decoded[blob] for blob in blobs]))
        yield target, sums[blobs]
