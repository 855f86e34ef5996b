"""Print or export how many records were incorrect each day, and why."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any

import click

from stream.cli.options import config_option, json_option
from stream.errors import Refused

if TYPE_CHECKING:
    from stream.config.root import Config
    from stream.store.quality import QualityQuery

FORMATS = ("csv", "parquet", "json")
MAX_RECORDS = 100_000


def _day(_context: click.Context, _option: click.Parameter, text: str | None) -> date | None:
    if text is None:
        return None
    with suppress(ValueError):
        if date.min < (day := date.fromisoformat(text)) < date.max:
            return day
    raise click.BadParameter("expected a day such as 2027-01-01")


_day_option = partial(click.option, metavar="DAY", callback=_day)


@click.command()
@click.argument("dataset")
@config_option
@_day_option("--from", "first", help="The first day, such as 2027-01-01.")
@_day_option("--to", "end", help="The end, which is left out.")
@click.option("--by-segment", is_flag=True, help="Each segment's figures too.")
@click.option("--history", is_flag=True, help="Every revision, not only the latest.")
@json_option
@click.option("--format", "file_format", type=click.Choice(FORMATS), help="Export the rows.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file, in the format that its name ends with.",
)
@click.option("--examples", is_flag=True, help="Fetch a few incorrect and skipped messages.")
@_day_option("--records", "day", help="Fetch this day's incorrect records.")
@click.option("--rule", help="With --examples or --records: only those that break this rule.")
@click.option(
    "--limit",
    type=click.IntRange(1, MAX_RECORDS),
    default=1000,
    show_default=True,
    help="The most messages to fetch.",
)
def command(
    dataset: str,
    config: "Config",
    first: date | None,
    end: date | None,
    by_segment: bool,
    history: bool,
    as_json: bool,
    file_format: str | None,
    output: Path | None,
    examples: bool,
    day: date | None,
    rule: str | None,
    limit: int,
) -> None:
    """Print the daily trend of incorrect records in DATASET, or export its rows.

    Days are in the dataset's time zone. --examples and --records read Kafka, and write JSON Lines
    with the dataset's redaction applied.
    """
    from stream.store.quality import QualityQuery

    if first and end and first >= end:
        raise Refused("--from must be earlier than --to")
    last = end - timedelta(1) if end else date.max
    query = QualityQuery(first or date.min, last, by_segment, history)
    if not (examples or day):
        if rule:
            raise Refused("--rule goes with --examples or --records")
        _figures(
            config, dataset, query, _format("json" if as_json else file_format, output), output
        )
    elif examples and day:
        raise Refused("give --examples or --records, not both")
    elif {file_format, output and output.suffix[1:].lower()} & {"csv", "parquet"}:
        raise Refused("messages are written as JSON Lines, not as CSV or Parquet")
    elif dataset not in config.datasets:
        raise Refused(f"pass -c with a config that has the dataset {dataset!r}, to redact it by")
    elif day:
        from stream.consume.incorrect import scan_incorrect

        with closing(scan_incorrect(config, dataset, day, rule)) as found:
            _write_lines(found, limit, output)
    else:
        _write_lines(_examples(config, dataset, query, rule), limit, output)


def _format(named: str | None, output: Path | None) -> str | None:
    if named == "parquet" and output is None:
        raise Refused("Parquet needs a file: give --output")
    if named or output is None:
        return named
    if (suffix := output.suffix[1:].lower()) not in FORMATS:
        raise Refused(f"cannot tell the format of {output}: give --format")
    return suffix


def _figures(
    config: "Config", name: str, query: "QualityQuery", file_format: str | None, output: Path | None
) -> None:
    from stream.cli.quality_view import export, print_trend
    from stream.cli.stored import open_dataset
    from stream.config.dataset import Dataset
    from stream.store.quality import read_quality

    with open_dataset(config, name) as (store, keys):
        rows = read_quality(store, keys, config.datasets.get(name, Dataset()), query, time.time())
        if file_format is None:
            print_trend(rows, only_recent=query.first == date.min)
            return
        with _writing(output) as file:
            export(rows, file_format, file)


def _examples(
    config: "Config", name: str, query: "QualityQuery", rule: str | None
) -> Iterable[dict[str, Any]]:
    from stream.cli.stored import open_dataset
    from stream.clock import DAY
    from stream.consume.incorrect import fetch_examples
    from stream.profile.verdicts import rule_verdicts
    from stream.quality.days import utc_start
    from stream.store.queries import Query, read_profiles

    # Examples are kept by UTC day.
    span = Query(utc_start(query.first), utc_start(query.last) + DAY)
    with open_dataset(config, name) as (store, keys):
        answer = read_profiles(store, keys, span)
    totals = answer.report.totals
    known = {*config.datasets[name].rules, *(judged.name for judged in rule_verdicts(totals))}
    if rule is not None and rule not in known:
        raise Refused(f"{name} has no rule {rule!r}. It has: {', '.join(sorted(known)) or 'none'}")
    return fetch_examples(config, name, totals, rule)


def _write_lines(messages: Iterable[dict[str, Any]], limit: int, output: Path | None) -> None:
    written = 0
    with _writing(output) as file:
        for message in islice(messages, limit):
            file.write(json.dumps(message).encode() + b"\n")
            written += 1
    more = ", which is the --limit: there may be more" if written == limit else ""
    click.echo(f"Found {written:,} message(s){more}.", err=True)


@contextmanager
def _writing(output: Path | None) -> Iterator[IO[bytes]]:
    """The file is not touched until all is read, so that an outage leaves no partial export."""
    if output is None:
        yield sys.stdout.buffer
        return
    try:
        with TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            with output.open("wb") as file:
                copyfileobj(spool, file)
    except OSError as error:
        raise Refused(f"cannot write {output}: {error.strerror}") from None
