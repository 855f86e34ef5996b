"""Write a small sample of a stored dataset or of files."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stream.cli.files import Reading, reading_options
from stream.cli.options import config_option, json_option
from stream.errors import Refused

if TYPE_CHECKING:
    from stream.cli.samples.report import Result
    from stream.config.root import Config

_NAME = "{dataset}"
_CHUNK_RECORDS = 5000


@click.command()
@click.argument("sources", metavar="DATASET...|FILE...", nargs=-1, required=True)
@config_option
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help=f"Parquet if it ends in .parquet, else JSON Lines. {_NAME} stands for each sample's name.",
)
@json_option
@click.option("--size", type=int, help="The most records. [default: 1000]")
@click.option("--fraction", type=float, help="The share of records, such as 0.05.")
@click.option("--seed", type=int, help="The same seed picks the same records. [default: 0]")
@click.option("--stratify", "label", metavar="FIELD", help="Keep this label's proportions.")
@click.option("--floor", type=int, help="The fewest records of a class. [default: 10]")
@click.option("--max-classes", type=int, help="The most classes to expect. [default: 100]")
@click.option("--key", metavar="FIELD", help="Keep all records of some values of this field.")
@click.option("--keys-from", metavar="FILE", help="Keep the records whose --key is in this sample.")
@click.option(
    "--keys-field", metavar="FIELD", multiple=True, help="The key's name there. Repeatable."
)
@click.option("--nodes", metavar="FILE", help="A graph's nodes, with ids in --key. FILE has edges.")
@click.option("--ends", metavar="FIELD FIELD", nargs=2, help="The two ids in an edge.")
@click.option("--truth", metavar="FIELD", help="The field that marks a ground-truth pair.")
@click.option("--strategy", metavar="MODULE:NAME", help="A strategy of your own.")
@reading_options
def command(
    sources: tuple[str, ...], config: "Config", output: str | None, as_json: bool, **given: Any
) -> None:
    """Write a sample, and report how far its profile is from the whole.

    A name in the config is a stored dataset, sampled as the config says; the options from --size on
    are for files. Without -o, records go to standard output and the report to standard error.
    """
    from stream.testdata.output import write_records

    reading: Reading = given.pop("reading")
    options = {name: value for name, value in given.items() if value not in (None, ())}
    is_stored = all(source in config.datasets for source in sources)
    if as_json and not output:
        raise Refused("--json prints the report, so the records need -o FILE")
    if ("nodes" in options or (is_stored and len(sources) > 1)) and _NAME not in (output or ""):
        raise Refused(f"there are several samples to write: give -o 'FOLDER/{_NAME}.jsonl'")

    if is_stored:
        results, inputs = _of_store(sources, config, reading, options), []
    else:
        inputs = _find(sources, options)
        results = _of_files(sources, config, reading, options)
    paths = [Path(output.replace(_NAME, result.name)) if output else None for result in results]
    for target in filter(None, paths):
        if target.is_file() and any(file.exists() and target.samefile(file) for file in inputs):
            raise Refused(f"the sample would replace {target}, which it comes from")
    for result, path in zip(results, paths, strict=True):
        records = result.selection.records
        starts = range(0, len(records), _CHUNK_RECORDS)
        write_records([records[start : start + _CHUNK_RECORDS] for start in starts], path)

    if as_json:
        click.echo(json.dumps({"samples": [result.to_json() for result in results]}))
    else:
        click.echo("\n".join(result.to_text() for result in results), err=True)


def _of_store(
    names: Sequence[str], config: "Config", reading: Reading, options: dict[str, Any]
) -> list["Result"]:
    from stream.cli.samples.stored import StoredSamples
    from stream.store.opening import open_store

    if options or reading != Reading(None, {}, {}):
        raise Refused(
            "the config says how a stored dataset is sampled; those options are for files"
        )
    with open_store(config, create=False) as store:
        samples = StoredSamples(config, store, names, time.time())
        return [samples.result(name) for name in names]


def _find(sources: Sequence[str], options: dict[str, Any]) -> list[Path]:
    from stream.decode.files.source import find_files

    try:
        found = find_files(sources)
    except Refused as error:
        raise Refused(f"{error}; for a stored dataset, pass -c with a config that has it") from None
    found += find_files([options[name] for name in ("nodes", "keys_from") if name in options])
    return [*map(Path, found)]


def _of_files(
    paths: Sequence[str], config: "Config", reading: Reading, options: dict[str, Any]
) -> list["Result"]:
    from stream.cli.samples import files

    if "keys_from" in options or "keys_field" in options:
        fields = options.pop("keys_field", ())
        if options.keys() != {"keys_from", "key"}:
            raise Refused("--keys-from needs --key, and takes no other option but --keys-field")
        key, sample = options["key"], options["keys_from"]
        return [files.join_files(paths, config, reading, key, sample, fields or [key])]
    if nodes := options.pop("nodes", None):
        return files.sample_graph_files(paths, nodes, config, reading, options)
    return [files.sample_files(paths, config, reading, options)]
