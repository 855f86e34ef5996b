"""Increments are staged in pieces, which nothing reads, and then published all at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from uuid import uuid4

import msgspec

from stream.errors import Unavailable
from stream.profile.keys import UNSEGMENTED, Granularity, ProfileKey, Segment, segment_to_text
from stream.profile.profile import Profile, merge
from stream.profile.stored import to_bytes
from stream.store.cells import SEGMENT_SUM, Slot
from stream.store.connection import Argument, Store
from stream.store.keys import DATASETS, PROFILES, DatasetKeys
from stream.store.scripts import Script

PIECE_BYTES = 2**20
_PIECE_FIELDS = 1000
_PIECES_PER_DISCARD = 100
_SHORT_BACKLOG = 20
_LONGEST_WAIT = 300
_STAGE = Script("stage")
_DISCARD = Script("discard", when_full=True)


def stage_profiles(
    store: Store, keys: DatasetKeys, profiles: Iterable[tuple[ProfileKey, Profile]], until: float
) -> list[str]:
    """Returns the pieces, which are swept if they are still unpublished at the time `until`."""
    return stage(store, keys, _encode(profiles), until)


def stage(
    store: Store, keys: DatasetKeys, blobs: Iterable[tuple[str, bytes]], until: float
) -> list[str]:
    """Stages blobs of any kind, under names that must differ."""
    pieces: list[str] = []
    try:
        for fields in _split(blobs):
            if not pieces:
                store.call("SADD", DATASETS, keys.tag)
            pieces.append(keys.key("piece", uuid4().hex))
            words: list[Argument] = [word for field in fields for word in field]
            store.run(_STAGE, [keys.staged, pieces[-1]], [until, *words])
    except Unavailable:
        with suppress(Unavailable):  # a full store needs the room back before the next sweep
            discard(store, keys, pieces)
        raise
    return pieces


def publication(
    keys: DatasetKeys, pieces: Mapping[str, Sequence[str]], now: float
) -> tuple[list[str], bytes]:
    """What lua/publish.lua expects at the end of KEYS and of ARGV, for pieces by kind."""
    script_keys = [*map(keys.queue, pieces), keys.last_write, keys.staged]
    return script_keys, msgspec.json.encode({"queues": list(pieces.values()), "now": str(now)})


def discard(store: Store, keys: DatasetKeys, pieces: Sequence[str]) -> None:
    """Deletes those of the pieces that are unpublished. They can then never be published."""
    for first in range(0, len(pieces), _PIECES_PER_DISCARD):
        store.run(_DISCARD, [keys.staged, *pieces[first : first + _PIECES_PER_DISCARD]])


def sweep(store: Store, keys: DatasetKeys, now: float) -> bool:
    """Discards the pieces that have waited too long, and returns whether there were any."""
    overdue = [piece.decode() for piece in store.call("ZRANGEBYSCORE", keys.staged, "-inf", now)]
    discard(store, keys, overdue)
    return bool(overdue)


def unmerged(store: Store, keys: DatasetKeys) -> list[str]:
    """The published pieces of profiles that the merger has yet to finish, oldest first."""
    return [piece.decode() for piece in store.call("LRANGE", keys.queue(PROFILES), 0, -1)]


def should_await_merger(store: Store, keys: DatasetKeys, waited: float) -> bool:
    """Each read goes through the backlog and holds the merger up, so many reads should wait."""
    return waited < _LONGEST_WAIT and store.call("LLEN", keys.queue(PROFILES)) > _SHORT_BACKLOG


def _encode(profiles: Iterable[tuple[ProfileKey, Profile]]) -> Iterator[tuple[str, bytes]]:
    hours: defaultdict[int, defaultdict[Segment, list[Profile]]]
    hours = defaultdict(lambda: defaultdict(list))
    for key, profile in profiles:
        hours[Granularity.HOUR.floor(key.start)][key.segment].append(profile)
    for hour, segments in sorted(hours.items()):
        for segment, parts in segments.items():
            yield Slot(hour, segment_to_text(segment)).field, _merged_bytes(parts)
        segments.pop(UNSEGMENTED, None)
        if segments:
            yield Slot(hour, SEGMENT_SUM).field, _merged_bytes(list(chain(*segments.values())))


def _merged_bytes(profiles: Sequence[Profile]) -> bytes:
    return to_bytes(profiles[0] if len(profiles) == 1 else merge(profiles))


def _split(blobs: Iterable[tuple[str, bytes]]) -> Iterator[list[tuple[str, bytes]]]:
    piece: list[tuple[str, bytes]] = []
    size = 0
    for name, blob in blobs:
        piece.append((name, blob))
        size += len(name) + len(blob)
        if size >= PIECE_BYTES or len(piece) == _PIECE_FIELDS:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece
