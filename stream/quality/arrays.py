"""A batch's cells as Arrow arrays, for Arrow's kernels to work on."""

import numpy as np
import pyarrow as pa

from stream.decode.batch import Batch
from stream.decode.cells import Cells, Kind
from stream.kernels import Mask, bounds_of, join_spans


def of_kind(cells: Cells, *kinds: Kind) -> Mask:
    found: Mask = cells.kinds == kinds[0].value
    for kind in kinds[1:]:
        found |= cells.kinds == kind.value
    return found


def chosen(cells: Cells, mask: Mask) -> Cells:
    """Copies nothing in the usual case, where a column has one type."""
    return cells if mask.all() else cells.take(np.flatnonzero(mask))


def strings(batch: Batch, cells: Cells) -> pa.Array:
    """Arrow wants a column's texts end to end, so they are gathered; no Python object is made."""
    sizes = cells.sizes.astype(np.int64)
    offsets, text = bounds_of(sizes), join_spans(batch.text, cells.values, sizes)
    return pa.LargeStringArray.from_buffers(len(sizes), pa.py_buffer(offsets), pa.py_buffer(text))


def to_mask(booleans: pa.Array) -> Mask:
    mask: Mask = booleans.to_numpy(zero_copy_only=False)
    return mask
