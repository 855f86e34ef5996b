"""The engine: batches in, profiles out. Topics, files and DataFrames all pass through here."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from stream.clock import Clock
from stream.config.dataset import Dataset
from stream.decode.batch import Batch, Messages
from stream.decode.cells import DISCARD
from stream.decode.json.decoder import JsonDecoder
from stream.decode.limits import Skip
from stream.kernels import Ints
from stream.profile.accumulator import Accumulator
from stream.profile.admission import Admission, Gate, LocalAdmission
from stream.profile.column_cap import within_cap
from stream.profile.keys import OVERFLOW, Granularity, ProfileKey
from stream.profile.placement import Placement, Placer
from stream.profile.privacy import Treatment, treatment_for
from stream.profile.profile import BAD_TIME, SKIPPED, Profile, merge
from stream.profile.slots import unsorted_of
from stream.profile.times import event_times


class Inspector(Protocol):
    """Looks at each batch as it is profiled, as rules do."""

    @property
    def fields(self) -> Collection[str]:
        """Columns that it names, which are admitted whatever the cap."""
        ...

    def inspect(self, batch: Batch, placement: Placement) -> Mapping[str, Ints]:
        """Returns rows to count in their profiles, by the name of the tally."""
        ...

    def conclude(self, profile: Profile) -> Mapping[str, int]:
        """Returns further tallies for a profile that is being drained."""
        ...


def named_fields(dataset: Dataset, inspectors: Sequence[Inspector]) -> set[str]:
    """The fields that give the segment and the time, and those that inspectors look at."""
    inspected = (field for inspector in inspectors for field in inspector.fields)
    return {*dataset.segments, *filter(None, [dataset.time_field]), *inspected}


class Profiler:
    """Not for use by two threads at once.

    With `strict_time`, a record whose own time is unusable is skipped, not given a fallback.
    """

    def __init__(
        self,
        dataset: Dataset,
        admission: Admission | None = None,
        clock: Clock = time.time,
        inspectors: Sequence[Inspector] = (),
        granularity: Granularity = Granularity.HOUR,
        strict_time: bool = False,
    ) -> None:
        self._dataset = dataset
        self._admission = admission or LocalAdmission()
        self._clock = clock
        self._inspectors = inspectors
        self._granularity = granularity
        self._strict_time = strict_time
        self._treatment = treatment_for(dataset)
        self._pinned = named_fields(dataset, inspectors)
        self._start_afresh()

    @property
    def nbytes(self) -> int:
        """Memory held now. Merging briefly takes up to three times as much."""
        return self._held.nbytes

    def add(self, batch: Batch) -> None:
        """Counts all of a batch or, if admission or an inspector raises, none of it."""
        if not len(batch):
            return
        placement, marks = self._place(batch)
        paths = [path for path in batch.columns if self._treatment(path) is not Treatment.DROP]
        unsorted = unsorted_of(
            batch, paths, np.where(placement.is_record, placement.groups, DISCARD)
        )
        days = Granularity.DAY.floor(self._granularity.floor(placement.times))
        unsorted = within_cap(unsorted, paths, days, self._pinned, self._column_gate)
        for inspector in self._inspectors:
            marks.update(inspector.inspect(batch, placement))

        self._held.add_records(placement)
        self._held.add_cells(unsorted, [*paths, OVERFLOW])
        self._held.add_tallies(marks, placement.groups, batch.messages)

    def drain(self) -> dict[ProfileKey, Profile]:
        """Hands over everything added since the last drain. A window's profiles are disjoint."""
        profiles = self._held.profiles(self._placer.keys)
        self._start_afresh()
        for inspector in self._inspectors:
            profiles = {
                key: replace(profile, tallies={**profile.tallies, **inspector.conclude(profile)})
                for key, profile in profiles.items()
            }
        return profiles

    def _start_afresh(self) -> None:
        self._held = Accumulator(self._redacts)
        segment_gate = Gate(self._admission, "segments", self._dataset.max_segments)
        self._placer = Placer(self._dataset.segments, self._granularity, segment_gate)
        self._column_gate = Gate(self._admission, "columns", self._dataset.max_columns)

    def _redacts(self, path: str) -> bool:
        return path == OVERFLOW or self._treatment(path) is Treatment.REDACT

    def _place(self, batch: Batch) -> tuple[Placement, dict[str, Ints]]:
        times, bad_time = event_times(batch, self._dataset, self._clock())
        is_record = batch.is_record()
        marks = {SKIPPED + reason: rows for reason, rows in batch.skipped.items()}
        if len(untimely := np.flatnonzero(bad_time & is_record)):
            marks[SKIPPED + Skip.BAD_TIME if self._strict_time else BAD_TIME] = untimely
            is_record[untimely] = not self._strict_time
        return self._placer.place(batch, times, is_record), {**marks, **batch.marks}


def warm_up() -> None:
    """Loads the kernels now; the very first time, that means compiling them."""
    values = [b'{"number": %d, "text": "a"}' % number for number in range(2000)]
    profiler = Profiler(Dataset())
    profiler.add(JsonDecoder().decode(Messages.numbered("", values, np.arange(len(values)))))
    _ = merge(2 * [*profiler.drain().values()]).columns["number"].distinct
