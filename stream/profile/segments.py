"""Which segment each message is in."""

import hashlib
from collections.abc import Sequence

import numpy as np

from stream.decode.batch import Batch
from stream.decode.cells import Kind
from stream.kernels import Ints
from stream.profile.identities import distinct_cells
from stream.profile.keys import Segment

MAX_VALUE_LENGTH = 200


def segments_at(batch: Batch, fields: Sequence[str], rows: Ints) -> list[Segment]:
    segments: list[Segment] = [()] * len(rows)
    for field in fields:
        values, codes = field_values(batch, field, rows)
        found = zip(segments, codes.tolist(), strict=True)
        segments = [(*segment, (field, values[code])) for segment, code in found]
    return segments


def field_values(
    batch: Batch, field: str, rows: Ints | None = None
) -> tuple[list[str | None], Ints]:
    """A field's values as text, None first, and the index among them of each row, or of these."""
    cells = batch.column(field)
    if rows is not None:
        cells = cells.take(np.isin(cells.rows, rows, kind="table"))
    distinct, codes = distinct_cells(cells, batch.text)
    distinct.floats[distinct.kinds == Kind.FLOAT.value] += 0  # -0.0 is 0.0, whichever came first
    # Values that are spelled alike, such as 1 and "1", or null and missing, share a segment.
    numbers: dict[str | None, int] = {None: 0}
    spelled = [numbers.setdefault(text, len(numbers)) for text in batch.spellings(distinct)]
    row_codes = np.zeros(len(batch), np.int64)
    row_codes[cells.rows] = np.array(spelled, np.int64)[codes]
    values = [text and _bounded(text) for text in numbers]
    return values, row_codes if rows is None else row_codes[rows]


def _bounded(text: str) -> str:
    """Shortens a long value, which will be part of keys and tags, and keeps it distinct."""
    if len(text) <= MAX_VALUE_LENGTH:
        return text
    return f"{text[:MAX_VALUE_LENGTH]}…{hashlib.sha256(text.encode()).hexdigest()[:16]}"
