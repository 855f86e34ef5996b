"""Profiles whatever holds records in this process."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from os import PathLike
from typing import Any, Protocol, Unpack

import numpy as np

from stream.api.profiles import Moment, Profiles
from stream.api.settings import GranularityName, Settings, dataset_of, granularity_for
from stream.api.slicing import Slicer
from stream.config.dataset import Dataset
from stream.decode.batch import Batch, Messages
from stream.decode.formats import decoder_for
from stream.decode.records import to_json
from stream.errors import Refused
from stream.profile.files import report_of
from stream.quality.inspectors import inspectors_for
from stream.runtime.logs import log_as_a_library


class Table(Protocol):
    """A pandas or polars DataFrame, an Arrow table, or anything else that streams Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def profile(
    data: Iterable[Mapping[str, Any]] | Table,
    *,
    granularity: GranularityName | None = None,
    timestamp: Moment | None = None,
    **settings: Unpack[Settings],
) -> Profiles:
    """One profile for each window and segment. The data is read once, a slice at a time.

    Either `time_field` says when each record happened, or `timestamp` dates them all.
    """
    log_as_a_library()
    dataset = dataset_of(settings)
    windows = granularity_for(dataset, granularity, timestamp)
    found = Profiles(report_of(_batches(data, dataset), dataset, windows, inspectors_for(dataset)))
    return found if timestamp is None else found.at(timestamp)


def _batches(data: Any, dataset: Dataset) -> Iterator[Batch]:
    if _is_frame_of("pyspark.sql", data):
        raise Refused("profile a Spark DataFrame on its executors, with stream.spark.profile")
    if _is_frame_of("pandas", data):
        from stream.api.pandas_frames import pandas_batches

        return pandas_batches(data)
    if hasattr(data, "__arrow_c_stream__"):
        from stream.api.tables import arrow_batches, polars_batches

        return polars_batches(data) if _is_frame_of("polars", data) else arrow_batches(data)
    if isinstance(data, Mapping | str | bytes | PathLike) or not isinstance(data, Iterable):
        raise Refused(
            f"cannot profile a {type(data).__name__}: expected an iterable of dicts, such as "
            "[record], or a pandas, polars or Arrow table"
        )
    return _record_batches(iter(data), dataset)


def _is_frame_of(library: str, data: object) -> bool:
    """Imports nothing: a library that is not loaded has made no DataFrame."""
    return library in sys.modules and isinstance(data, sys.modules[library].DataFrame)


def _record_batches(records: Iterator[object], dataset: Dataset) -> Iterator[Batch]:
    decoder, slicer = decoder_for(dataset), Slicer()
    while documents := list(map(to_json, islice(records, slicer.rows))):
        offsets = np.arange(len(documents)) + slicer.position
        yield slicer.passed(decoder.decode(Messages.numbered("records", documents, offsets)))
