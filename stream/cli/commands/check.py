"""Check the config and every connection in it, and explain what fails."""

import click
import msgspec

from stream.cli.options import config_option, json_option
from stream.config.root import Config
from stream.runtime.checks import Verdict, run_checks

_COLOURS = {Verdict.OK: "green", Verdict.WARNING: "yellow", Verdict.FAILED: "red"}


@click.command(help=__doc__)
@config_option
@json_option
def command(config: Config, as_json: bool) -> None:
    findings = []
    for finding in run_checks(config):
        findings.append(finding)
        if not as_json:
            verdict = click.style(f"{finding.verdict:8}", _COLOURS[finding.verdict])
            click.echo(f"{verdict}{finding.subject}: {finding.detail}")
    failed = any(finding.verdict is Verdict.FAILED for finding in findings)
    if as_json:
        click.echo(msgspec.json.encode({"ok": not failed, "findings": findings}))
    if failed:
        raise click.exceptions.Exit(1)
