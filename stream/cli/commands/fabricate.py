"""Invent records that follow production's profiles, or check test data against them."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from stream.cli.options import config_option, epoch_seconds

if TYPE_CHECKING:
    from stream.config.dataset import Dataset
    from stream.config.root import Config
    from stream.testdata.fabricate.spec import Spec

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_RECORD_OPTIONS = {"rows", "seed", "edge_cases", "output", "topic", "rate"}
_CLASHES = {
    "source": {"since", "until", "uploaded"},
    "spec_file": {"checked", *_RECORD_OPTIONS},
    "checked": _RECORD_OPTIONS,
    "output": {"topic"},
}
_NEEDS = {"rate": "topic", "ignore_below": "checked"}


@click.command()
@click.argument("dataset", required=False)
@config_option
@click.option("--from", "source", type=_FILE, help="What `profile --json` printed, or a spec.")
@click.option("--since", metavar="TIME", callback=epoch_seconds, help="DATASET from this time.")
@click.option("--until", metavar="TIME", callback=epoch_seconds, help="DATASET before this time.")
@click.option("--uploaded", is_flag=True, help="DATASET is the one uploaded to `serve`.")
@click.option("--rows", type=click.IntRange(min=0), default=1000, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--edge-cases", is_flag=True, help="Begin with every null, type and extreme.")
@click.option("-o", "--output", type=_FILE, help="A .parquet or JSON Lines file to write.")
@click.option("--topic", help="Produce to this topic of the config's Kafka.")
@click.option("--rate", type=click.FloatRange(min=0.001), help="Records a second, with --topic.")
@click.option("--write-spec", "spec_file", type=_FILE, help="Create or update a YAML spec.")
@click.option("--check", "checked", type=_FILE, help="Fail if this spec or fixture is unrealistic.")
@click.option(
    "--ignore-below",
    type=click.FloatRange(0, 1),
    default=0,
    metavar="SHARE",
    help="With --check, do not ask for what is rarer than this in production.",
)
def command(
    dataset: str | None,
    config: "Config",
    source: Path | None,
    since: int | None,
    until: int | None,
    uploaded: bool,
    rows: int,
    seed: int,
    edge_cases: bool,
    output: Path | None,
    topic: str | None,
    rate: float | None,
    spec_file: Path | None,
    checked: Path | None,
    ignore_below: float,
) -> None:
    """Invent records that follow the stored profiles of DATASET, or those in --from.

    Each field follows its own profile, segment by segment. Profiles carry no correlations between
    fields, so the records have none.
    """
    _refuse_misuse(click.get_current_context())

    from stream.cli.fabrication.sources import read_spec, stored_spec
    from stream.config.dataset import Dataset
    from stream.testdata.fabricate.records import fabricate
    from stream.testdata.output import write_records

    name = dataset or ""
    spec = read_spec(source) if source else stored_spec(config, name, uploaded, since, until)
    if spec_file:
        from stream.cli.fabrication.spec_file import write_spec

        _print(write_spec(spec, spec_file))
    elif checked:
        _check(checked, spec, config.datasets.get(name, Dataset()), ignore_below)
    elif topic:
        from stream.cli.fabrication.topic import produce

        produce(fabricate(spec, rows, seed, edge_cases), config, topic, rate)
    else:
        write_records(
            fabricate(spec, rows, seed, edge_cases), None if output == Path("-") else output
        )


def _refuse_misuse(context: click.Context) -> None:
    flags = {str(option.name): option.opts[-1] for option in context.command.params}
    given = {n for n in flags if context.get_parameter_source(n) is ParameterSource.COMMANDLINE}
    if ("dataset" in given) == ("source" in given):
        raise click.UsageError("expected either DATASET or --from FILE")
    for name in sorted(given):
        if clashing := _CLASHES.get(name, set()) & given:
            raise click.UsageError(f"{flags[name]} does not go with {flags[min(clashing)]}")
        if _NEEDS.get(name, name) not in given:
            raise click.UsageError(f"{flags[name]} needs {flags[_NEEDS[name]]}")


def _check(path: Path, production: "Spec", dataset: "Dataset", ignore_below: float) -> None:
    from stream.cli.fabrication.sources import fixture_spec, is_spec_file, read_spec
    from stream.testdata.fabricate.compare import shortcomings

    here = read_spec(path) if is_spec_file(path) else fixture_spec(path, dataset)
    lines = shortcomings(here.resolved(), production.segments, ignore_below)
    _print(lines or [f"{path} is like production."])
    if lines:
        raise click.exceptions.Exit(1)


def _print(lines: list[str]) -> None:
    from stream.cli.tables import printable

    for line in lines:
        click.echo(printable(line))
