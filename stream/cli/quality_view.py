"""Quality rows as a trend for a person, and as files for other tools."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from rich import box
from rich.table import Table

from stream.cli.tables import console, segment_label
from stream.profile.keys import iso_time
from stream.quality.snapshots import Row, Subject

RECENT_DAYS = 30
_BAR_WIDTH = 20
_RULES_NAMED = 3
_ROWS_PER_BATCH = 10_000
_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "dataset": pa.string(),
        "day": pa.date32(),
        "segment": pa.string(),
        "rule": pa.string(),
        "rule_version": pa.string(),
        "records": pa.int64(),
        "undecodable": pa.int64(),
        "incorrect": pa.int64(),
        "share": pa.float64(),
        "revision": pa.int64(),
        "asof_timestamp": pa.timestamp("s", "UTC"),
    }
)


def export(rows: Iterable[Row], file_format: str, file: IO[bytes]) -> None:
    if file_format == "json":
        file.write(json.dumps({"rows": [row.to_json() for row in rows]}).encode() + b"\n")
        return
    writer = pyarrow.csv.CSVWriter if file_format == "csv" else pyarrow.parquet.ParquetWriter
    remaining = map(_flat, rows)
    with writer(file, _SCHEMA) as out:
        while batch := list(islice(remaining, _ROWS_PER_BATCH)):
            out.write_table(pa.Table.from_pylist(batch, _SCHEMA))


def _flat(row: Row) -> dict[str, Any]:
    """No cell can start a formula: names start with a letter or digit, and a segment with `{`."""
    fields = row.to_json()
    # Spreadsheets in some countries split on semicolons, in quotes or not.
    segment = json.dumps(fields["segment"], ensure_ascii=False).replace(";", r"\u003b")
    return fields | {"day": row.day, "segment": segment, "asof_timestamp": row.asof}


def print_trend(rows: Iterable[Row], only_recent: bool) -> None:
    """A run of days with no messages takes one line, and counts as one day."""
    days = [list(of_day) for _, of_day in groupby(rows, lambda row: row.day)]
    stretches = list(_joining_empty_days(days))
    shown = stretches[-RECENT_DAYS:] if only_recent else stretches
    out = console()
    if not shown:
        out.print("No messages.")
        return
    worst = max(row.verdict.share or 0 for _, of_day in shown for row in of_day if _is_sum(row))
    table = Table("day", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in "records", "incorrect", "share":
        table.add_column(heading, justify="right", no_wrap=True)
    for heading in "", "why", "as of":
        table.add_column(heading, overflow="fold")
    for last, of_day in shown:
        for _, group in groupby(of_day, lambda row: row.subject.segment):
            related = list(group)
            for row in filter(_is_sum, related):
                why = _why(row, related)
                table.add_row(_label(row, last), *_figures(row, worst), why, _age(row))
    out.print(table)
    if len(shown) < len(stretches):
        out.print(f"It has figures from {days[0][0].day}: see them with --from.")


def _joining_empty_days(days: Iterable[list[Row]]) -> Iterator[tuple[date, list[Row]]]:
    """The last day of each stretch, and the rows of its first."""
    for busy, run in groupby(days, lambda of_day: any(row.verdict.judged for row in of_day)):
        found = list(run)
        yield from ((d[0].day, d) for d in found) if busy else [(found[-1][0].day, found[0])]


def _is_sum(row: Row) -> bool:
    return row.subject.rule is None


def _label(row: Row, last: date) -> str:
    if row.subject.segment:
        return "  " + segment_label(row.subject.segment)
    return f"{row.day}" if last == row.day else f"{row.day} to {last}"


def _figures(row: Row, worst: float) -> list[str]:
    verdict, share = row.verdict, row.verdict.share
    percent = "" if share is None else "<0.01%" if 0 < share < 0.0001 else f"{share:.2%}"
    bar = "█" * round(_BAR_WIDTH * share / worst) if share else ""
    return [f"{verdict.records:,}", f"{verdict.incorrect:,}", percent, bar]


def _why(total: Row, related: Sequence[Row]) -> str:
    """The commonest causes, as they stood in the total's revision."""
    counts: dict[Subject, int] = {}
    for row in related:
        if total.revision is None or 0 < (row.revision or 0) <= total.revision:
            counts[row.subject] = row.verdict.incorrect
    causes = [(subject.rule.name, n) for subject, n in counts.items() if subject.rule]
    causes.append(("undecodable", total.verdict.undecodable))
    commonest = sorted((cause for cause in causes if cause[1]), key=lambda cause: -cause[1])
    named = [f"{name} {count:,}" for name, count in commonest[:_RULES_NAMED]]
    return ", ".join(named + ["…"] * (len(commonest) > _RULES_NAMED))


def _age(row: Row) -> str:
    if row.revision is None:
        return "now"
    return iso_time(row.asof) + (f" (revision {row.revision})" if row.revision > 1 else "")
