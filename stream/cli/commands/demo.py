"""Run the whole system on generated orders, with nothing else installed."""

import math
from contextlib import suppress

import click

from stream.cli.demo.system import running_demo
from stream.cli.demo.view import watch
from stream.cli.running import interrupt_on_stop_signals, port_option
from stream.profile.profiler import warm_up


@click.command(help=__doc__)
@click.option(
    "--duration",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    help="Stop after this long.  [default: until Ctrl-C]",
)
@port_option
def command(duration: float | None, port: int | None) -> None:
    click.echo("Starting. The very first time, compiling the kernels takes a little while.")
    warm_up()  # once, and not in every child at the same time
    interrupt_on_stop_signals()
    with suppress(KeyboardInterrupt), running_demo(port) as demo:
        watch(demo, duration or math.inf)
