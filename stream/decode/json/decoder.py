"""JSON messages to a batch."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stream.decode.batch import Batch, Messages, Record
from stream.decode.cells import Cells, Kind
from stream.decode.json.scan import TREE_FULL, scan
from stream.decode.json.tokens import Fault
from stream.decode.json.tree import PathTree
from stream.decode.limits import MAX_DEPTH, MAX_MESSAGE_BYTES, Skip
from stream.kernels import WORD, Bytes, Ints, bounds_of

_USUAL_PATHS = 2048


class JsonDecoder:
    needs_keys = False
    needs_headers = False

    def decode(self, messages: Messages) -> Batch:
        return decode_json(messages, messages.values)


def decode_json(messages: Messages, documents: Sequence[bytes | None]) -> Batch:
    """Decodes one JSON document per message: its value, or what another format made of that."""
    readable, sizes, skipped = _screen(documents)
    starts = bounds_of(sizes + 1)
    # A value takes two bytes or more, unless it is a message's last or a container that is never
    # closed. Pages that are never written cost nothing.
    cells = Cells.allocate(starts[-1] // 2 + len(readable) + MAX_DEPTH)
    nodes = np.empty(len(cells.rows), np.int32)
    faults = np.zeros(len(readable), np.int64)

    capacity, count = _USUAL_PATHS, TREE_FULL
    while count == TREE_FULL:
        text = np.frombuffer(bytearray(1).join([*readable, bytes(2 * WORD)]), np.uint8)
        tree = PathTree.allocate(capacity)
        count = scan(text, starts, tree, np.empty(MAX_DEPTH, np.int64), cells, nodes, faults)
        capacity *= 8

    paths = tree.paths(text)
    cells, bounds = cells.sort_by(nodes[:count], len(paths))
    runs = zip(paths, pairwise(bounds.tolist()), strict=True)
    columns = {path: slice(start, end) for path, (start, end) in runs if end > start}
    _finish_floats(cells, text)

    def records(rows: Sequence[int]) -> list[Record]:
        return [json.loads(readable[row]) for row in rows]

    return Batch(messages, columns, cells, text, records, _reasons(skipped, faults))


def _screen(documents: Sequence[bytes | None]) -> tuple[list[bytes], Ints, dict[Skip, list[int]]]:
    """Blanks the documents that the kernel should not see. Returns them, their sizes, and why."""
    readable = [document or b"" for document in documents]
    sizes = np.fromiter(map(len, readable), np.int64, len(readable))
    is_ascii = np.frombuffer(bytes(map(bytes.isascii, readable)), np.bool_)
    skipped: dict[Skip, list[int]] = defaultdict(list)
    for row in np.flatnonzero(~is_ascii | (sizes == 0) | (sizes > MAX_MESSAGE_BYTES)).tolist():
        if reason := _unreadable(documents[row]):
            skipped[reason].append(row)
            readable[row], sizes[row] = b"", 0
    return readable, sizes, skipped


def _unreadable(document: bytes | None) -> Skip | None:
    if document is None:
        return Skip.TOMBSTONE
    if len(document) > MAX_MESSAGE_BYTES:
        return Skip.TOO_LARGE
    try:
        document.decode()
    except UnicodeDecodeError:
        return Skip.UNPARSEABLE
    return None


def _finish_floats(cells: Cells, text: Bytes) -> None:
    """Has Python round the few floats that the kernel left as text."""
    pending = np.flatnonzero((cells.kinds == Kind.FLOAT.value) & (cells.sizes != 0))
    spans = zip(cells.values[pending].tolist(), cells.sizes[pending].tolist(), strict=True)
    buffer = text.data
    cells.floats[pending] = [float(buffer[start : start + size]) for start, size in spans]


def _reasons(screened: dict[Skip, list[int]], faults: Ints) -> dict[Skip, Ints]:
    for rows in screened.values():
        faults[rows] = 0
    for row in np.flatnonzero(faults).tolist():
        screened[Skip[Fault(faults[row]).name]].append(row)
    return {reason: np.sort(rows) for reason, rows in screened.items()}
