"""Show the stored offsets, or reset them."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import cast

import click
import msgspec
from rich.table import Column, Table

from stream.cli.options import config_option, epoch_seconds, json_option
from stream.cli.overrides import with_topics
from stream.cli.tables import console
from stream.config.root import Config
from stream.consume.cluster import Cluster
from stream.consume.offsets import Selection, Standing, halts, survey
from stream.consume.reset import Change, Reset, Target
from stream.errors import Refused
from stream.profile.keys import iso_time
from stream.store.checkpoints import Checkpoints, Gap
from stream.store.opening import open_store

_PLACES = ("earliest", "latest", "mirror", "stored")
_GAPS_SHOWN = 10


def _target(context: click.Context, option: click.Parameter, text: str | None) -> Target | None:
    if text is None or text in _PLACES:
        return cast(Target | None, text)
    if text.isdecimal():
        return int(text)
    try:
        return datetime.fromtimestamp(epoch_seconds(context, option, text) or 0, UTC)
    except click.BadParameter:
        raise click.BadParameter(
            f"expected {', '.join(_PLACES)}, an offset, or a time such as 2027-01-01T10:00"
        ) from None


@click.command()
@click.argument("action", type=click.Choice(["show", "reset"]), default="show")
@click.argument("dataset", required=False)
@config_option
@click.option("--brokers", metavar="HOST:PORT", help="After `run --brokers`: DATASET is a topic.")
@click.option("--to", "target", metavar="PLACE", callback=_target, help="Where to reset to.")
@click.option("--topic", help="Only this topic.")
@click.option("--partition", type=click.IntRange(0), help="Only this partition.")
@click.option("--dry-run", is_flag=True, help="Say what a reset would do, and change nothing.")
@json_option
def command(
    action: str,
    dataset: str | None,
    config: Config,
    brokers: str | None,
    target: Target | None,
    topic: str | None,
    partition: int | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Show the stored offsets, or reset those of a DATASET. Consumers may keep running.

    A reset moves offsets and removes no counts: what is read again is counted again.

    \b
    PLACE is one of:
      earliest, latest   the start or the end of each partition
      mirror             the offsets that the group last committed to Kafka
      stored             the store's own, which only lifts a halt
      2027-01-01T10:00   the first message from that time on
      1500               an offset
    """
    if action == "reset" and (dataset is None or target is None):
        raise click.UsageError("a reset needs a DATASET and --to")
    if action == "show" and (target is not None or dry_run):
        raise click.UsageError("--to and --dry-run go with `offsets reset DATASET`")
    if brokers:
        config = with_topics(config, brokers, {dataset: {}} if dataset else {})
    if not config.datasets:
        raise Refused(
            "no datasets: add -c with the config that the consumers use or, after `run --brokers`, "
            f"use `offsets {action} TOPIC --brokers HOST:PORT`"
        )
    if dataset is not None and dataset not in config.datasets:
        raise Refused(f"no dataset {dataset!r}: the config has {', '.join(config.datasets)}")
    cluster = Cluster(config)
    selection = Selection(topic, partition)
    with open_store(config, create=action == "reset") as store:
        if dataset is not None and target is not None:
            reset = Reset(cluster, store, dataset, target, selection)
            _print_changes(reset.plan() if dry_run else reset.apply(), dry_run, as_json)
            return
        names = [dataset] if dataset else list(config.datasets)
        standings = [at for at in survey(cluster, store) if at.dataset in names and at in selection]
        gaps = [gap for name in names for gap in Checkpoints(store, name).gaps()]
        _print_standings(cluster.group, standings, gaps, as_json)


def _print_standings(group: str, standings: list[Standing], gaps: list[Gap], as_json: bool) -> None:
    if as_json:
        partitions = [asdict(at) | {"lag": at.lag} for at in standings]
        click.echo(msgspec.json.encode({"group": group, "partitions": partitions, "gaps": gaps}))
        return
    click.echo(f"Group {group}")
    _print_table(
        ["stored", "mirror", "earliest", "end", "lag"],
        [(at, [at.stored, at.mirrored, at.earliest, at.end, at.lag]) for at in standings],
    )
    for gap in gaps[:_GAPS_SHOWN]:
        click.echo(
            f"Gap, seen {iso_time(gap.noticed_at)}: Kafka deleted offsets {gap.start} to "
            f"{gap.end - 1} of {gap.topic}, partition {gap.partition}, before they were read."
        )
    for line in halts(standings):
        click.echo(line)


def _print_changes(changes: list[Change], dry_run: bool, as_json: bool) -> None:
    if as_json:
        partitions = [asdict(change.before) | {"to": change.offset} for change in changes]
        click.echo(msgspec.json.encode({"dry_run": dry_run, "partitions": partitions}))
        return
    _print_table(
        ["from", "to", "read again", "passed over"],
        [(c.before, [c.before.stored, c.offset, c.repeated, c.skipped]) for c in changes],
    )
    click.echo(
        "Nothing was changed."
        if dry_run
        else "Reset. Running consumers follow by their next checkpoint."
    )


def _print_table(headings: list[str], rows: list[tuple[Standing, list[int | None]]]) -> None:
    figures = [Column(heading, justify="right") for heading in ["partition", *headings]]
    table = Table("dataset", Column("topic", overflow="fold"), *figures, box=None)
    for at, numbers in rows:
        cells = ["-" if number is None else str(number) for number in [at.partition, *numbers]]
        table.add_row(at.dataset, at.topic, *cells)
    console().print(table if rows else "Kafka has none of these topics.")
