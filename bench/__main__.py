"""Prints Markdown tables, and fails if a target is missed."""

from collections.abc import Sequence

import click

from bench import accuracy, commands, contest, downstream, freshness, verdict
from bench.cases import CASES, MILLION
from bench.inputs import Workshop
from stream.runtime.logs import configure_logging

_STUDIES = {
    "growth": contest.growth,
    "consumers": commands.consumers,
    "start-up": commands.start_up,
    "fabrication": commands.fabrication,
    "downstream": downstream.store_and_sink,
    "freshness": freshness.delays,
    "accuracy": accuracy.errors,
}
_NAMES = [*(case.name for case in CASES), *_STUDIES]


def _print_row(cells: Sequence[str]) -> None:
    click.echo(f"| {' | '.join(cells)} |")


def _print_headings(headings: Sequence[str]) -> None:
    click.echo()
    _print_row(headings)
    _print_row(["---", *["--:"] * (len(headings) - 1)])


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_NAMES))
@click.option("--scale", default=1.0, help="Multiplies the large sizes.")
@click.option("--peers/--no-peers", default=True, help="Also time whylogs, the floor and DuckDB.")
def main(names: Sequence[str], scale: float, peers: bool) -> None:
    """Times NAMES, or everything."""
    names = names or _NAMES
    configure_logging()  # to standard error, away from the tables
    with Workshop() as workshop:
        race = contest.Contest(workshop, peers)
        _print_headings(contest.HEADINGS)
        for case in CASES:
            if case.name in names:
                _print_row(race.row(case, contest.SMALL))
                _print_row(race.row(case, round(case.records * scale)))
        verdicts = race.verdicts
        for name, study in _STUDIES.items():
            if name in names:
                verdicts += study(workshop, round(MILLION * scale))
    _print_headings(verdict.HEADINGS)
    for each in verdicts:
        _print_row(each.row())
    raise SystemExit(not all(each.met for each in verdicts))


main()
