"""Profile files, with no Kafka or store."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream.cli.files import Reading, reading_options
from stream.cli.options import config_option, granularity_option, json_option
from stream.cli.threshold import Threshold, enforce, max_incorrect_option
from stream.errors import Refused

if TYPE_CHECKING:
    from stream.config.dataset import Dataset
    from stream.config.root import Config
    from stream.profile.keys import Granularity
    from stream.profile.report import Report


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@config_option
@granularity_option
@json_option
@click.option(
    "--whylogs",
    "whylogs_folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write each profile to this folder as a whylogs file.",
)
@click.option(
    "--html",
    "html_file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the dashboard's views as one self-contained page.",
)
@max_incorrect_option
@reading_options
def command(
    paths: tuple[str, ...],
    config: "Config",
    granularity: "Granularity",
    as_json: bool,
    whylogs_folder: Path | None,
    html_file: Path | None,
    max_incorrect: Threshold | None,
    reading: Reading,
) -> None:
    """Profile JSON Lines, JSON, CSV, TSV or Parquet files, compressed or not.

    FILE is a path, a folder, a glob, or - for standard input. With segments, there is one profile
    for each segment and none for their total.
    """
    from stream.cli.tables import print_report
    from stream.profile.files import report_of
    from stream.quality.inspectors import inspectors_for

    dataset = reading.dataset(config)
    with reading.files(paths) as files:
        report = report_of(files.batches(dataset), dataset, granularity, inspectors_for(dataset))
    if whylogs_folder:
        from stream.api.folder import write_folder

        write_folder(report.entries, whylogs_folder)
    if html_file:
        _write_html(report, granularity, paths, html_file)
    if as_json:
        _print_json(report, dataset)
    else:
        print_report(report, of_files=True)
    enforce(max_incorrect, report.totals)


def _print_json(report: "Report", dataset: "Dataset") -> None:
    from stream.testdata.fabricate.measure import JSON_KEY, measure
    from stream.testdata.fabricate.times import Clues

    spec = measure(report.entries, Clues(dataset.time_field, dataset.time_format))
    click.echo(json.dumps({**report.to_json(), JSON_KEY: spec}, allow_nan=False))


def _write_html(
    report: "Report", granularity: "Granularity", paths: tuple[str, ...], file: Path
) -> None:
    from stream.web.dashboard.export import report_page

    first = "standard input" if paths[0] == "-" else click.format_filename(paths[0], shorten=True)
    title = (first or "files") + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    try:
        file.write_text(report_page(title, report, granularity), encoding="utf-8")
    except OSError as error:
        raise Refused(f"cannot write {file}: {error.strerror}") from None
