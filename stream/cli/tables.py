"""Profiles for a person at a terminal."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stream.decode.cells import Kind
from stream.profile.column import Column
from stream.profile.keys import Segment, iso_time
from stream.profile.profile import BAD_TIME, SKIPPED, Position, Profile
from stream.profile.report import Entry, Report
from stream.profile.verdicts import BROKE, RuleId, rule_labels, verdict_of
from stream.quality.words import percent, segment_name

_PIPE_WIDTH = 200
_VALUE_WIDTH = 24
_NARROW = 120
"""Below this width, a column's figures and top values share one cell."""
_FIGURES = ("min", "median", "max")


def console() -> Console:
    """Takes no text for markup, and does not squeeze tables that go to a file."""
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)


def printable(text: object) -> str:
    """Users' text with control characters spelled out, so that it cannot drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def segment_label(segment: Segment) -> str:
    return printable(segment_name(segment))


def print_report(report: Report, of_files: bool = False) -> None:
    out = console()
    for entry in report.entries:
        out.print(_heading(entry))
        out.print(_table(entry, narrow=out.width < _NARROW))
    if not report.entries:
        out.print("No records.")
    for name, count in report.totals.tallies_under("").items():
        if name.startswith((SKIPPED, BROKE)) or name == BAD_TIME:
            line = _tally_line(report.totals, name, count, of_files)
            out.print(line, style="yellow", soft_wrap=True)


def _heading(entry: Entry) -> Text:
    incorrect = verdict_of(entry.profile).incorrect
    parts = [
        "" if entry.start is None else iso_time(entry.start),
        segment_label(entry.segment),
        "1 record" if entry.profile.records == 1 else f"{entry.profile.records:,} records",
        f"{incorrect:,} incorrect" if incorrect else "",
        "(partial)" if entry.partial else "",
    ]
    return Text("  ".join(filter(None, parts)), style="bold")


def _table(entry: Entry, narrow: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("column", style="cyan", overflow="fold")
    table.add_column("type", overflow="fold")
    for heading in "null", "missing", "distinct", *(() if narrow else _FIGURES):
        table.add_column(heading, justify="right", overflow="fold")
    table.add_column("values" if narrow else "top values", overflow="fold")
    for path, column in sorted(entry.profile.columns.items()):
        chances = column.present + column.missing
        table.add_row(
            printable(path),
            _types(column),
            _share(column.null, chances),
            _share(column.missing, chances),
            f"{'' if column.distinct_is_exact else '~'}{column.distinct:,}"
            if column.distinct
            else "",
            *_values(column, narrow),
        )
    return table


def _values(column: Column, narrow: bool) -> list[Text | str]:
    figures = list(map(_number, (column.min, column.quantile(0.5), column.max)))
    top = Text("redacted", style="dim") if column.redacted else _top_values(column)
    if not narrow:
        return [*figures, top]
    if column.min is None:
        return [top]
    spread = ", ".join(map(" ".join, zip(_FIGURES, figures, strict=True)))
    return [f"{spread}; {top}" if column.types["string"] else spread]


def _types(column: Column) -> str:
    found = {name: count for name, count in column.types.items() if count}
    if len(found) == 1:
        return next(iter(found))
    commonest = sorted(found, key=lambda name: -found[name])
    return ", ".join(f"{name} {_share(found[name], sum(found.values()))}" for name in commonest)


def _share(count: int, total: int) -> str:
    return percent(count / total) if count else ""


def _number(value: float | None) -> str:
    if value is None:
        return ""
    if isinstance(value, int) or (value.is_integer() and abs(value) < 1e15):
        return str(int(value))
    return f"{value:.6g}"


def _top_values(column: Column) -> str:
    if column.types["boolean"] and not column.frequent:
        return f"true {percent(column.counts.true / column.types['boolean'])}"
    if not column.frequent and (bins := column.lengths(Kind.ARRAY)):
        shortest, longest = bins[0].shortest, bins[-1].longest
        return f"length {shortest:,}" + (f" to {longest:,}" if longest > shortest else "")
    shown = []
    for top in column.top(3):
        text = printable(top.value) or '""'
        text = text if len(text) <= _VALUE_WIDTH else text[: _VALUE_WIDTH - 1] + "…"
        shown.append(f"{text} ({'~' if top.at_most > top.at_least else ''}{top.at_most:,})")
    return ", ".join(shown)


def _tally_line(totals: Profile, name: str, count: int, of_files: bool) -> str:
    places = ", ".join(_place(at, of_files) for at in totals.examples.get(name, ()))
    line = f"{count:,} {_what_befell(totals, name)}"
    return printable(f"{line}, such as {places}" if places else line)


def _place(at: Position, of_files: bool) -> str:
    """What was backfilled from a file has no partition."""
    if of_files or at.partition < 0:
        return f"{at.topic}:{at.offset}"
    return f"{at.topic}[{at.partition}]@{at.offset}"


def _what_befell(totals: Profile, tally: str) -> str:
    if tally.startswith(BROKE):
        return f"broke {rule_labels(totals)[RuleId.parse(tally.removeprefix(BROKE))]}"
    return "had a bad time" if tally == BAD_TIME else tally.replace(SKIPPED, "skipped as ")
