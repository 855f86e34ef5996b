"""Run every role on this machine; --brokers and --topic need no config."""

from functools import partial

import click

from stream.cli.options import config_option, drain_option
from stream.cli.overrides import with_options, with_topics
from stream.cli.running import health_port_option, host_option, port_option, run_roles
from stream.config.root import Config
from stream.errors import Refused
from stream.runtime.roles import Role
from stream.runtime.service import Service


@click.command(help=__doc__)
@config_option
@click.option("--brokers", metavar="HOST:PORT", help="Kafka's bootstrap servers.")
@click.option("--topic", "topics", multiple=True, help="A topic to profile. Repeatable.")
@click.option(
    "--segment", "segments", metavar="FIELD", multiple=True, help="Split each --topic. Repeatable."
)
@click.option("--time-field", metavar="FIELD", help="Where each --topic's records hold their time.")
@drain_option
@host_option
@port_option
@health_port_option
def command(
    config: Config,
    brokers: str | None,
    topics: tuple[str, ...],
    segments: tuple[str, ...],
    time_field: str | None,
    drain: bool,
    host: str | None,
    port: int | None,
    health_port: int | None,
) -> None:
    if (segments or time_field) and not topics:
        raise Refused("--segment and --time-field go with --topic")
    if declared := config.datasets.keys() & topics:
        raise Refused(f"the config already has a dataset {min(declared)!r}: leave out its --topic")
    if not (topics or config.datasets):
        raise Refused("nothing to read: give --brokers and --topic, or a config with -c FILE")
    settings = {"segments": segments, "time_field": time_field}
    config = with_topics(config, brokers, dict.fromkeys(topics, settings))
    config = with_options(config, "serve", host=host, port=port)
    config = with_options(config, "health", port=health_port)
    run_roles(list(Role), config, drain, on_start=partial(_welcome, config))


def _welcome(config: Config, service: Service) -> None:
    first = next(iter(config.datasets))
    same_store = "-c FILE " if config.store or config.embedded.directory else ""
    click.echo(
        f"Profiling {', '.join(config.datasets)}. "
        f"Records show within {config.checkpoint_interval:g} s; Ctrl-C saves and stops.\n"
        f"  {service.serve_url}\n"
        f"  streamprofile show {same_store}{first}\n"
        f"  streamprofile status {same_store}".rstrip()
    )
