"""Drift, for a person at a terminal."""

from rich.table import Table

from stream.cli.tables import console, printable, segment_label
from stream.quality.drift import Change
from stream.store.comparisons import Comparison, Drift

_MEASURES = {"ks": "KS", "hellinger": "Hellinger", "share": "share"}


def print_drift(dataset: str, drift: Drift, everything: bool) -> None:
    out = console()
    kind = "the reference " if isinstance(drift.baseline, str) else ""
    heading = f"{dataset}: {drift.span}, against {kind}{printable(drift.baseline)}"
    out.print(heading, style="bold", soft_wrap=True)
    for comparison in drift.comparisons:
        out.print(f"\n{_verdict(comparison)}", soft_wrap=True)
        if shown := [change for change in comparison.changes if everything or change.drifted]:
            out.print(_table(shown))
    if not drift.comparisons:
        out.print("Neither has any records.")
    for note in drift.notes:
        out.print(note, style="yellow")


def _verdict(comparison: Comparison) -> str:
    drifted = {change.column for change in comparison.changes if change.drifted}
    if not (comparison.records and comparison.baseline_records):
        outcome = "nothing to compare"
    else:
        outcome = f"{len(drifted):,} field(s) drifted" if drifted else "nothing drifted"
    sizes = f"{comparison.records:,} records against {comparison.baseline_records:,}"
    return ": ".join(filter(None, [segment_label(comparison.segment), sizes, outcome]))


def _table(changes: list[Change]) -> Table:
    table = Table.grid(padding=(0, 2), pad_edge=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for change in changes:
        score = f"{change.score:.2f} {_MEASURES[change.measure]}"
        table.add_row(score, printable(change.summary), style=None if change.drifted else "dim")
    return table
