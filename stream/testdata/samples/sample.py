"""What is held of a dataset's records, how two such merge, and their bytes.

Version 1 is `SSMP`, a version byte, and a checksummed zstd frame of the `Sample` in MessagePack.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import inf
from operator import attrgetter

import msgspec
import zstandard
from msgspec import Struct, field

from stream.errors import Refused

Place = tuple[float, float]
"""A record's rank, and a random number that breaks ties."""
Label = str | None

_MAGIC = b"SSMP"
_START = _MAGIC + b"\x01"
_place = attrgetter("place")


class Entry(Struct, array_like=True, gc=False):
    place: Place
    position: tuple[str, int, int]
    """Topic, partition and offset."""
    label: Label
    size: int = 0
    text: bytes | None = None
    """The redacted record as JSON; empty for one that was too large. Never None when stored."""


class Pool(Struct, array_like=True):
    """Every record that is placed before `cut`, which moves down to keep within the bounds."""

    max_records: int
    max_bytes: int
    cut: Place = (inf, 0.0)
    entries: list[Entry] = field(default_factory=list)

    def trim(self) -> None:
        """Sorts the entries, and drops those past the cut or the bounds."""
        entries = sorted(self.entries, key=_place)
        totals = list(accumulate(entry.size for entry in entries))
        fitting = min(self.max_records, bisect_right(totals, self.max_bytes))
        if fitting < len(entries):
            self.cut = min(self.cut, entries[fitting].place)
        self.entries = entries[: bisect_left(entries, self.cut, key=_place)]


class Sample(Struct, array_like=True):
    pool: Pool
    max_classes: int = 0
    """0 where no classes are kept, or there came to be too many."""
    classes: dict[Label, Pool] = field(default_factory=dict)
    """The first few records of each class, however rare."""
    seen: dict[Label, int] = field(default_factory=dict)
    """The records that it is a sample of, by class."""
    failed: int = 0
    """Those among them on which the strategy raised an error."""
    span: tuple[int, int] | None = None
    """The first and last of their times."""

    @property
    def total(self) -> int:
        return sum(self.seen.values())

    @property
    def pools(self) -> list[Pool]:
        return [self.pool, *self.classes.values()]

    def count(self, seen: dict[Label, int], span: tuple[int, int] | None) -> None:
        self.seen = dict(Counter(self.seen) + Counter(seen))
        times = [*(self.span or ()), *(span or ())]
        self.span = (min(times), max(times)) if times else None

    def forget_classes(self) -> None:
        self.max_classes, self.classes, self.seen = 0, {}, {None: self.total}


def merge(samples: Sequence[Sample]) -> Sample:
    """Of one or more samples with the same settings. Neither order nor grouping matters."""
    merged = Sample(_merge_pools([sample.pool for sample in samples]))
    for sample in samples:
        merged.count(sample.seen, sample.span)
        merged.failed += sample.failed
    labels = {label for sample in samples for label in sample.classes}
    merged.max_classes = min(sample.max_classes for sample in samples)
    if len(labels) > merged.max_classes:
        merged.forget_classes()
        return merged
    for label in labels:
        pools = [sample.classes[label] for sample in samples if label in sample.classes]
        merged.classes[label] = _merge_pools(pools)
    return merged


def distinct_entries(pools: Iterable[Pool]) -> list[Entry]:
    """In order. A record may be in two pools, or have been read again after a reset."""
    entries = {(entry.place, entry.text): entry for pool in pools for entry in pool.entries}
    return [entries[key] for key in sorted(entries)]


def _merge_pools(pools: Sequence[Pool]) -> Pool:
    cut = min(pool.cut for pool in pools)
    merged = Pool(pools[0].max_records, pools[0].max_bytes, cut, distinct_entries(pools))
    merged.trim()
    return merged


def to_bytes(sample: Sample) -> bytes:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return _START + compressor.compress(msgspec.msgpack.encode(sample))


def from_bytes(data: bytes) -> Sample:
    if not data.startswith(_MAGIC):
        raise Refused("these bytes are not a stored sample")
    if not data.startswith(_START):
        raise Refused("a stored sample comes from a newer streamprofile; upgrade to read it")
    try:
        return msgspec.msgpack.decode(zstandard.decompress(data[len(_START) :]), type=Sample)
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise Refused(f"a stored sample is damaged: {error}") from None
