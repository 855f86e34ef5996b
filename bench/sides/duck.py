"""DuckDB on one thread, with its approximate aggregates. Its results do not merge."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb.sqltypes import DuckDBPyType

from bench.job import Job

_NUMBERS = {"bigint", "ubigint", "hugeint", "double"}


def messages(job: Job) -> int:
    with TemporaryDirectory() as folder:
        lines = Path(folder, "messages.jsonl")
        with job.untimed(), lines.open("wb") as out:
            out.writelines(value + b"\n" for value in chain.from_iterable(job.batches()))
        # Objects stay objects, however sparse their keys.
        shapes = "map_inference_threshold=-1, field_appearance_threshold=0"
        return _summarize(
            job,
            f"read_ndjson('{lines}', ignore_errors=true, {shapes})",
        )


def file(job: Job) -> int:
    return _summarize(job, f"'{job.source}'")


def _summarize(job: Job, source: str) -> int:
    database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    table = database.sql(f"from {source}")
    aggregates = chain.from_iterable(
        _aggregates(f'"{name}"', kind)
        for name, kind in zip(table.columns, table.types, strict=True)
    )
    keys = [f'"{field}"' for field in job.dataset.get("segments", [])]
    if time_field := job.dataset.get("time_field"):
        keys.append(f"date_trunc('hour', {time_field}::timestamp)")
    rows = table.aggregate(", ".join(["count(*)", *aggregates]), ", ".join(keys)).fetchall()
    return sum(row[0] for row in rows)


def _aggregates(column: str, kind: DuckDBPyType) -> Iterator[str]:
    if kind.id == "struct":
        for name, child in kind.children:
            yield from _aggregates(f'{column}."{name}"', child)
        return
    yield f"count({column})"
    if kind.id in _NUMBERS:
        yield from (f"{name}({column})" for name in ("min", "max", "avg", "stddev"))
        yield f"approx_quantile({column}, [0.01, 0.5, 0.99])"
    if kind.id in _NUMBERS or kind.id == "varchar":
        yield f"approx_count_distinct({column})"
    if kind.id == "varchar":
        yield f"approx_top_k({column}, 10)"
