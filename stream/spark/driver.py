"""What runs on the driver, which sees names and merged profiles but never a record."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Unpack

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, DataType, MapType, StructType, VariantType

from stream.api.profiles import Moment, Profiles
from stream.api.settings import GranularityName, Settings, dataset_of, granularity_for
from stream.api.tables import require_unique
from stream.config.dataset import Dataset
from stream.errors import Refused
from stream.profile.admission import NameKind
from stream.profile.files import check_losses
from stream.profile.keys import (
    OVERFLOW,
    OVERFLOW_SEGMENT,
    UNSEGMENTED,
    ProfileKey,
    segment_from_text,
    segment_to_text,
)
from stream.profile.report import Report, roll_up
from stream.profile.stored import from_bytes
from stream.quality.inspectors import inspectors_for
from stream.runtime.logs import log_as_a_library
from stream.spark.executor import MERGED, PARTS, Chosen, Task, merge_sorted

_UNCAPPED = [OVERFLOW, segment_to_text(OVERFLOW_SEGMENT), segment_to_text(UNSEGMENTED)]


def profile(
    frame: DataFrame,
    *,
    granularity: GranularityName | None = None,
    timestamp: Moment | None = None,
    **settings: Unpack[Settings],
) -> Profiles:
    """Like `stream.api.profile`. Reads the frame once, or twice if it goes past a cap."""
    log_as_a_library()
    dataset = dataset_of(settings)
    windows = granularity_for(dataset, granularity, timestamp)
    inspectors_for(dataset)  # refuses a bad rule here, and not inside a task
    _vet(frame)
    report = _report(frame, Task(frame.columns, dataset, windows, time.time()))
    check_losses(report, windows)
    return Profiles(report) if timestamp is None else Profiles(report).at(timestamp)


def _vet(frame: DataFrame) -> None:
    if frame.isStreaming:
        raise Refused("profile a streaming DataFrame one micro-batch at a time, in foreachBatch")
    require_unique(frame.columns)
    for field in frame.schema:
        if _has_variant(field.dataType):
            raise Refused(f"column {field.name!r} holds a variant: cast it to a type, or drop it")


def _has_variant(kind: DataType) -> bool:
    match kind:
        case StructType():
            return any(_has_variant(field.dataType) for field in kind)
        case ArrayType():
            return _has_variant(kind.elementType)
        case MapType():
            return _has_variant(kind.valueType)
    return isinstance(kind, VariantType)


def _report(frame: DataFrame, task: Task) -> Report:
    """Each task caps names by itself. Only if together they have too many must they agree."""
    with _kept(_parts(frame, task)) as parts:
        chosen = _choose_names(parts, task.dataset)
        if chosen is None:
            return _merged(parts, task)
    return _merged(_parts(frame, replace(task, admission=chosen)), task)


def _parts(frame: DataFrame, task: Task) -> DataFrame:
    # mapInArrow takes a dot in a column's name for a path. The task puts the names back.
    plain = frame.toDF(*(f"c{number}" for number in range(len(frame.columns))))
    return plain.mapInArrow(task.profile, PARTS)


@contextmanager
def _kept(frame: DataFrame) -> Iterator[DataFrame]:
    try:
        yield frame.persist()
    finally:
        frame.unpersist()


def _choose_names(parts: DataFrame, dataset: Dataset) -> Chosen | None:
    """Of the names that tasks admitted, each day's commonest; None if all of them fit."""
    caps: dict[NameKind, int] = {"segments": dataset.max_segments, "columns": dataset.max_columns}
    columns = parts.select(sql.lit("columns"), "day", sql.explode("columns"))
    segments = parts.select(sql.lit("segments"), "day", "segment", "records")
    names = columns.union(segments).toDF("kind", "day", "name", "uses")
    by_use = Window.partitionBy("kind", "day").orderBy(sql.desc("uses"), "name")
    ranked = (
        names.where(~sql.col("name").isin(_UNCAPPED))
        .groupBy("kind", "day", "name")
        .agg(sql.sum("uses").alias("uses"))
        .select("kind", "day", "name", sql.row_number().over(by_use).alias("rank"))
        .where(sql.col("rank") <= max(caps.values()) + 1)
        .collect()
    )
    if all(rank <= caps[kind] for kind, _, _, rank in ranked):
        return None
    chosen: defaultdict[tuple[NameKind, int], set[str]] = defaultdict(set)
    for kind, day, name, rank in ranked:
        if rank <= caps[kind]:
            chosen[kind, day].add(name)
    return Chosen(dict(chosen))


def _merged(parts: DataFrame, task: Task) -> Report:
    key = ["start", "segment"]
    together = parts.select(*key, "profile").repartition(*key).sortWithinPartitions(*key)
    pairs = (
        (ProfileKey(start, segment_from_text(segment)), from_bytes(bytes(stored)))
        for start, segment, stored in together.mapInArrow(merge_sorted, MERGED).collect()
    )
    return roll_up(pairs, task.granularity, by_segment=True)
