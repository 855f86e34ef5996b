"""Which profile each row of a batch belongs to."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from stream.clock import DAY
from stream.decode.batch import Batch
from stream.kernels import Ints, Mask
from stream.profile.admission import Gate
from stream.profile.identities import distinct_rows, identities
from stream.profile.keys import (
    OVERFLOW_SEGMENT,
    UNSEGMENTED,
    Granularity,
    ProfileKey,
    segment_to_text,
)
from stream.profile.segments import segments_at

_UNKNOWN = -1


class Placement(NamedTuple):
    times: Ints
    """Each row's epoch second."""
    is_record: Mask
    groups: Ints
    """The number of each row's profile. A skipped message is in its window's unsegmented one."""


def day_of(key: ProfileKey) -> int:
    return key.start - key.start % DAY


class Placer:
    """Numbers profiles as they appear. Python sees a segment only when it is new to a window."""

    def __init__(self, fields: Collection[str], granularity: Granularity, gate: Gate) -> None:
        self._fields = sorted(set(fields))
        self._granularity = granularity
        self._gate = gate
        self._numbers: dict[ProfileKey, int] = {}
        self._by_traits: dict[bytes, int] = {}

    @property
    def keys(self) -> Collection[ProfileKey]:
        """In the order of their numbers."""
        return self._numbers.keys()

    def place(self, batch: Batch, times: Ints, is_record: Mask) -> Placement:
        starts = self._granularity.floor(times)
        traits = np.column_stack([starts, is_record, *self._identities(batch)])
        traits[~is_record, 2:] = 0
        examples, codes = distinct_rows(traits)
        names = traits[examples].view(f"V{traits[0].nbytes}").ravel().tolist()
        groups = np.array([self._by_traits.get(name, _UNKNOWN) for name in names])

        if len(new := np.flatnonzero(groups == _UNKNOWN)):
            rows = examples[new]
            found = zip(starts[rows].tolist(), segments_at(batch, self._fields, rows), strict=True)
            keys = [
                ProfileKey(start, segment if is_record[row] else UNSEGMENTED)
                for row, (start, segment) in zip(rows, found, strict=True)
            ]
            capped = _within_cap(keys, np.bincount(codes)[new].tolist(), self._gate)
            for index, key in zip(new.tolist(), capped, strict=True):
                groups[index] = number = self._numbers.setdefault(key, len(self._numbers))
                if key.segment != OVERFLOW_SEGMENT:  # or traffic would decide the memory
                    self._by_traits[names[index]] = number
        return Placement(times, is_record, groups[codes])

    def _identities(self, batch: Batch) -> list[Ints]:
        by_field = []
        for field in self._fields:
            cells = batch.column(field)
            by_field.append(np.zeros((len(batch), 2), np.int64))
            by_field[-1][cells.rows] = identities(cells, batch.text)
        return by_field


def _within_cap(keys: list[ProfileKey], sizes: list[int], gate: Gate) -> list[ProfileKey]:
    """The largest segments of a day are admitted first."""
    names = [segment_to_text(key.segment) for key in keys]
    wanted: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for key, name, size in zip(keys, names, sizes, strict=True):
        if key.segment:
            wanted[day_of(key)][name] += size
    gate.request({day: [name for name, _ in rows.most_common()] for day, rows in wanted.items()})
    return [
        key
        if not key.segment or name in gate.admitted[day_of(key)]
        else ProfileKey(key.start, OVERFLOW_SEGMENT)
        for key, name in zip(keys, names, strict=True)
    ]
