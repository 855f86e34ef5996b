"""Fails a command when too much of what it read is incorrect, as a CI job wants."""

from typing import TYPE_CHECKING, NamedTuple

import click

if TYPE_CHECKING:
    from stream.profile.profile import Profile

EXIT_CODE = 3


class Threshold(NamedTuple):
    limit: float
    in_percent: bool


class _PastThreshold(click.ClickException):
    exit_code = EXIT_CODE


def _threshold(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> Threshold | None:
    if text is None:
        return None
    try:
        limit = float(text[:-1]) if text.endswith("%") else int(text)
    except ValueError:
        limit = -1
    if not limit >= 0:
        raise click.BadParameter("expected a count such as 0, or a share such as 0.5%")
    return Threshold(limit, text.endswith("%"))


max_incorrect_option = click.option(
    "--max-incorrect",
    metavar="N|P%",
    callback=_threshold,
    help=f"Exit with {EXIT_CODE} if more records than this break a rule or cannot be decoded.",
)


def enforce(threshold: Threshold | None, totals: "Profile") -> None:
    from stream.profile.verdicts import verdict_of

    verdict = verdict_of(totals)
    if threshold is None or not verdict.incorrect:
        return
    percent = 100 * verdict.incorrect / verdict.judged
    if (percent if threshold.in_percent else verdict.incorrect) > threshold.limit:
        raise _PastThreshold(
            f"{verdict.incorrect:,} of {verdict.judged:,} records ({percent:.3g}%) are incorrect, "
            "which is past --max-incorrect"
        )
