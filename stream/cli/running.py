"""What the commands that run roles have in common: options, signals and the exit."""

import faulthandler
import signal
from collections.abc import Callable, Collection

import click

from stream.config.root import Config
from stream.errors import Unavailable
from stream.runtime.roles import Role
from stream.runtime.service import Service
from stream.store.opening import open_store

_EXIT_SECONDS = 9.5
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_PORT = click.IntRange(0, 65535)

health_port_option = click.option(
    "--health-port", type=_PORT, help="The port of /healthz and /metrics.  [default: a free one]"
)
host_option = click.option("--host", help="The address to serve on.  [default: 127.0.0.1]")
port_option = click.option("--port", type=_PORT, help="The port to serve on.  [default: 8080]")


def run_roles(
    roles: Collection[Role],
    config: Config,
    drain: bool = False,
    on_start: Callable[[Service], None] = lambda service: None,
) -> None:
    """Returns once drained, or after SIGTERM or Ctrl-C. Raises if a worker cannot go on."""
    interrupt_on_stop_signals()
    try:
        with open_store(config, create=Role.SERVE in roles) as store:
            service = Service(roles, config, store)
            with service.running():
                if drain:
                    service.drain()
                else:
                    on_start(service)
                    service.wait()
    except KeyboardInterrupt:
        if drain:
            raise Unavailable("stopped before all was drained; run it again to go on") from None


def interrupt_on_stop_signals() -> None:
    """Only the main thread is interrupted, and only once, so workers close undisturbed."""

    def interrupt(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        # If closing hangs, this prints where, and exits. No exit can lose or repeat a count.
        faulthandler.dump_traceback_later(_EXIT_SECONDS, exit=True)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        signal.signal(number, interrupt)
