"""A number for each record that changes with its content. They are stored: never change them."""

import zlib

import numpy as np
from numpy.typing import NDArray

from stream.decode.batch import Batch
from stream.profile.sketches.hashing import hash_cells

Fingerprints = NDArray[np.uint64]


def fingerprints(batch: Batch) -> Fingerprints:
    """The order of fields does not count. A row with no cells, such as a skipped one, gets 0."""
    labels = batch.cells.kinds.astype(np.uint64)
    for path, run in batch.columns.items():
        labels[run] += zlib.crc32(path.encode()) << 8
    values = hash_cells(batch.cells, batch.text).keys.view(np.uint64)
    sums = np.zeros(len(batch), np.uint64)
    np.add.at(sums, batch.cells.rows, scramble(values + scramble(labels)))
    return scramble(sums)


def scramble(words: Fingerprints) -> Fingerprints:
    """SplitMix64's finalizer."""
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
