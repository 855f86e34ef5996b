"""Samples the batches that a profiler is given."""

import json
import time
from collections.abc import Collection, Mapping
from hashlib import sha256
from math import ceil

import numpy as np
import structlog

from stream.clock import Clock
from stream.config.dataset import Dataset
from stream.config.samples import Sampling
from stream.decode.batch import Batch
from stream.kernels import Floats, Ints, Mask
from stream.profile.placement import Placement
from stream.profile.profile import Profile
from stream.profile.segments import field_values
from stream.testdata.samples.reservoir import Reservoir
from stream.testdata.samples.rows import Rows
from stream.testdata.samples.sample import Label, Sample
from stream.testdata.samples.strategies import strategy_for

PERIODS = 7
"""What is read in one such part of `keep` is held together, and expires together."""
MARKED = "marked"
TRUE_SPELLINGS = ("true", "True", "TRUE", "1", "1.0")

log = structlog.get_logger()


def expiry_at(now: float, sampling: Sampling) -> int:
    """When a record that is read now will go."""
    period = period_of(sampling)
    return (int(now) // period + PERIODS) * period


def period_of(sampling: Sampling) -> int:
    return ceil(sampling.keep) // PERIODS


def recipe_of(dataset: Dataset) -> str:
    """Samples merge only if this is equal, so what older privacy settings let in is never served.

    Stored keys carry it, so the way that it is made must never change.
    """
    decisive = {"sample", "include", "exclude", "privacy"}
    settings = dataset.model_dump(mode="json", include=decisive, exclude_defaults=True)
    return sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


class Sampler:
    """An `Inspector`. List it last, and discard it if what it drained was not stored."""

    fields: Collection[str] = ()

    def __init__(self, dataset: Dataset, clock: Clock = time.time) -> None:
        assert dataset.sample
        self.recipe = recipe_of(dataset)
        self._dataset = dataset
        self._sampling = dataset.sample
        self._clock = clock
        self._strategy = strategy_for(dataset.sample)
        self._reservoirs: dict[int, Reservoir] = {}

    def inspect(self, batch: Batch, placement: Placement) -> Mapping[str, Ints]:
        times = placement.times[placement.is_record]
        if len(times):
            self._add(batch, placement.is_record, (int(times.min()), int(times.max())))
        return {}

    def conclude(self, profile: Profile) -> Mapping[str, int]:
        return {}

    def drain(self) -> dict[int, Sample]:
        """What is new since the last drain, by when it expires. Merge it with what came before."""
        news = {expiry: reservoir.drain() for expiry, reservoir in self._reservoirs.items()}
        self._reservoirs = dict(sorted(self._reservoirs.items())[-1:])
        return {expiry: sample for expiry, sample in news.items() if sample.total}

    def _add(self, batch: Batch, is_record: Mask, span: tuple[int, int]) -> None:
        expiry = expiry_at(self._clock(), self._sampling)
        if expiry not in self._reservoirs:
            self._reservoirs[expiry] = Reservoir(self._dataset, self._sampling)
        reservoir = self._reservoirs[expiry]
        sample, rows = reservoir.sample, Rows(batch, self._sampling.seed)

        labels, codes = self._classify(batch, rows, sample)
        counts = np.bincount(codes[is_record], minlength=len(labels)).tolist()
        seen = {label: count for label, count in zip(labels, counts, strict=True) if count}
        sample.count(seen, span)
        if sample.max_classes:
            reservoir.open_classes(list(seen))
        if (ranks := self._rank(rows)) is None:
            sample.failed += sum(counts)
        else:
            reservoir.offer(batch, np.where(is_record, ranks, np.nan), rows.random, labels, codes)

    def _classify(self, batch: Batch, rows: Rows, sample: Sample) -> tuple[list[Label], Ints]:
        if self._sampling.label and sample.max_classes:
            return field_values(batch, self._sampling.label)
        if self._sampling.truth:
            marked = rows.is_among(self._sampling.truth, TRUE_SPELLINGS)
            return [None, MARKED], marked.astype(np.int64)
        return [None], np.zeros(len(batch), np.int64)

    def _rank(self, rows: Rows) -> Floats | None:
        try:
            return np.asarray(self._strategy(rows), np.float64).reshape(len(rows))
        except Exception as error:  # the user's code must not stop a consumer
            # Only the type, since the message may quote a record.
            name, kind = self._sampling.strategy, type(error).__name__
            log.warning("the sampling strategy failed on a batch", strategy=name, error=kind)
            return None
