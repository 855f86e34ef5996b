"""Profiles as bytes, for the store.

Version 1 is `SPRO`, a version byte, and one checksummed zstd frame. The frame holds a
MessagePack `_Stored`, in which arrays are little-endian bytes in the order of `Table`'s fields.
"""

import threading

import msgspec
import numpy as np
import zstandard

from stream.errors import Refused
from stream.profile.profile import Position, Profile
from stream.profile.sketches import counts
from stream.profile.sketches.ragged import Ragged
from stream.profile.sketches.table import ITEM_TYPES, Table

_MAGIC = b"SPRO"
_VERSION = b"\x01"
_START = _MAGIC + _VERSION


class _Stored(msgspec.Struct, array_like=True):
    records: int
    paths: tuple[str, ...]
    tallies: dict[str, int]
    examples: dict[str, tuple[Position, ...]]
    counts: bytearray
    sizes: bytearray
    items: list[bytearray]


class _Codecs(threading.local):
    """Costly to make, and not to be shared between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()
_decoder = msgspec.msgpack.Decoder(_Stored)


def to_bytes(profile: Profile) -> bytes:
    sketches = profile.table.sketches
    fields = (
        profile.records,
        profile.paths,
        dict(profile.tallies),
        dict(profile.examples),
        profile.table.counts.tobytes(),
        np.concatenate([sketch.sizes for sketch in sketches]).data,
        [sketch.items.view(np.uint8).data for sketch in sketches],
    )
    return _START + _codecs.compressor.compress(msgspec.msgpack.encode(fields))


def from_bytes(data: bytes) -> Profile:
    if not data.startswith(_MAGIC):
        raise Refused("these bytes are not a stored profile")
    if not data.startswith(_START):
        raise Refused("a stored profile comes from a newer streamprofile; upgrade to read it")
    try:
        stored = _decoder.decode(_codecs.decompressor.decompress(data[len(_START) :]))
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise Refused(f"a stored profile is damaged: {error}") from None
    slots = len(stored.paths)
    sizes = np.frombuffer(stored.sizes, np.int64).reshape(len(ITEM_TYPES), slots)
    table = Table(
        np.frombuffer(stored.counts, np.int64).reshape(slots, counts.WIDTH),
        *map(Ragged, sizes, map(np.frombuffer, stored.items, ITEM_TYPES)),
    )
    return Profile(stored.records, stored.paths, table, stored.tallies, stored.examples)
