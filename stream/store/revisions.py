"""Merged data changes only by compare-and-swap on its dataset's revision.

So any number of mergers may run, and a reader that sees one revision before and after its
reads has seen one state.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar
from uuid import uuid4

from stream.errors import Unavailable
from stream.store.connection import Argument, Command, Store
from stream.store.keys import DatasetKeys
from stream.store.scripts import Script

_Result = TypeVar("_Result")
_REVISE = Script("revise", when_full=True)
_CLAIM = Script("claim", when_full=True)
_RELEASE = Script("release", when_full=True)
_READ_ATTEMPTS = 30
_HOLD_STEP_MS = 2_000


class Outdated(Exception):
    """Nothing was written: the dataset changed since it was read, or a reader holds it."""


class Revision:
    """Create it before reading what the writes will depend on."""

    def __init__(self, store: Store, keys: DatasetKeys) -> None:
        self._store = store
        self._guards = [keys.revision, keys.seals, keys.readers]
        self._current, self._seals = store.call("MGET", keys.revision, keys.seals)

    def write(self, commands: Iterable[Command]) -> None:
        """Runs commands, each on the one key that follows its name, atomically."""
        following = uuid4().hex
        keys: list[str] = [*self._guards]
        args: list[Argument] = [self._current or "", self._seals or "", following]
        for name, key, *rest in commands:
            keys.append(str(key))
            args += [name, len(rest), *rest]
        if not self._store.run(_REVISE, keys, args):
            raise Outdated
        self._current = following


class Claim:
    """A key that one process has at a time, until it lets go or the time runs out."""

    def __init__(self, store: Store, key: str) -> None:
        self._store = store
        self._key = key
        self._token = uuid4().hex

    def take(self, milliseconds: int) -> bool:
        return bool(self._store.run(_CLAIM, [self._key], [self._token, milliseconds]))

    def release(self) -> None:
        self._store.run(_RELEASE, [self._key], [self._token])


def read_one_state(store: Store, keys: DatasetKeys, read: Callable[[], _Result]) -> _Result:
    """Calls `read` until nothing is merged meanwhile, holding the mergers off once it has to.

    Readers hold them off only after they made progress, so neither side can starve the other.
    """
    hold = Claim(store, keys.readers)
    held = False
    try:
        for attempt in range(1, _READ_ATTEMPTS + 1):
            before = store.call("GET", keys.revision)
            result = read()
            if store.call("GET", keys.revision) == before:
                return result
            held = hold.take(attempt * _HOLD_STEP_MS) or held
    finally:
        if held:
            hold.release()
    raise Unavailable(f"{keys.name} changes faster than it can be read: ask for a shorter span")
