"""Reading and parsing with the usual libraries, and nothing else."""

import gc

from bench.job import Job
from bench.sides import feeds

gc.disable()


def messages(job: Job) -> int:
    return sum(map(len, getattr(feeds, job.work)(job)))


kafka = avro = protobuf = messages


def file(job: Job) -> int:
    import pyarrow
    from pyarrow import csv, parquet

    pyarrow.set_cpu_count(1)
    read = csv.read_csv if job.source.endswith(".csv") else parquet.read_table
    return len(read(job.source))
