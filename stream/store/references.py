"""Reference profiles: baselines that are kept under an alias, outside any window."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Self
from uuid import uuid4

import msgspec

from stream.clock import DAY
from stream.errors import Refused, Unavailable
from stream.profile.keys import Segment, segment_from_text, segment_to_text
from stream.profile.profile import Profile, merge
from stream.profile.stored import from_bytes, to_bytes
from stream.store.cells import read_cells, read_fields
from stream.store.connection import Store
from stream.store.keys import DatasetKeys, Namespace
from stream.store.scripts import Script

_DRAFT_KEPT = DAY
_WRITE = Script("reference_write")
_FINISH = Script("reference_finish", when_full=True)


class Reference(msgspec.Struct, frozen=True):
    id: str
    alias: str
    timestamp: float
    """The time of the data, in epoch seconds."""
    saved_at: float

    @classmethod
    def new(cls, alias: str | None, timestamp: float, saved_at: float) -> Self:
        """Without an alias, it goes by its id."""
        new_id = f"ref-{uuid4().hex}"
        return cls(new_id, alias or new_id, timestamp, saved_at)


class References:
    """The references of one dataset name. Consumed and uploaded data share them."""

    def __init__(self, store: Store, dataset: str) -> None:
        self._store = store
        self._keys = DatasetKeys(dataset, Namespace.UPLOADED)
        self._index = self._keys.key("references")

    def save(
        self,
        reference: Reference,
        profiles: Iterable[tuple[Segment, Profile]],
        part: int = 0,
        parts: int = 1,
    ) -> None:
        """Once all its parts are saved, the reference replaces any other of the same alias.

        Saving a part again changes nothing.
        """
        # All are encoded before any is written, so that a bad one leaves nothing behind.
        blobs = [(segment_to_text(segment), to_bytes(profile)) for segment, profile in profiles]
        keys = [self._profiles_key(reference.id), self._keys.key("reference-parts", reference.id)]
        for number, (segment, blob) in enumerate(blobs):
            self._store.run(_WRITE, keys, [part, _DRAFT_KEPT, f"{part}.{number} {segment}", blob])
        entry = reference.alias, msgspec.json.encode(reference), self._profiles_key("")
        self._store.run(_FINISH, [*keys, self._index], [part, _DRAFT_KEPT, parts, *entry])

    def listing(self) -> list[Reference]:
        """By alias."""
        references = map(_decode, self._store.call("HVALS", self._index))
        return sorted(references, key=lambda reference: reference.alias)

    def find(self, alias: str) -> Reference:
        entry = self._store.call("HGET", self._index, alias)
        if entry is None:
            known = ", ".join(reference.alias for reference in self.listing()[:20]) or "none"
            raise Refused(f"{self._keys.name} has no reference profile {alias!r}; it has: {known}")
        return _decode(entry)

    def load(self, alias: str) -> dict[Segment, Profile]:
        """The reference's profiles by segment. Its total is their merge."""
        reference = self.find(alias)
        cells = list(read_fields(self._store, [self._profiles_key(reference.id)]))
        segments = defaultdict(list)
        for cell, blob in zip(cells, read_cells(self._store, cells), strict=True):
            if blob is not None:
                segments[segment_from_text(cell.field.partition(" ")[2])].append(from_bytes(blob))
        if self.find(alias) != reference:
            raise Unavailable(f"the reference profile {alias!r} was replaced while it was read")
        return {segment: merge(profiles) for segment, profiles in segments.items()}

    def _profiles_key(self, reference_id: str) -> str:
        return self._keys.key("reference", reference_id)


def _decode(entry: bytes) -> Reference:
    return msgspec.json.decode(entry, type=Reference)
