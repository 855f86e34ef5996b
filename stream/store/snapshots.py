"""Daily quality snapshots: one hash per dataset, with a field for each revision of each day.

A field is written once and never changed, so two processes cannot take the same revision.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import date

import msgspec
import zstandard

from stream.errors import Refused
from stream.profile.keys import Segment
from stream.profile.verdicts import RuleId, Verdict
from stream.quality.snapshots import Snapshot, Subject
from stream.store.cells import Cell, read_cells
from stream.store.connection import Store
from stream.store.keys import DatasetKeys

_VERSION = 1
_Line = tuple[Segment, RuleId | None, Verdict]


class _Stored(msgspec.Struct, array_like=True):
    asof: int
    totals: list[_Line]
    segments: bytes
    """Compressed lines, apart so that a trend of totals need not unpack them."""


class Snapshots:
    """The revisions that there were when it was made."""

    def __init__(self, store: Store, keys: DatasetKeys) -> None:
        self._store = store
        self._key = keys.key("quality", "snapshots")
        fields = (field.decode() for field in store.call("HKEYS", self._key))
        self._revisions = Counter(date.fromisoformat(field.split("/")[0]) for field in fields)

    def __contains__(self, day: date) -> bool:
        return day in self._revisions

    def read(self, days: Iterable[date], by_segment: bool) -> dict[date, list[Snapshot]]:
        taken: dict[date, list[Snapshot]] = {day: [] for day in days}
        wanted = [(day, n + 1) for day in taken for n in range(self._revisions[day])]
        blobs = read_cells(self._store, (Cell(self._key, _field(*each)) for each in wanted))
        for (day, _), blob in zip(wanted, blobs, strict=True):
            if blob is not None:
                taken[day].append(from_bytes(blob, by_segment))
        return taken

    def add(self, day: date, snapshot: Snapshot) -> None:
        """Writes nothing if another process has revised the day meanwhile."""
        field = _field(day, self._revisions[day] + 1)
        self._store.call("HSETNX", self._key, field, to_bytes(snapshot))


def _field(day: date, revision: int) -> str:
    return f"{day}/{revision}"


def to_bytes(snapshot: Snapshot) -> bytes:
    lines = [(*subject, verdict) for subject, verdict in snapshot.figures.items()]
    segments = zstandard.compress(msgspec.msgpack.encode([line for line in lines if line[0]]))
    stored = _Stored(snapshot.asof, [line for line in lines if not line[0]], segments)
    return bytes([_VERSION]) + msgspec.msgpack.encode(stored)


def from_bytes(blob: bytes, by_segment: bool) -> Snapshot:
    if blob[0] != _VERSION:
        raise Refused(
            f"a quality snapshot has version {blob[0]}, and this release reads version "
            f"{_VERSION}: upgrade streamprofile"
        )
    stored = msgspec.msgpack.decode(blob[1:], type=_Stored)
    lines = stored.totals
    if by_segment:
        lines += msgspec.msgpack.decode(zstandard.decompress(stored.segments), type=list[_Line])
    return Snapshot(stored.asof, {Subject(segment, rule): v for segment, rule, v in lines})
