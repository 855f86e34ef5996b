"""A cell is one field of a hash, and holds one stored profile."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from stream.profile.keys import UNSEGMENTED, Granularity, segment_to_text
from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.scripts import Script

NO_SEGMENT = segment_to_text(UNSEGMENTED)
SEGMENT_SUM = "sum"
"""Stands for all of a window's segments, so that a total is two cells however many there are."""
TOTAL_PARTS = (NO_SEGMENT, SEGMENT_SUM)

_READ = Script("read", when_full=True)
_CELLS_PER_READ = 400
_BYTES_PER_READ = 2**20


class Cell(NamedTuple):
    key: str
    field: str


class Slot(NamedTuple):
    """Where a profile belongs. `part` is a segment's text or `SEGMENT_SUM`."""

    start: int
    part: str

    @classmethod
    def from_field(cls, field: str) -> "Slot":
        start, part = field.split(" ", 1)
        return cls(int(start), part)

    @property
    def field(self) -> str:
        """Its name within a piece of an increment."""
        return f"{self.start} {self.part}"

    def cell(self, keys: DatasetKeys, window: Granularity) -> Cell:
        """The cell of the hour or day that it is merged into."""
        key = keys.totals if self.part in TOTAL_PARTS else keys.segments
        return Cell(key(window, window.floor(self.start)), self.part)


def read_cells(store: Store, cells: Iterable[Cell]) -> Iterator[bytes | None]:
    """Yields the cells' values in order, fetching about a megabyte at a time."""
    remaining = iter(cells)
    wanted: list[Cell] = []
    while wanted := wanted + list(islice(remaining, _CELLS_PER_READ - len(wanted))):
        fields = [cell.field for cell in wanted]
        values = store.run(_READ, [cell.key for cell in wanted], [*fields, _BYTES_PER_READ])
        yield from values
        del wanted[: len(values)]


def read_fields(store: Store, hashes: Iterable[str]) -> Iterator[Cell]:
    """Yields every cell of the hashes."""
    remaining = iter(hashes)
    while keys := list(islice(remaining, 50)):
        for key, fields in zip(keys, store.pipeline(("HKEYS", key) for key in keys), strict=True):
            yield from (Cell(key, field.decode()) for field in fields)
