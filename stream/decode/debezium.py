"""Debezium's change events: the row is the record, and the operation is counted."""

import json
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from functools import partial

import numpy as np

from stream.decode.batch import Batch, Record
from stream.decode.cells import Kind
from stream.decode.limits import Skip
from stream.decode.paths import steps_of
from stream.decode.records import to_json
from stream.decode.regroup import Renaming, regroup
from stream.kernels import Ints, Mask

OPERATION = "operation/"
_OPERATIONS = {
    "c": "create",
    "r": "read",
    "u": "update",
    "d": "delete",
    "t": "truncate",
    "m": "message",
}
_IMAGES = ("before", "after")
_ENVELOPE = {*_IMAGES, "op", "source", "transaction", "message", "ts_ms", "ts_us", "ts_ns"}
_PLACEHOLDER = b"__debezium_unavailable_value"


class _Image(IntEnum):
    """Which part of a message is its record."""

    WHOLE = 0
    BEFORE = 1
    AFTER = 2
    NEITHER = 3


def unwrap_changes(batch: Batch) -> Batch:
    """Leaves alone the rows that are not change events."""
    if "op" not in batch.columns:
        return batch
    operations = _operations(batch)
    if not operations:
        return batch
    images = np.full(len(batch), _Image.WHOLE)
    changes = np.concatenate(list(operations.values()))
    images[changes] = _Image.NEITHER
    for image in _Image.BEFORE, _Image.AFTER:
        has_image = _holds(batch, image.name.lower(), Kind.OBJECT)
        images[changes[has_image[changes]]] = image

    def records(rows: Sequence[int]) -> list[Record]:
        found = zip(batch.records(rows), (_Image(images[row]) for row in rows), strict=True)
        return [event[image.name.lower()] if image else event for event, image in found]

    renamings: list[Renaming] = [
        lambda path: path,
        partial(_in_change, "before."),
        partial(_in_change, "after."),
        lambda path: None,
    ]
    rowless = np.flatnonzero(images == _Image.NEITHER)
    return replace(
        regroup(batch, renamings, images),
        records=records,
        skipped={**batch.skipped, Skip.NO_ROW: rowless} if len(rowless) else batch.skipped,
        marks={**batch.marks, **operations},
    )


def mongodb_rows(batch: Batch) -> list[int]:
    """The events of the MongoDB connector, which sends each image as JSON inside a string."""
    if "op" not in batch.columns:
        return []
    has_text = _holds(batch, "before", Kind.STRING) | _holds(batch, "after", Kind.STRING)
    cells = batch.column("source.connector")
    cells = cells.take(has_text[cells.rows])
    connectors = zip(cells.rows.tolist(), batch.spellings(cells), strict=True)
    return [row for row, connector in connectors if connector == "mongodb"]


def parse_images(document: bytes) -> bytes:
    """A MongoDB event as other connectors would send it. A malformed image stays a string."""
    event = json.loads(document)
    for image in _IMAGES:
        with suppress(KeyError, TypeError, ValueError, RecursionError):
            event[image] = json.loads(event[image])
    return to_json(event)


def mark_unavailable(batch: Batch) -> None:
    """Finds the placeholder for a large value that did not change, in text or binary columns."""
    cells = batch.cells
    for placeholder in _PLACEHOLDER, b64encode(_PLACEHOLDER):
        found = np.flatnonzero(cells.sizes == len(placeholder))
        found = found[cells.kinds[found] == Kind.STRING.value]
        for position, byte in enumerate(placeholder):
            if not len(found):
                break
            found = found[batch.text[cells.values[found] + position] == byte]
        cells.kinds[found] = Kind.UNAVAILABLE


def _operations(batch: Batch) -> dict[str, Ints]:
    """The rows that have the envelope's shape, by the name of their tally."""
    has_image = _holds(batch, "before", Kind.OBJECT, Kind.NULL)
    has_image |= _holds(batch, "after", Kind.OBJECT, Kind.NULL)
    fits = has_image | _holds(batch, "source.connector", Kind.STRING)  # a truncation has neither
    for image in _IMAGES:
        fits &= ~_holds(batch, image, *set(Kind) - {Kind.OBJECT, Kind.NULL})
    if not fits.any():
        return {}
    # Connectors and transforms add fields, which count only against a row that may be no event.
    stamped = _holds(batch, "source", Kind.OBJECT) | _holds(batch, "ts_ms", Kind.INTEGER)
    certain = has_image & stamped
    for path in batch.columns:
        if steps_of(path)[0] not in _ENVELOPE:
            rows = batch.column(path).rows
            fits[rows] &= certain[rows]

    cells = batch.column("op")
    cells = cells.take(fits[cells.rows] & (cells.kinds == Kind.STRING.value) & (cells.sizes == 1))
    letters = batch.text[cells.values]
    found = {name: cells.rows[letters == ord(letter)] for letter, name in _OPERATIONS.items()}
    return {OPERATION + name: rows.astype(np.int64) for name, rows in found.items() if len(rows)}


def _holds(batch: Batch, path: str, *kinds: Kind) -> Mask:
    cells = batch.column(path)
    mask = np.zeros(len(batch), np.bool_)
    mask[cells.rows] = np.isin(cells.kinds, kinds)
    return mask


def _in_change(image: str, path: str) -> str | None:
    if path.startswith(image):
        return path.removeprefix(image)
    return None if steps_of(path)[0] in _IMAGES else f"[change].{path}"
