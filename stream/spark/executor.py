"""What runs on the executors: profiling a partition, and merging what that gives."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import pyarrow as pa
from pyspark import TaskContext

from stream.api.tables import sliced
from stream.config.dataset import Dataset
from stream.profile.admission import NameKind
from stream.profile.keys import Granularity, ProfileKey, segment_to_text
from stream.profile.placement import day_of
from stream.profile.profile import Profile, merge
from stream.profile.profiler import Profiler
from stream.profile.stored import from_bytes, to_bytes
from stream.quality.inspectors import inspectors_for

MERGED = "start long, segment string, profile binary"
PARTS = f"{MERGED}, day long, records long, columns map<string, long>"
"""With what it takes to choose the names that fit within the caps."""

_MERGED = pa.schema({"start": pa.int64(), "segment": pa.string(), "profile": pa.binary()})
_COUNTS = {"day": pa.int64(), "records": pa.int64(), "columns": pa.map_(pa.string(), pa.int64())}
_PARTS = pa.unify_schemas([_MERGED, pa.schema(_COUNTS)])
_MEMORY_BUDGET = 32 * 2**20
_AT_ONCE = 32


@dataclass(frozen=True)
class Chosen:
    """An admission that the driver settled beforehand, by kind and day."""

    names: Mapping[tuple[NameKind, int], Collection[str]]

    def admit(
        self, kind: NameKind, wanted: Mapping[int, Sequence[str]], cap: int
    ) -> Mapping[int, Collection[str]]:
        return {day: self.names.get((kind, day), ()) for day in wanted}


@dataclass(frozen=True)
class Task:
    columns: list[str]
    dataset: Dataset
    granularity: Granularity
    now: float
    """The driver's, so that all executors agree on which times are bad and where those go."""
    admission: Chosen | None = None

    def profile(self, tables: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        inspectors = inspectors_for(self.dataset)
        profiler = Profiler(
            self.dataset, self.admission, lambda: self.now, inspectors, self.granularity
        )
        context = TaskContext.get()
        source = f"partition {context.partitionId() if context else 0}"
        for batch in sliced((table.rename_columns(self.columns) for table in tables), source):
            profiler.add(batch)
            if profiler.nbytes > _MEMORY_BUDGET:
                yield _parts(profiler.drain())
        yield _parts(profiler.drain())


def merge_sorted(tables: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Takes rows that are sorted by window and segment, and gives one for each."""
    rows = (row for table in tables for row in table.to_pylist())
    for (start, segment), parts in groupby(rows, lambda row: (row["start"], row["segment"])):
        merged: list[Profile] = []
        while more := [from_bytes(row["profile"]) for row in islice(parts, _AT_ONCE)]:
            merged = [merge(merged + more)]
        yield pa.record_batch([[start], [segment], [to_bytes(merged[0])]], schema=_MERGED)


def _parts(profiles: Mapping[ProfileKey, Profile]) -> pa.RecordBatch:
    rows = [
        {
            "start": key.start,
            "segment": segment_to_text(key.segment),
            "profile": to_bytes(profile),
            "day": day_of(key),
            "records": profile.records,
            "columns": [(path, column.present) for path, column in profile.columns.items()],
        }
        for key, profile in profiles.items()
    ]
    return pa.RecordBatch.from_pylist(rows, _PARTS)
