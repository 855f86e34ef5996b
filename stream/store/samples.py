"""Samples in the store. They arrive with checkpoints, merge by period, and expire."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import structlog

from stream.config.dataset import Dataset
from stream.errors import Refused
from stream.store.cells import read_cells, read_fields
from stream.store.connection import Command, Store
from stream.store.keys import DatasetKeys
from stream.store.revisions import Outdated, Revision, read_one_state
from stream.testdata.samples.sample import Sample, from_bytes, merge, to_bytes
from stream.testdata.samples.sampler import PERIODS, Sampler, expiry_at, period_of, recipe_of
from stream.testdata.samples.strategies import empty_sample

SAMPLES = "samples"
"""The kind of increment. Each is named for its recipe and expiry, as is the key that it joins."""

_PIECES_PER_FOLD = 16

log = structlog.get_logger()


def sample_blobs(sampler: Sampler | None) -> dict[str, dict[str, bytes]]:
    """Drains a sampler into what `Checkpoints.commit` takes as `blobs`."""
    if sampler is None:
        return {}
    news = sampler.drain().items()
    return {SAMPLES: {f"{sampler.recipe}:{expiry}": to_bytes(sample) for expiry, sample in news}}


def read_sample(store: Store, name: str, dataset: Dataset, now: float) -> Sample:
    """All that was read under the dataset's present settings and has not expired."""
    assert dataset.sample
    keys, period = DatasetKeys(name), period_of(dataset.sample)
    # One period more, in case a consumer's clock is ahead.
    latest = expiry_at(now, dataset.sample) + period
    names = [f"{recipe_of(dataset)}:{latest - age * period}" for age in range(PERIODS + 1)]

    def read() -> list[bytes | None]:
        cells = [cell for cell in read_fields(store, _queued(store, keys)) if cell.field in names]
        merged = store.pipeline(("GET", keys.key("sample", name)) for name in names)
        return [*merged, *read_cells(store, cells)]

    blobs = filter(None, read_one_state(store, keys, read))
    return merge([empty_sample(dataset.sample), *map(from_bytes, blobs)])


def fold_samples(store: Store, keys: DatasetKeys, now: float) -> bool:
    """Merges the oldest increments into their periods. Returns whether there were any."""
    revision = Revision(store, keys)
    pieces = _queued(store, keys)[:_PIECES_PER_FOLD]
    if not pieces:
        return False
    try:
        with suppress(Outdated):
            revision.write(list(_folding(store, keys, pieces, now)))
    except Refused as error:  # profiles must go on merging
        log.warning("cannot merge samples", dataset=keys.name, reason=str(error))
        return False
    return True


def _folding(store: Store, keys: DatasetKeys, pieces: list[str], now: float) -> Iterator[Command]:
    cells = list(read_fields(store, pieces))
    increments = defaultdict(list)
    for cell, blob in zip(cells, read_cells(store, cells), strict=True):
        increments[cell.field].append(blob)
        yield "HDEL", *cell
    for name, blobs in increments.items():
        key, seconds_left = keys.key("sample", name), int(name.partition(":")[2]) - int(now)
        if seconds_left > 0:
            parts = [from_bytes(blob) for blob in (store.call("GET", key), *blobs) if blob]
            if not parts:
                raise Outdated
            yield "SET", key, to_bytes(merge(parts)), "EX", seconds_left
    for piece in pieces:
        yield "LREM", keys.queue(SAMPLES), 1, piece


def _queued(store: Store, keys: DatasetKeys) -> list[str]:
    return [piece.decode() for piece in store.call("LRANGE", keys.queue(SAMPLES), 0, -1)]
