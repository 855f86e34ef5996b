"""Columns as plain figures and DataSketches images, for trade with other tools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

import numpy as np

from stream.decode.cells import Cells, Kind
from stream.kernels import WORD, bounds_of
from stream.profile.column import Column
from stream.profile.profile import Profile
from stream.profile.sketches import distinct, frequent, images, lengths, moments, quantiles
from stream.profile.sketches.counts import TOP_ERROR, WIDTH, Counts
from stream.profile.sketches.hashing import hash_cells
from stream.profile.sketches.lengths import LengthBin
from stream.profile.sketches.moments import Moments
from stream.profile.sketches.ragged import Ragged
from stream.profile.sketches.table import Table, merge_tables

TopItem = tuple[int, int, int, int]
"""A frequent value's key, weight and size, and the place of its text in the image."""
_TopValues = tuple[Sequence[str | int], Sequence[int]]


@dataclass(slots=True)
class PortableColumn:
    """An image is None where the column has nothing for that sketch."""

    counts: Counts
    moments: Moments = Moments()  # noqa: RUF009 (immutable)
    """On import, `n` and absent extremes are filled in from the KLL sketch."""
    huge_extremes: Sequence[int] = ()
    lengths: Sequence[LengthBin] = ()
    kll: bytes | None = None
    hll: bytes | None = None
    """Holds booleans as the integers 0 and 1, as whylogs does. We count them apart."""
    top: bytes | None = None
    """Holds integers as decimal text."""
    coupons: Sequence[int] | None = None
    """Only where `hll` has blurred an exact count, or mixed booleans into it."""
    top_items: Sequence[TopItem] | None = None
    """Only where text alone does not tell the values of `top` apart: shortened, or mixed."""


def export_column(column: Column) -> PortableColumn:
    runs, counts = column.runs, column.counts
    portable = PortableColumn(counts, column.moments, column.huge_extremes)
    portable.lengths = list(map(LengthBin._make, runs.lengths.tolist()))
    if len(runs.numbers):
        portable.kll = images.write_kll(runs.numbers, runs.levels, *_float_range(column))

    _export_distinct(column, portable)
    if len(runs.top):
        _export_frequent(column, portable)
    return portable


def _export_distinct(column: Column, portable: PortableColumn) -> None:
    counts, words = column.counts, column.runs.distinct
    if counts.false or counts.true:
        booleans = _boolean_coupons()[[counts.false > 0, counts.true > 0]]
        words = np.concatenate([words, booleans[(booleans[:, None] != words).all(axis=1)]])
    if len(words):
        portable.hll = images.write_hll(words, dense=not column.distinct_is_exact)
    if column.distinct_is_exact and (counts.false or counts.true or len(words) > images.MAX_SET):
        portable.coupons = column.runs.distinct.tolist()


def _export_frequent(column: Column, portable: PortableColumn) -> None:
    counts, items, text = column.counts, column.runs.top, column.runs.top_text.tobytes()
    rows = items.tolist()
    spellings = [
        b"%d" % key if size == frequent.INTEGER else text[end - kept : end]
        for (key, _, size, kept), end in zip(rows, items["kept"].cumsum().tolist(), strict=True)
    ]
    if (counts.string and counts.integer) or (items["size"] > items["kept"]).any():
        weights = dict.fromkeys(spellings, 0)
        places = {spelling: place for place, spelling in enumerate(weights)}
        portable.top_items = top_items = []
        for (key, weight, size, _), spelling in zip(rows, spellings, strict=True):
            weights[spelling] += weight
            top_items.append((key, weight, size, places[spelling]))
    else:
        weights = dict(zip(spellings, items["weight"].tolist(), strict=True))
    portable.top = images.write_frequent(weights, counts.string + counts.integer, counts.top_error)


def import_profile(records: int, columns: Mapping[str, PortableColumn]) -> Profile:
    """Raises `ValueError` if a sketch is malformed."""
    parts = list(columns.values())
    counters = np.array([part.counts for part in parts], np.int64).reshape(-1, WIDTH)
    numeric = [_numeric_runs(part) for part in parts]
    frequent_items = [_frequent_items(part) for part in parts]
    counters[:, TOP_ERROR] = [error for _, error in frequent_items]
    table = Table(
        counters,
        Ragged.of_runs([runs[0] for runs in numeric], moments.ITEM),
        Ragged.of_runs([moments.spell_extremes([*part.huge_extremes]) for part in parts], np.uint8),
        Ragged.of_runs([runs[1] for runs in numeric], np.float64),
        Ragged.of_runs([runs[2] for runs in numeric], np.uint8),
        Ragged.of_runs([_distinct_run(part) for part in parts], np.uint32),
        *_top_sketch([values for values, _ in frequent_items], parts),
        Ragged.of_runs([_length_run(part) for part in parts], lengths.ITEM),
    )
    # Compacts what was written with larger parameters than ours.
    table, _ = merge_tables([table], np.arange(len(parts)))
    return Profile(records, tuple(columns), table)


def _float_range(column: Column) -> tuple[float, float]:
    largest = float(np.finfo(np.float64).max)
    return float(max(column.min or 0, -largest)), float(min(column.max or 0, largest))


@cache
def _boolean_coupons() -> distinct.Words:
    cells = Cells.allocate(2)
    cells.kinds[:], cells.values[:] = Kind.INTEGER, [0, 1]
    return hash_cells(cells, np.zeros(WORD, np.uint8)).coupons


def _numeric_runs(part: PortableColumn) -> tuple[bytes, bytes, bytes]:
    counts, known = part.counts, part.moments
    if part.kll is None or not (counts.integer or counts.huge_integer or counts.float):
        return b"", b"", b""
    numbers, levels, least, greatest = images.read_kll(part.kll)
    if not len(numbers):
        return b"", b"", b""
    if not known.n:
        weights = quantiles.weights_of(levels)
        known = known._replace(n=int(weights.sum()))
        if counts.float or known.int_min > known.int_max:
            known = known._replace(float_min=least, float_max=greatest)
        if not np.isfinite(known.mean):  # spoilt by a NaN or an infinity, which we leave out
            with np.errstate(all="ignore"):
                mean = float(np.average(numbers, weights=weights))
                known = known._replace(mean=mean, m2=float(weights @ (numbers - mean) ** 2))
    return np.array([known], moments.ITEM).tobytes(), numbers.tobytes(), levels.tobytes()


def _distinct_run(part: PortableColumn) -> bytes:
    if part.coupons is not None:
        return np.array(part.coupons, np.uint32).tobytes()
    counts = part.counts
    if part.hll is None or not (
        counts.string or counts.float or counts.integer or counts.huge_integer
    ):
        return b""
    words = images.read_hll(part.hll)
    if (counts.false or counts.true) and not counts.integer and len(words) < distinct.DENSE_WORDS:
        words = words[~np.isin(words, _boolean_coupons())]
    return words.tobytes()


def _length_run(part: PortableColumn) -> bytes:
    if not all(0 <= item.shortest <= item.longest < 2**31 for item in part.lengths):
        raise ValueError("a length is out of range")
    return np.array(part.lengths, np.int64).tobytes()


def _frequent_items(part: PortableColumn) -> tuple[_TopValues, int]:
    """Values with their weights, and the error."""
    counts = part.counts
    if part.top is None or not (counts.string or counts.integer):
        return ((), ()), counts.top_error
    texts, weights, error = images.read_frequent(part.top)
    values: Sequence[str | int] = texts if counts.string else list(map(_as_integer, texts))
    if (items := part.top_items) is not None:
        if any(place >= len(texts) for *_, place in items):
            raise ValueError("a frequent value has no text")
        values = [key if size == frequent.INTEGER else texts[at] for key, _, size, at in items]
        weights = [weight for _, weight, _, _ in items]
    return (values, weights), max(error, counts.top_error)


def _as_integer(item: str) -> str | int:
    try:
        integer = int(item)
    except ValueError:
        return item
    return integer if -(2**63) <= integer < 2**63 else item


def _top_sketch(
    slots: Sequence[_TopValues], parts: Sequence[PortableColumn]
) -> tuple[Ragged, Ragged]:
    values = [value for slot_values, _ in slots for value in slot_values]
    is_string = np.array([isinstance(value, str) for value in values], np.bool_)
    encoded = [value.encode() if isinstance(value, str) else b"" for value in values]
    text = Ragged.of_runs([*encoded, bytes(WORD)], np.uint8)
    starts = bounds_of(text.sizes[:-1])

    cells = Cells.allocate(len(values))
    cells.kinds[:] = np.where(is_string, Kind.STRING.value, Kind.INTEGER.value)
    cells.sizes[:], cells.values[:] = text.sizes[:-1], starts[:-1]
    cells.values[~is_string] = list(compress(values, (~is_string).tolist()))

    items = np.empty(len(values), frequent.ITEM)
    items["key"] = hash_cells(cells, text.items).keys
    items["weight"] = [weight for _, weights in slots for weight in weights]
    items["size"], items["kept"] = np.where(is_string, cells.sizes, frequent.INTEGER), cells.sizes
    sizes = np.array([len(slot_values) for slot_values, _ in slots], np.int64)
    for first, size, part in zip(bounds_of(sizes).tolist(), sizes.tolist(), parts, strict=False):
        if part.top_items and size:
            run = items[first : first + size]
            run["key"], _, run["size"], _ = zip(*part.top_items, strict=True)
    return Ragged(sizes, items), Ragged(np.diff(starts[bounds_of(sizes)]), text.items[:-WORD])
