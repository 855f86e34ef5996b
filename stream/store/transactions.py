"""Uploads that count together or not at all.

A transaction is a record of its state and a list of staged pieces for each upload. One script
publishes the pieces and marks the record. If nobody commits, the merger sweeps the pieces when
the transaction expires.
"""

import re
import secrets
from enum import StrEnum
from typing import Self

import msgspec

from stream.clock import Clock
from stream.errors import Refused
from stream.store.connection import Store
from stream.store.increments import discard, publication
from stream.store.keys import PROFILES
from stream.store.scripts import Script
from stream.store.uploads import REMEMBERED, Upload, Uploads

MAX_PIECES = 10_000
"""Commit handles them all in one script, which keeps the store from other work."""

_ID = re.compile(r"[0-9a-f]{32}\.(.+)")
_BEGIN = Script("transaction_begin")
_ATTACH = Script("upload_traces", "transaction_attach", when_full=True)
_COMMIT = Script("publish", "transaction_commit", when_full=True)
_ABORT = Script("transaction_abort", when_full=True)


class Gone(Refused):
    def __init__(self) -> None:
        super().__init__("Transaction has expired or does not exist")  # clients match on this


class State(StrEnum):
    OPEN = "open"
    COMMITTED = "committed"
    ABORTED = "aborted"
    GONE = "gone"


class Transaction:
    """Its id ends in its dataset's name, which says where in a cluster its keys are."""

    def __init__(self, store: Store, transaction_id: str, clock: Clock) -> None:
        match = _ID.fullmatch(transaction_id)
        if match is None:
            raise Gone
        self.id = transaction_id
        self.dataset = match[1]
        self._store = store
        self._clock = clock
        self._uploads = Uploads(store, self.dataset, clock)
        self._keys = self._uploads.keys
        self._record = self._keys.key("transaction", transaction_id[:32])
        self._files = f"{self._record}:files"

    @classmethod
    def begin(cls, store: Store, dataset: str, expires: float, clock: Clock) -> Self:
        new = cls(store, f"{secrets.token_hex(16)}.{dataset}", clock)
        store.run(_BEGIN, [new._record], [expires, int(expires - clock()) + REMEMBERED])
        return new

    def state(self) -> State:
        return self._read()[0]

    def files(self) -> list[str]:
        return sorted(name.decode() for name in self._store.call("HKEYS", self._files))

    def add(self, upload: Upload) -> None:
        """Does nothing if the upload is there already, or if the transaction was aborted."""
        state, expires = self._read()
        if state is State.GONE:
            raise Gone
        staged = self._uploads.stage(upload, until=expires)
        trace_keys, note = self._uploads.tracing(staged, upload, self.id)
        args = upload.name, msgspec.json.encode(staged.pieces), MAX_PIECES, note
        outcome = self._store.run(_ATTACH, [self._record, self._files, *trace_keys], args)
        if outcome != b"attached":
            discard(self._store, self._keys, staged.pieces)
        if outcome == b"gone":
            raise Gone
        if outcome == b"too large":
            raise Refused(
                f"a transaction holds {MAX_PIECES:,} uploads at most, "
                "and a large upload counts once for each stored megabyte"
            )

    def commit(self) -> State:
        """Returns the state that it ends in, which is never open."""
        state = self.state()
        while state is State.OPEN:
            files = self._store.call("HVALS", self._files)
            last_keys, last_arg = publication(self._keys, {PROFILES: _pieces(files)}, self._clock())
            keys = [self._record, self._files, *last_keys]
            state = State(self._store.run(_COMMIT, keys, [len(files), last_arg]).decode())
        return state

    def abort(self) -> State:
        """Returns the state that it ends in, which is never open."""
        state = State(self._store.run(_ABORT, [self._record]).decode())
        if state is State.ABORTED:
            discard(self._store, self._keys, _pieces(self._store.call("HVALS", self._files)))
        return state

    def _read(self) -> tuple[State, float]:
        stored, expires = self._store.call("HMGET", self._record, "state", "expires")
        if stored is None or (stored == b"open" and self._clock() >= float(expires)):
            return State.GONE, 0
        return State(stored.decode()), float(expires)


def counted_traces(store: Store, dataset: str, trace_id: str, clock: Clock) -> list[int]:
    """The times of the uploads that carried a trace id and have been counted."""
    return [
        time_ms
        for time_ms, transaction_id in Uploads(store, dataset, clock).traces(trace_id)
        if not transaction_id
        or Transaction(store, transaction_id, clock).state() is State.COMMITTED
    ]


def _pieces(files: list[bytes]) -> list[str]:
    return [piece for file in files for piece in msgspec.json.decode(file, type=list[str])]
