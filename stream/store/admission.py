"""Which segments and columns a dataset has on each day, agreed among all of its writers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

import msgspec

from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.scripts import Script

KINDS = ("segments", "columns")
_ADMIT = Script("admit", when_full=True)
_NAMES_PER_SCRIPT = 5000


class StoreAdmission:
    """Implements `stream.profile.admission.Admission`."""

    def __init__(self, store: Store, keys: DatasetKeys) -> None:
        self._store = store
        self._keys = keys

    def admit(
        self, kind: Literal["segments", "columns"], wanted: Mapping[int, Sequence[str]], cap: int
    ) -> Mapping[int, Collection[str]]:
        return {
            day: set(self._admit(self._keys.admitted(kind, day), names, cap))
            for day, names in wanted.items()
        }

    def _admit(self, key: str, names: Sequence[str], cap: int) -> Iterator[str]:
        for first in range(0, len(names), _NAMES_PER_SCRIPT):
            batch = names[first : first + _NAMES_PER_SCRIPT]
            if self._store.run(_ADMIT, [key], [cap, msgspec.json.encode(batch)]) >= cap:
                yield from (name.decode() for name in self._store.call("SMEMBERS", key))
                return
            yield from batch
