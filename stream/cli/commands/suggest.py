"""Write a starting set of rules, from stored profiles or from files."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream.cli.files import Reading, reading_options
from stream.cli.options import config_option, from_option, to_option
from stream.errors import Refused

if TYPE_CHECKING:
    from stream.config.root import Config
    from stream.profile.report import Report

_SIGNS_OF_FILES = "/\\*?["


@click.command()
@click.argument("sources", metavar="DATASET | FILE...", nargs=-1, required=True)
@config_option
@from_option
@to_option
@reading_options
def command(
    sources: tuple[str, ...], config: "Config", start: int | None, end: int | None, reading: Reading
) -> None:
    """Print rules, as YAML for the config, that all of the data passes.

    They describe the data as it is, faults included: read them before you rely on them.
    """
    from stream.cli.yaml_text import to_yaml
    from stream.config.dataset import Dataset
    from stream.profile.files import report_of
    from stream.profile.profile import merge
    from stream.quality.suggestions import name_from, suggest_rules

    if len(sources) == 1 and _names_a_dataset(sources[0], config):
        name = sources[0]
        dataset, report = config.datasets.get(name, Dataset()), _stored(name, config, start, end)
    elif start is not None or end is not None:
        raise Refused("--from and --to are for a stored dataset, not for files")
    else:
        name = reading.name_in(config) or name_from(Path(sources[0]).name.partition(".")[0])
        dataset = reading.dataset(config)
        with reading.files(sources) as files:
            report = report_of(files.batches(dataset), dataset)
    if not report.entries:
        raise Refused("there are no records to learn from")

    profile = merge(entry.profile for entry in report.entries)
    click.echo(f"# All {profile.records:,} records that were profiled pass these rules.")
    click.echo(to_yaml({"datasets": {name: {"rules": suggest_rules(profile, dataset)}}}), nl=False)


def _names_a_dataset(source: str, config: "Config") -> bool:
    if source in config.datasets:
        return True
    return not (source == "-" or set(source) & set(_SIGNS_OF_FILES) or Path(source).exists())


def _stored(name: str, config: "Config", start: int | None, end: int | None) -> "Report":
    from stream.cli.stored import open_dataset
    from stream.store.queries import Query, read_profiles

    try:
        with open_dataset(config, name) as (store, keys):
            return read_profiles(store, keys, Query(start, end)).report
    except Refused as error:
        raise Refused(f"there is no file {name!r}, and {error}") from None
