"""The `streamprofile` command. Each module in `commands/` is a subcommand, imported when run."""

import ast
import atexit
import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from sinks.errors import SinkError
from stream.errors import Refused, Unavailable

_COMMANDS = Path(__file__).with_name("commands")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in _COMMANDS.glob("[!_]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"stream.cli.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        _spare_needless_work()
        try:
            return super().invoke(ctx)
        except (Refused, Unavailable, SinkError) as error:
            raise click.ClickException(str(error)) from None


def _spare_needless_work() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle math threads spin
    gc.set_threshold(10_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # the system takes the memory back sooner than a collection would


def _summary(name: str) -> str:
    """The first line of a command's module docstring, read without importing the module."""
    module = ast.parse((_COMMANDS / f"{name}.py").read_bytes())
    return (ast.get_docstring(module) or "").partition("\n")[0]


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamprofile")
def main() -> None:
    """What is in your Kafka topics, hour by hour and segment by segment.

    New here? Try `streamprofile demo`.
    """
    from stream.runtime.logs import configure_logging

    configure_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text need not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
