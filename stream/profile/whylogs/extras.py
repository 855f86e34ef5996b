"""What whylogs has no metric for, carried in a file's metadata so that ours lose nothing.

whylogs copies metadata through a merge unchanged. So the extras name the checksum of the columns
that they were written with, and are ignored beside any others.

Version 1 is `1 <checksum> <base64 of a MessagePack Extras>`. The types below are also the checks
on a file from anywhere.
"""

import base64
import math
from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta

from stream.decode.cells import Kind
from stream.decode.limits import MAX_NUMBER_LENGTH
from stream.profile.portable import PortableColumn
from stream.profile.sketches import distinct, frequent
from stream.profile.sketches.counts import WIDTH, Counts
from stream.profile.sketches.hashing import ADDRESS_BITS
from stream.profile.sketches.lengths import LengthBin
from stream.profile.sketches.moments import Moments
from stream.profile.whylogs.layout import MAX_COLUMNS
from stream.profile.whylogs.metrics import MAX_COUNT

KEY = "streamprofile.extras"
_VERSION = "1"
_MAX_TALLIES = 10_000

_Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
_Weight = Annotated[int, Meta(ge=1, le=MAX_COUNT)]
_Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_Size = Annotated[int, Meta(ge=frequent.INTEGER, lt=2**31)]
_Digits = Annotated[str, Meta(pattern=r"\A-?[0-9]+\Z", max_length=MAX_NUMBER_LENGTH + 1)]
_Coupon = Annotated[int, Meta(ge=2**ADDRESS_BITS, lt=2**32)]
_TopItem = tuple[_Int64, _Weight, _Size, _Count]
_Examples = Annotated[Sequence[tuple[str, _Int64, _Int64]], Meta(max_length=100)]


class ColumnExtras(msgspec.Struct, array_like=True):
    counts: Annotated[tuple[_Count, ...], Meta(min_length=WIDTH, max_length=WIDTH)]
    moments: tuple[_Count, float, float, _Int64, _Int64, float, float]
    huge_extremes: Annotated[list[_Digits], Meta(max_length=2)]
    lengths: Annotated[Sequence[tuple[int, _Count, _Count, _Weight, _Count]], Meta(max_length=2048)]
    coupons: Annotated[Sequence[_Coupon], Meta(max_length=distinct.DENSE_WORDS - 1)] | None
    top_items: Annotated[Sequence[_TopItem], Meta(max_length=frequent.CAPACITY)] | None

    @classmethod
    def of(cls, column: PortableColumn) -> "ColumnExtras":
        huge_extremes, lengths = list(map(str, column.huge_extremes)), column.lengths
        return cls(
            column.counts, column.moments, huge_extremes, lengths, column.coupons, column.top_items
        )

    def portable(self) -> PortableColumn:
        moments = Moments(*self.moments)
        floats = moments.float_min, moments.float_max
        if floats != (math.inf, -math.inf) and not -math.inf < floats[0] <= floats[1] < math.inf:
            raise ValueError("a column's extremes are out of range")
        lengths = list(map(LengthBin._make, self.lengths))
        if any(item.kind not in (Kind.STRING, Kind.ARRAY) for item in lengths):
            raise ValueError("a length is neither a string's nor an array's")
        huge_extremes = list(map(int, self.huge_extremes))
        return PortableColumn(
            Counts(*self.counts),
            moments,
            huge_extremes,
            lengths,
            coupons=self.coupons,
            top_items=self.top_items,
        )


class Extras(msgspec.Struct, array_like=True):
    start: _Int64
    """The file's own field cannot hold a time before 1970."""
    records: _Count
    columns: Annotated[dict[str, ColumnExtras], Meta(max_length=MAX_COLUMNS)]
    tallies: Annotated[dict[str, _Count], Meta(max_length=_MAX_TALLIES)]
    examples: Annotated[dict[str, _Examples], Meta(max_length=_MAX_TALLIES)]


_DECODER = msgspec.msgpack.Decoder(Extras)


def encode(extras: Extras, checksum: str) -> str:
    return f"{_VERSION} {checksum} {base64.b64encode(msgspec.msgpack.encode(extras)).decode()}"


def decode(text: str, checksum: str) -> Extras | None:
    """None if they describe other columns. Raises `ValueError` if they are malformed."""
    version, written_for, payload = text.split(" ", 2)
    if written_for != checksum:
        return None
    if version != _VERSION:
        raise ValueError("it comes from a newer streamprofile; upgrade to read it")
    try:
        return _DECODER.decode(base64.b64decode(payload))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"its {KEY} are damaged: {error}") from None
