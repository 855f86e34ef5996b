"""Misra-Gries summaries of the most frequent strings and integers."""

from typing import NamedTuple

import numpy as np

from stream.decode.cells import Cells, Indexes, Kind
from stream.kernels import Bytes, Ints, bounds_of, bucket_of, inlined, join_spans, kernel
from stream.profile.sketches.ragged import Ragged

LG_MAX_K = 10
CAPACITY = 3 * 2**LG_MAX_K // 4
MAX_CHARACTERS = 128
INTEGER = -1
"""The size of an item that is an integer. Its key is its value."""

ITEM = np.dtype([("key", "<i8"), ("weight", "<i8"), ("size", "<i4"), ("kept", "<i4")])
"""A string's key is a hash of all `size` bytes; `kept` of them are in the slot's text."""

_FREE = -1
_BRACE, _COLON = b"{:"
_MAY_OPEN_DOCUMENT = np.isin(np.arange(256), list(b"{[ \t\r\n\xef"))  # or a byte-order mark


class Frequent(NamedTuple):
    items: Ragged
    text: Ragged
    errors: Ints
    """What each slot's weights lost in this compaction."""


def summarize(cells: Cells, keys: Ints, bounds: Ints, text: Bytes) -> Frequent:
    items, starts = np.empty(len(keys), ITEM), np.empty(len(keys), np.int64)
    item_bounds = np.zeros_like(bounds)
    _list_items(cells, keys, bounds, items, starts, item_bounds)
    return _compact(items, starts, item_bounds, text)


def compact(items: Ragged, text: Ragged) -> Frequent:
    """Reuses the memory of `items`."""
    return _compact(items.items, bounds_of(items.items["kept"]), bounds_of(items.sizes), text.items)


def _compact(items: np.ndarray, starts: Ints, bounds: Ints, text: Bytes) -> Frequent:
    sizes = np.diff(bounds)
    buckets = np.empty(4 * sizes.max(initial=4), np.int32)
    errors = np.zeros_like(sizes)
    used = _keep_heaviest(items, starts, bounds, text, buckets, sizes, errors)
    kept = items[:used].view(np.uint8).copy().view(ITEM)
    text_sizes = kept["kept"].astype(np.int64)
    slot_text_sizes = np.diff(bounds_of(text_sizes)[bounds_of(sizes)])
    kept_text = join_spans(text, starts[:used], text_sizes)
    return Frequent(Ragged(sizes, kept), Ragged(slot_text_sizes, kept_text), errors)


@kernel
def _list_items(
    cells: Cells, keys: Ints, bounds: Ints, items: np.ndarray, starts: Ints, item_bounds: Ints
) -> None:
    used = 0
    for slot in range(len(bounds) - 1):
        for cell in range(bounds[slot], bounds[slot + 1]):
            is_string = cells.kinds[cell] == Kind.STRING
            if is_string or cells.kinds[cell] == Kind.INTEGER:
                item = items[used]
                item["key"], item["weight"] = keys[cell], 1
                item["size"] = cells.sizes[cell] if is_string else INTEGER
                item["kept"] = cells.sizes[cell] if is_string else 0
                starts[used] = cells.values[cell] if is_string else 0
                used += 1
        item_bounds[slot + 1] = used


@kernel
def _keep_heaviest(
    items: np.ndarray,
    starts: Ints,
    bounds: Ints,
    text: Bytes,
    buckets: Indexes,
    sizes: Ints,
    errors: Ints,
) -> int:
    """Moves each slot's survivors to the front of `items` and `starts`, and counts them all."""
    used = 0
    for slot in range(len(sizes)):
        start, end = bounds[slot], bounds[slot + 1]
        distinct = _add_up(items[start:end], starts[start:end], buckets)
        errors[slot] = error = _cutoff(items[start : start + distinct])
        first = used
        for index in range(start, start + distinct):
            if items[index]["weight"] > error:
                items[used], starts[used] = items[index], starts[index]
                item = items[used]
                item["weight"] -= error
                item["kept"] = _shortened(text[starts[used] :], item["kept"])
                used += 1
        sizes[slot] = used - first
    return used


@inlined
def _add_up(items: np.ndarray, starts: Ints, buckets: Indexes) -> int:
    """Leaves one item per key at the front, and returns how many."""
    size = 4
    while size < 2 * len(items):
        size *= 2
    for bucket in range(size):
        buckets[bucket] = _FREE
    distinct = 0
    for index in range(len(items)):
        key = items[index]["key"]
        bucket = bucket_of(key, size)
        while buckets[bucket] != _FREE and items[buckets[bucket]]["key"] != key:
            bucket = (bucket + 1) & (size - 1)
        if buckets[bucket] == _FREE:
            items[distinct], starts[distinct] = items[index], starts[index]
            buckets[bucket] = distinct
            distinct += 1
        else:
            items[buckets[bucket]]["weight"] += items[index]["weight"]
    return distinct


@inlined
def _cutoff(items: np.ndarray) -> int:
    """The least weight that no more than `CAPACITY` items exceed."""
    if len(items) <= CAPACITY:
        return 0
    too_low, enough = 0, 1
    while _heavier_than(items, enough) > CAPACITY:
        too_low, enough = enough, 2 * enough
    while enough - too_low > 1:
        middle = (too_low + enough) // 2
        if _heavier_than(items, middle) > CAPACITY:
            too_low = middle
        else:
            enough = middle
    return enough


@inlined
def _heavier_than(items: np.ndarray, weight: int) -> int:
    count = 0
    for index in range(len(items)):
        count += items[index]["weight"] > weight
    return count


@inlined
def _shortened(text: Bytes, size: int) -> int:
    """How many of the first `size` bytes make up at most `MAX_CHARACTERS`."""
    if size and _MAY_OPEN_DOCUMENT[text[0]] and _holds_object(text, size):
        # Only its first character: it may have fields that privacy settings cannot see.
        return 1 if text[0] < 0x80 else 3
    if size > MAX_CHARACTERS:
        characters = 0
        for at in range(size):
            characters += text[at] & 0xC0 != 0x80
            if characters > MAX_CHARACTERS:
                return at
    return size


@inlined
def _holds_object(text: Bytes, size: int) -> bool:
    opened = False
    for at in range(size):
        opened |= text[at] == _BRACE
        if opened and text[at] == _COLON:
            return True
    return False
