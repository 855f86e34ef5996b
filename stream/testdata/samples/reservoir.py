"""A sample that is being filled. Rows are chosen on columns, and only those become records."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from stream.config.dataset import Dataset
from stream.config.samples import Sampling
from stream.decode.batch import Batch, Record
from stream.decode.records import to_json
from stream.kernels import Floats, Ints
from stream.profile.privacy import redact_record
from stream.testdata.samples.sample import Entry, Label, Pool, Sample
from stream.testdata.samples.strategies import empty_class, empty_sample

ENTRY_BYTES = 64
"""What an entry takes beside its record."""
LARGEST_SHARE = 16
"""A record over this part of `max_bytes` is left out, or one freak could empty the sample."""
_WAITING_BYTES = 16 * 2**20
_VALUE_BYTES = 100
"""Roughly what a value takes as a Python object."""


class Reservoir:
    """Most records that enter are soon pushed out, so redacting and encoding are put off."""

    def __init__(self, dataset: Dataset, sampling: Sampling) -> None:
        self.sample = empty_sample(sampling)
        self._dataset = dataset
        self._sampling = sampling
        self._waiting: list[tuple[Entry, Record]] = []
        self._room = float(_WAITING_BYTES)

    def open_classes(self, labels: Sequence[Label]) -> None:
        sample = self.sample
        new = set(labels) - sample.classes.keys()
        if len(sample.classes) + len(new) > sample.max_classes:
            sample.forget_classes()
        else:
            sample.classes |= {label: empty_class(self._sampling) for label in new}

    def offer(
        self, batch: Batch, ranks: Floats, ties: Floats, labels: Sequence[Label], codes: Ints
    ) -> None:
        """`codes` gives each row's index in `labels`."""
        pool, classes = self.sample.pool, self.sample.classes
        entrants = [(pool, _entering(pool, np.flatnonzero(ranks <= pool.cut[0]), ranks, ties))]
        if classes:
            cuts = np.array([classes[label].cut[0] if label in classes else 0 for label in labels])
            near = np.flatnonzero((ranks <= cuts[codes]) & np.isfinite(ranks))
            for code in np.unique(codes[near]):
                pool = classes[labels[code]]
                entrants.append((pool, _entering(pool, near[codes[near] == code], ranks, ties)))

        rows = sorted({row for _, entering in entrants for row in entering})
        if not rows:
            return
        messages = batch.messages
        columns = (ranks, ties, messages.partitions, messages.offsets, codes)
        values = zip(rows, *(column[rows].tolist() for column in columns), strict=True)
        entries = {
            row: Entry((rank, tie), (messages.topic, partition, offset), labels[code])
            for row, rank, tie, partition, offset, code in values
        }
        self._waiting += zip(entries.values(), batch.records(rows), strict=True)
        for pool, entering in entrants:
            pool.entries += [entries[row] for row in entering]
            if len(pool.entries) > pool.max_records * 1.25:
                pool.trim()
        batch_bytes = batch.text.nbytes + _VALUE_BYTES * len(batch.cells.rows)
        self._room -= batch_bytes * len(rows) / len(batch)
        if self._room < 0:
            self._settle()

    def drain(self) -> Sample:
        """What is new since the last drain. Places stay, so that ever fewer records get in."""
        self._settle()
        held = self.sample
        classes = {label: _with_texts(pool) for label, pool in held.classes.items()}
        news = replace(held, pool=_with_texts(held.pool), classes=classes)
        for pool in held.pools:
            pool.entries = [replace(entry, text=None) for entry in pool.entries]
        held.seen, held.failed, held.span = {}, 0, None
        return news

    def _settle(self) -> None:
        pools = self.sample.pools
        for pool in pools:
            pool.trim()
        kept = {id(entry) for pool in pools for entry in pool.entries}
        for entry, record in self._waiting:
            if id(entry) in kept:
                text = to_json(redact_record(record, self._dataset))
                entry.text = text if len(text) * LARGEST_SHARE <= self._sampling.max_bytes else b""
                entry.size = len(entry.text) + ENTRY_BYTES
        for pool in pools:
            pool.trim()
        # Settling takes time in proportion to the sample, so a larger one settles less often.
        self._waiting = []
        self._room = max(_WAITING_BYTES, sum(entry.size for entry in self.sample.pool.entries))


def _entering(pool: Pool, rows: Ints, ranks: Floats, ties: Floats) -> list[int]:
    """Of rows ranked at or before the pool's cut, those that get in. Lowers the cut to fit."""
    rows = rows[(ranks[rows] < pool.cut[0]) | (ties[rows] < pool.cut[1])]
    if len(rows) > pool.max_records:
        rows = rows[np.lexsort((ties[rows], ranks[rows]))]
        first_out = rows[pool.max_records]
        pool.cut = (float(ranks[first_out]), float(ties[first_out]))
    return list(rows[: pool.max_records].tolist())


def _with_texts(pool: Pool) -> Pool:
    return replace(pool, entries=[entry for entry in pool.entries if entry.text is not None])
