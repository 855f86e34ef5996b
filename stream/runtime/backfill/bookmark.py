"""How much of a file the store has counted, known by content and not by name.

A file poses as a topic that is named after its first record. Partition 0 holds how many records
were loaded, and fences checkpoints. Each checkpoint, after N records, also leaves their checksum
as the offset of partition N, by which a later run knows that it is skipping the same records.
"""

import zlib
from collections.abc import Iterator, MutableMapping

import numpy as np

from stream.decode.files.chunks import Chunk
from stream.errors import Refused
from stream.profile.fingerprints import Fingerprints, fingerprints
from stream.store.checkpoints import Move, TopicOffsets

_LAYOUT = "backfill-1"
_LOADED = 0
_CHECKSUMS = 2**63


class Bookmark:
    """`topics` are the dataset's stored offsets, and are kept up to date.

    With `as_new`, the file is told from others that begin alike by its name as well.
    """

    def __init__(self, name: str, topics: MutableMapping[str, TopicOffsets], as_new: bool) -> None:
        self._name = name
        self._topics = topics
        self._suffix = f"-{zlib.crc32(name.encode()):08x}" if as_new else ""
        self._topic = ""
        self._marks: dict[int, int] = {}
        self._read = 0
        self._checksum = 0
        self.passed = 0
        """Records that an earlier run had loaded."""

    def unloaded(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """Passes over what was loaded. The caller must count each chunk before it asks for more."""
        for chunk in chunks:
            prints = fingerprints(chunk.as_written())
            if not self._topic:
                self._open(prints)
            known = min(max(self._marks.get(_LOADED, 0) - self._read, 0), len(chunk))
            self._advance(prints)
            self.passed += known
            if known < len(chunk):
                yield chunk.after(known)
        if self._read < self._marks.get(_LOADED, 0) and self._read not in self._marks:
            raise self._conflict("is shorter")

    def moves(self) -> list[Move]:
        """To go with the counts of all chunks so far; none if the store is already there."""
        loaded = self._marks.get(_LOADED)
        if self._read <= (loaded or 0):
            return []
        return [
            Move(self._topic, _LAYOUT, _LOADED, loaded, self._read),
            Move(self._topic, _LAYOUT, self._read, None, self._checksum),
        ]

    def acknowledge(self) -> None:
        self._marks.update({move.partition: move.next for move in self.moves()})

    def _open(self, prints: Fingerprints) -> None:
        if not prints.any():
            raise Refused(f"{self._name} has no readable record among its first {len(prints):,}")
        self._topic = f"file:{prints[prints != 0][0]:016x}{self._suffix}"
        stored = self._topics.setdefault(self._topic, TopicOffsets(_LAYOUT, {}))
        if stored.topic_id != _LAYOUT:
            raise Refused(f"{self._name} was loaded by a newer release, which must go on with it")
        self._marks = stored.offsets

    def _advance(self, prints: Fingerprints) -> None:
        checksums = (np.cumsum(prints) + np.uint64(self._checksum)) % np.uint64(_CHECKSUMS)
        for count, expected in self._marks.items():
            at = count - self._read - 1
            if 0 <= at < len(prints) and int(checksums[at]) != expected:
                raise self._conflict(f"differs within the first {count:,}")
        self._read += len(prints)
        self._checksum = int(checksums[-1])

    def _conflict(self, how: str) -> Refused:
        return Refused(
            f"{self._name} begins with the same record as a file that is already loaded, but "
            f"{how}, so nothing of it was loaded. If its records are new all the same, "
            "give --as-new"
        )
