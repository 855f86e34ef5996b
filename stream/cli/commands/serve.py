"""Serve the upload API, the query API and the dashboard."""

import click

from stream.cli.options import config_option
from stream.cli.overrides import with_options
from stream.cli.running import health_port_option, host_option, port_option, run_roles
from stream.config.root import Config
from stream.runtime.roles import Role


@click.command(help=__doc__)
@config_option
@host_option
@port_option
@health_port_option
def command(config: Config, host: str | None, port: int | None, health_port: int | None) -> None:
    config = with_options(config, "serve", host=host, port=port)
    run_roles([Role.SERVE], with_options(config, "health", port=health_port))
