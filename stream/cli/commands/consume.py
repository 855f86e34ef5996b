"""Profile topics into the store, as one of any number of consumers."""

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
    if config.store is None:
        raise Refused(
            "consume needs `store` in its config, such as redis://localhost:6379/0: consumers "
            "with private stores would each count everything. On one machine, use `run`"
        )
    run_roles([Role.CONSUME], with_options(config, "health", port=health_port), drain)
