"""Options that several commands share. Each is a decorator, and gives its command a ready value."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from stream.config.root import Config
    from stream.profile.keys import Granularity


def _config(_context: click.Context, _option: click.Parameter, path: Path | None) -> "Config":
    from stream.config.loading import load_config

    return load_config(path)


def _granularity(_context: click.Context, _option: click.Parameter, name: str) -> "Granularity":
    from stream.profile.keys import Granularity

    return Granularity(name)


def epoch_seconds(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> int | None:
    """The callback of an option that takes an ISO 8601 time, in UTC where it has no offset."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("expected a time such as 2027-01-01 or 2027-01-01T10:00") from None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


config_option = click.option(
    "-c",
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="STREAMPROFILE_CONFIG",
    show_envvar=True,
    callback=_config,
    help="The YAML config file.",
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

granularity_option = click.option(
    "--granularity",
    type=click.Choice(["hour", "day", "week", "all"]),
    default="all",
    show_default=True,
    callback=_granularity,
    help="The length of each window.",
)

from_option = click.option(
    "--from",
    "start",
    metavar="TIME",
    callback=epoch_seconds,
    help="The start, as an ISO 8601 date or time (UTC unless it has an offset).",
)

to_option = click.option(
    "--to", "end", metavar="TIME", callback=epoch_seconds, help="The end, which is left out."
)

drain_option = click.option(
    "--drain", is_flag=True, help="Do what is there now, the current hour included, then exit."
)
