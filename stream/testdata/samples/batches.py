"""Samples of a run of batches, such as files give."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from stream.config.dataset import Dataset
from stream.decode.batch import Batch, Messages
from stream.decode.json.decoder import JsonDecoder
from stream.decode.records import to_json
from stream.kernels import Ints
from stream.profile.files import report_of
from stream.profile.privacy import redact_record
from stream.profile.profile import Profile, merge
from stream.profile.profiler import Inspector
from stream.testdata.samples.rows import keys_of
from stream.testdata.samples.sampler import Sampler
from stream.testdata.samples.selection import Selection, select
from stream.testdata.samples.strategies import empty_sample

_BATCH_RECORDS = 5000


def sample_batches(batches: Iterable[Batch], dataset: Dataset) -> tuple[Selection, Profile]:
    """The sample that the dataset's settings ask for, and the profile of the whole."""
    assert dataset.sample
    sampler = Sampler(dataset, clock=lambda: 0)
    whole = total_profile(batches, dataset, [sampler])
    sample = next(iter(sampler.drain().values()), empty_sample(dataset.sample))
    return select(sample, dataset.sample), whole


def distinct_keys(batches: Iterable[Batch], fields: Sequence[str]) -> Ints:
    keys = [np.unique(keys_of(batch, field)[1]) for batch in batches for field in fields]
    return np.unique(np.concatenate([np.empty(0, np.int64), *keys]))


def join_batches(
    batches: Iterable[Batch], dataset: Dataset, field: str, keys: Ints
) -> tuple[Selection, Profile]:
    """Every record whose field is among one or more sorted keys, and the profile of the whole."""
    records: list[bytes] = []
    unmatched = np.ones(len(keys), np.bool_)

    def picking() -> Iterator[Batch]:
        for batch in batches:
            rows, values = keys_of(batch, field)
            places = np.searchsorted(keys, values) % len(keys)
            hits = keys[places] == values
            unmatched[places[hits]] = False
            records.extend(redacted_rows(batch, rows[hits], dataset))
            yield batch

    whole = total_profile(picking(), dataset)
    note = f"{unmatched.sum():,} of {len(keys):,} keys match no record"
    return Selection(records, whole.records, [note] if unmatched.any() else []), whole


def total_profile(
    batches: Iterable[Batch], dataset: Dataset, inspectors: Sequence[Inspector] = ()
) -> Profile:
    plain = dataset.model_copy(update={"segments": (), "time_field": None})
    report = report_of(batches, plain, inspectors=inspectors)
    return merge(entry.profile for entry in report.entries)


def renumbered(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Counts rows from 0, so that a sample does not depend on the names or format of files."""
    first = 0
    for batch in batches:
        yield replace(batch, messages=Messages.numbered("", (), first + np.arange(len(batch))))
        first += len(batch)


def batches_of(records: Sequence[bytes]) -> Iterator[Batch]:
    for first in range(0, len(records), _BATCH_RECORDS):
        some = records[first : first + _BATCH_RECORDS]
        yield JsonDecoder().decode(Messages.numbered("", some, first + np.arange(len(some))))


def redacted_rows(batch: Batch, rows: Ints, dataset: Dataset) -> list[bytes]:
    records = batch.records(rows.tolist()) if len(rows) else []
    return [to_json(redact_record(record, dataset)) for record in records]
