"""whylogs 1.6.4 at its best: orjson, one large DataFrame, groupby, and no garbage collection."""

import gc
from itertools import chain

import pandas as pd
from whylogs.core import DatasetProfile

from bench.job import Job
from bench.sides import feeds

gc.disable()


def messages(job: Job) -> int:
    records = list(chain.from_iterable(getattr(feeds, job.work)(job)))
    return _profile(job, (pd.json_normalize if job.options["nested"] else pd.DataFrame)(records))


kafka = avro = protobuf = messages


def file(job: Job) -> int:
    return _profile(
        job, (pd.read_csv if job.source.endswith(".csv") else pd.read_parquet)(job.source)
    )


def frame(job: Job) -> int:
    return _profile(job, job.frame())


def _profile(job: Job, table: pd.DataFrame) -> int:
    keys = [table[field] for field in job.dataset.get("segments", [])]
    if time_field := job.dataset.get("time_field"):
        keys.append(pd.to_datetime(table[time_field], format="ISO8601").dt.floor("h"))
    for _, part in table.groupby(keys, sort=False, dropna=False) if keys else [(None, table)]:
        profile = DatasetProfile()
        profile.track(pandas=part)
        profile.view().serialize()
    return len(table)
