"""The mergeable summary of some records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream.decode.cells import Kind
from stream.decode.paths import enclosing_elements
from stream.kernels import bounds_of
from stream.profile.column import Column, Runs
from stream.profile.keys import OVERFLOW
from stream.profile.sketches.counts import Counts
from stream.profile.sketches.table import EMPTY, Table, merge_tables

MAX_EXAMPLES = 5
SKIPPED = "skipped/"
"""Begins the tally of each reason for which messages were skipped."""
BAD_TIME = "bad_time"
"""The tally of records whose own time could not be used."""


class Position(NamedTuple):
    topic: str
    partition: int
    offset: int


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    records: int = 0
    paths: tuple[str, ...] = ()
    table: Table = EMPTY
    """A slot per path."""
    tallies: Mapping[str, int] = field(default_factory=dict)
    """Counts of messages by what befell them: skipped for a reason, breaking a rule, and so on."""
    examples: Mapping[str, tuple[Position, ...]] = field(default_factory=dict)
    """Where to find the last few messages of a tally."""

    def __repr__(self) -> str:
        return f"<Profile of {self.records:,} records and {len(self.paths):,} columns>"

    @cached_property
    def columns(self) -> Mapping[str, Column]:
        return _Columns(self.records, self.paths, self.table)

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    def tallies_under(self, prefix: str) -> dict[str, int]:
        """The tallies whose names begin with `prefix`, by the rest of their names."""
        named = sorted(self.tallies.items())
        return {name.removeprefix(prefix): n for name, n in named if name.startswith(prefix)}

    def select(self, paths: Iterable[str]) -> "Profile":
        """Only these columns, and those of the array elements that hold them."""
        wanted = {kept for path in paths for kept in (path, enclosing_elements(path))}
        slots = [slot for slot, path in enumerate(self.paths) if path in wanted]
        table = self.table.take(np.array(slots, np.int64))
        return replace(self, paths=tuple(self.paths[slot] for slot in slots), table=table)


def merge(profiles: Iterable[Profile]) -> Profile:
    """The profile of all their records. One call with many is far cheaper than many calls."""
    parts = list(profiles)
    if len(parts) == 1:
        return parts[0]
    slots: dict[str, int] = {}
    keys = [slots.setdefault(path, len(slots)) for part in parts for path in part.paths]
    table, _ = merge_tables([part.table for part in parts], np.array(keys, np.int64))

    tallies: Counter[str] = Counter()
    examples: defaultdict[str, tuple[Position, ...]] = defaultdict(tuple)
    for part in parts:
        tallies.update(part.tallies)
        for name, positions in part.examples.items():
            examples[name] = latest(examples[name] + positions)
    return Profile(
        sum(part.records for part in parts), tuple(slots), table, dict(tallies), dict(examples)
    )


def latest(positions: Iterable[Position]) -> tuple[Position, ...]:
    """The highest offsets: a choice that no order of merging changes."""
    return tuple(sorted(set(positions), key=lambda position: position[::-1])[-MAX_EXAMPLES:])


class _Columns(Mapping[str, Column]):
    """Builds each view when it is first asked for."""

    def __init__(self, records: int, paths: tuple[str, ...], table: Table) -> None:
        self._records = records
        self._table = table
        self._slots = {path: slot for slot, path in enumerate(paths)}
        self._bounds = [bounds_of(sketch.sizes).tolist() for sketch in table.sketches]
        self._built: dict[str, Column] = {}

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)

    def __getitem__(self, path: str) -> Column:
        if path not in self._built:
            slot = self._slots[path]
            counts = Counts(*self._table.counts[slot].tolist())
            sketches = zip(self._table.sketches, self._bounds, strict=True)
            runs = Runs(*[sketch.items[at[slot] : at[slot + 1]] for sketch, at in sketches])
            self._built[path] = Column(counts, max(0, self._chances(path) - counts.present), runs)
        return self._built[path]

    def _chances(self, path: str) -> int:
        """How often a path could have been present."""
        elements = enclosing_elements(path)
        if elements is None:
            return 0 if path == OVERFLOW else self._records
        if elements not in self._slots:
            return 0
        return int(self._table.counts[self._slots[elements], : len(Kind)].sum())
