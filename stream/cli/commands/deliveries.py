"""List each sink's deliveries, and settle those in doubt."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

import click
import msgspec
from rich.table import Table
from rich.text import Text

from sinks.outbox import Delivery
from stream.cli.options import config_option, json_option
from stream.cli.tables import console, printable
from stream.config.root import Config
from stream.errors import Refused
from stream.profile.keys import iso_time
from stream.store.catalog import list_datasets
from stream.store.connection import Store
from stream.store.opening import open_store
from stream.store.outbox import Outbox

_ALL = "all"


@click.command(help=__doc__)
@config_option
@click.option("--sink", help="Only this sink.")
@click.option(
    "--delivered", metavar="ID", multiple=True, help="The receiver has it: forget it. Or `all`."
)
@click.option(
    "--send-again", metavar="ID", multiple=True, help="The receiver lacks it: send it. Or `all`."
)
@click.option(
    "--drop-sink", metavar="NAME", help="Delete all that waits for a sink that left the config."
)
@json_option
def command(
    config: Config,
    sink: str | None,
    delivered: tuple[str, ...],
    send_again: tuple[str, ...],
    drop_sink: str | None,
    as_json: bool,
) -> None:
    if sum(map(bool, [delivered, send_again, drop_sink])) > 1:
        raise click.UsageError("give only one of --delivered, --send-again and --drop-sink")
    if drop_sink in config.sinks:
        raise Refused(f"take {drop_sink} out of every role's config before dropping it")
    with open_store(config, create=False) as store:
        if drop_sink:
            for outbox in _outboxes(store, drop_sink):
                outbox.drop()
        outboxes = _outboxes(store, sink)
        for outbox, delivery in _in_doubt(outboxes, delivered):
            outbox.finish([delivery])
        for outbox, delivery in _in_doubt(outboxes, send_again):
            outbox.send_again([delivery])
        (_print_json if as_json else _print_tables)(outboxes)


def _outboxes(store: Store, only_sink: str | None) -> list[Outbox]:
    outboxes = [
        Outbox(store, dataset.keys.name, sink)
        for dataset in list_datasets(store)
        for sink in sorted(map(bytes.decode, store.call("SMEMBERS", dataset.keys.sinks)))
        if only_sink in (None, sink)
    ]
    if only_sink and not outboxes:
        raise Refused(f"the store holds nothing for a sink named {only_sink!r}")
    return outboxes


def _in_doubt(outboxes: Sequence[Outbox], ids: Collection[str]) -> list[tuple[Outbox, Delivery]]:
    doubts = {
        doubt.delivery.id: (outbox, doubt.delivery)
        for outbox in outboxes
        for doubt in outbox.doubts()
    }
    if unknown := sorted(set(ids) - doubts.keys() - {_ALL}):
        raise Refused(f"no delivery {unknown[0]} is in doubt, so nothing was changed")
    return [doubts[name] for name in (doubts if _ALL in ids else ids)]


def _print_json(outboxes: Sequence[Outbox]) -> None:
    entries = [
        {"sink": box.sink, "dataset": box.dataset, **asdict(box.figures()), "doubts": box.doubts()}
        for box in outboxes
    ]
    click.echo(msgspec.json.encode({"outboxes": entries}))


def _print_tables(outboxes: Sequence[Outbox]) -> None:
    table = Table("sink", "dataset", "unsealed hours", "waiting", "in doubt", "delivered", box=None)
    for outbox in outboxes:
        figures = outbox.figures()
        counts = figures.pending, figures.waiting, figures.in_doubt, figures.delivered
        table.add_row(outbox.sink, outbox.dataset, *(f"{count:,}" for count in counts))
    terminal = console()
    terminal.print(table if outboxes else "The store holds nothing for any sink.")
    for outbox in outboxes:
        for doubt in outbox.doubts():
            window = f"{outbox.dataset} from {iso_time(doubt.delivery.start)} to {outbox.sink}"
            transaction = f" (transaction {doubt.transaction})" if doubt.transaction else ""
            explanation = printable(f"{window}: {doubt.reason}{transaction}")
            terminal.print(Text(f"\n{doubt.delivery.id}\n  {explanation}"), soft_wrap=True)
