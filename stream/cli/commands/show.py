"""Print a dataset's stored profiles."""

import json
from typing import TYPE_CHECKING

import click

from stream.cli.options import (
    config_option,
    from_option,
    granularity_option,
    json_option,
    to_option,
)
from stream.errors import Refused

if TYPE_CHECKING:
    from stream.config.root import Config
    from stream.profile.keys import Granularity


@click.command()
@click.argument("dataset")
@config_option
@from_option
@to_option
@granularity_option
@click.option("--by-segment", is_flag=True, help="One profile for each segment, not their total.")
@click.option(
    "--uploaded",
    is_flag=True,
    help="Read what was uploaded to `serve`, where a consumed dataset has the same name.",
)
@json_option
def command(
    dataset: str,
    config: "Config",
    start: int | None,
    end: int | None,
    granularity: "Granularity",
    by_segment: bool,
    uploaded: bool,
    as_json: bool,
) -> None:
    """Print the stored profiles of DATASET, and where to find its latest skipped messages."""
    from stream.cli.stored import open_dataset
    from stream.cli.tables import print_report
    from stream.store.queries import Query, read_profiles

    if start is not None and end is not None and start >= end:
        raise Refused("--from must be earlier than --to")
    with open_dataset(config, dataset, uploaded) as (store, keys):
        answer = read_profiles(store, keys, Query(start, end, granularity, by_segment))
    if as_json:
        click.echo(json.dumps({"source": keys.namespace, **answer.to_json()}, allow_nan=False))
        return
    click.echo(f"{keys.name} ({keys.namespace})")
    print_report(answer.report)
    for note in answer.notes:
        click.echo(note)
