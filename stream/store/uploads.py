"""Uploaded profiles on their way to the merger: staged, then published once."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from stream.clock import DAY, HOUR, Clock
from stream.errors import Refused, Unavailable
from stream.profile.keys import ProfileKey
from stream.profile.profile import Profile
from stream.profile.whylogs import WhylogsFile
from stream.store.connection import Store
from stream.store.increments import discard, publication, stage_profiles
from stream.store.keys import PREFIX, PROFILES, DatasetKeys, Namespace
from stream.store.scripts import Script

REMEMBERED = 30 * DAY
"""How long a sender can still find out what became of an upload."""
FOR_GOOD = 0

_SECRET = PREFIX + "upload-secret"
_TRACE_ID = "whylabs.traceId"
_MAX_TRACES = 100
_BATCH_BYTES = 32 * 1024 * 1024
_ONCE = Script("publish", "upload_traces", "upload_once", when_full=True)


@dataclass(frozen=True)
class Upload:
    name: str
    """Within a dataset or a transaction, one name counts once."""
    time_ms: int
    """Replaces the times in the files."""
    files: Iterable[WhylogsFile]


@dataclass
class Staged:
    pieces: list[str] = field(default_factory=list)
    trace_ids: set[str] = field(default_factory=set)


def signing_secret(store: Store) -> bytes:
    """The same for every server on this store, so that each honours the others' URLs."""
    while (secret := store.call("GET", _SECRET)) is None:
        store.call("SET", _SECRET, secrets.token_hex(), "NX")
    return bytes(secret)


class Uploads:
    """One dataset's."""

    def __init__(self, store: Store, dataset: str, clock: Clock) -> None:
        self.store = store
        self.keys = DatasetKeys(dataset, Namespace.UPLOADED)
        self.clock = clock

    def add(self, upload: Upload, receipt_kept: int) -> None:
        """Counts an upload, unless one of its name was counted within `receipt_kept` seconds."""
        staged = self.stage(upload, until=self.clock() + HOUR)
        trace_keys, note = self.tracing(staged, upload)
        last_keys, last_arg = publication(self.keys, {PROFILES: staged.pieces}, self.clock())
        keys = [self._receipt(upload.name), *trace_keys, *last_keys]
        published = self.store.run(_ONCE, keys, [receipt_kept, note, last_arg])
        if not published:
            discard(self.store, self.keys, staged.pieces)
        if published is None:
            raise Unavailable("an upload was swept from the store before it could be counted")

    def not_yet_added(self, names: Sequence[str]) -> list[str]:
        found = self.store.pipeline(("EXISTS", self._receipt(name)) for name in names)
        return [name for name, exists in zip(names, found, strict=True) if not exists]

    def stage(self, upload: Upload, until: float) -> Staged:
        """Stages all of the files or, if one of them is refused, none."""
        staged = Staged()
        try:
            for batch in _batches(upload, staged.trace_ids):
                staged.pieces += stage_profiles(self.store, self.keys, batch, until)
        except (Refused, Unavailable):
            with suppress(Unavailable):
                discard(self.store, self.keys, staged.pieces)
            raise
        return staged

    def tracing(
        self, staged: Staged, upload: Upload, transaction_id: str = ""
    ) -> tuple[list[str], bytes]:
        """The keys and the argument that lua/upload_traces.lua expects."""
        keys = [self._trace_key(trace_id) for trace_id in staged.trace_ids]
        note = f"{upload.time_ms} {transaction_id}"
        argument = {"traces": len(keys), "note": note, "traces_kept": REMEMBERED}
        return keys, msgspec.json.encode(argument)

    def traces(self, trace_id: str) -> list[tuple[int, str]]:
        """The time and the transaction id, if any, of the uploads that carried a trace id."""
        notes = self.store.call("SMEMBERS", self._trace_key(trace_id))
        pairs = (note.decode().split(" ") for note in notes)
        return sorted((int(time_ms), transaction_id) for time_ms, transaction_id in pairs)

    def _trace_key(self, trace_id: str) -> str:
        return self.keys.key("trace", hashlib.sha256(trace_id.encode()).hexdigest()[:32])

    def _receipt(self, name: str) -> str:
        return self.keys.key("receipt", name)


def _batches(upload: Upload, trace_ids: set[str]) -> Iterator[list[tuple[ProfileKey, Profile]]]:
    """Holds only part of a large ZIP at a time, and collects trace ids on the way."""
    batch, size = [], 0
    for file in upload.files:
        if _TRACE_ID in file.metadata and len(trace_ids) < _MAX_TRACES:
            trace_ids.add(file.metadata[_TRACE_ID])
        batch.append((ProfileKey(upload.time_ms // 1000, file.segment), file.profile))
        size += file.profile.nbytes
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
