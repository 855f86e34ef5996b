"""Which segment each message is in."""

import hashlib
from collections.abc import Sequence

import numpy as np

from stream.decode.batch import Batch
from stream.kernels import Ints
from stream.profile.keys import UNSEGMENTED, Segment
from stream.profile.sketches.hashing import distinct_cells

MAX_VALUE_LENGTH = 200


def segment_rows(batch: Batch, fields: Sequence[str]) -> tuple[list[Segment], Ints]:
    """The segments in a batch, and each row's index among them."""
    segments = [UNSEGMENTED]
    codes = np.zeros(len(batch), np.int64)
    for field in sorted(set(fields)):
        values, value_codes = field_values(batch, field)
        pairs, codes = np.unique(codes * len(values) + value_codes, return_inverse=True)
        earlier, latest = np.divmod(pairs, len(values))
        combinations = zip(earlier.tolist(), latest.tolist(), strict=True)
        segments = [(*segments[known], (field, values[added])) for known, added in combinations]
    return segments, codes


def field_values(batch: Batch, field: str) -> tuple[list[str | None], Ints]:
    """A field's values as text, None first, and each row's index among them."""
    cells = batch.column(field)
    distinct, codes = distinct_cells(cells, batch.text)
    # Values that are spelled alike, such as 1 and "1", or null and missing, share a segment.
    numbers: dict[str | None, int] = {None: 0}
    spelled = [numbers.setdefault(text, len(numbers)) for text in batch.spellings(distinct)]
    row_codes = np.zeros(len(batch), np.int64)
    row_codes[cells.rows] = np.array(spelled, np.int64)[codes]
    return [text and _bounded(text) for text in numbers], row_codes


def _bounded(text: str) -> str:
    """Shortens a long value, which will be part of keys and tags, and keeps it distinct."""
    if len(text) <= MAX_VALUE_LENGTH:
        return text
    return f"{text[:MAX_VALUE_LENGTH]}…{hashlib.sha256(text.encode()).hexdigest()[:16]}"
