"""Deliver stored profiles to the configured sinks."""

import click

from stream.cli.options import config_option, drain_option
from stream.cli.overrides import with_options
from stream.cli.running import health_port_option, run_roles
from stream.config.root import Config
from stream.errors import Refused
from stream.runtime.roles import Role


@click.command(help=__doc__)
@config_option
@drain_option
@health_port_option
def command(config: Config, drain: bool, health_port: int | None) -> None:
    if not config.sinks:
        raise Refused("there is nowhere to deliver to: expected `sinks` in the config (-c FILE)")
    run_roles([Role.SINK], with_options(config, "health", port=health_port), drain)
