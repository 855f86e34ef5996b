"""Load history from files into the store, and so to the sinks."""

from typing import TYPE_CHECKING

import click

from stream.cli.files import Reading, reading_options
from stream.cli.options import config_option, json_option
from stream.errors import Refused

if TYPE_CHECKING:
    from stream.config.root import Config
    from stream.runtime.backfill.loader import Outcome


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@config_option
@json_option
@click.option(
    "--as-new",
    is_flag=True,
    help="Load a file in full although it begins like one that is already loaded.",
)
@reading_options
def command(
    paths: tuple[str, ...], config: "Config", as_json: bool, as_new: bool, reading: Reading
) -> None:
    """Load files into a dataset's stored profiles, each record in the hour of its own time.

    Files are known by their content. A second run loads only what the first did not reach, or what
    was appended since.
    """
    import msgspec

    from stream.config.loading import validate
    from stream.config.root import Config
    from stream.quality.inspectors import inspectors_for
    from stream.runtime.backfill.loader import Backfill
    from stream.store.opening import open_store

    name, dataset = reading.name_in(config), reading.dataset(config)
    if name is None:
        raise Refused("name the dataset to load into with --dataset, or pass -c with a config")
    validate(Config, {"datasets": {name: {}}}, "--dataset")
    if dataset.time_field is None:
        raise Refused("history needs each record's time: give --time-field, or set `time_field`")
    inspectors = inspectors_for(dataset, name)

    with reading.files(paths) as files, open_store(config) as store:
        backfill = Backfill(config, store, name, dataset, inspectors)
        outcomes = [backfill.load(p, files.chunks(p, dataset), as_new) for p in files.paths]
    if as_json:
        click.echo(msgspec.json.encode({"dataset": name, "files": outcomes}))
    else:
        click.echo("\n".join(map(_describe, outcomes)))


def _describe(outcome: "Outcome") -> str:
    from stream.cli.tables import printable

    parts = [f"{outcome.loaded:,} records loaded"]
    if outcome.already_loaded:
        parts.append(f"{outcome.already_loaded:,} already loaded")
    for reason, count in outcome.skipped.items():
        parts.append(f"{count:,} skipped as {reason} (see line {outcome.skipped_lines[reason]:,})")
    return printable(f"{outcome.file}: {', '.join(parts)}")
