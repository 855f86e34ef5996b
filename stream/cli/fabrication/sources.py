"""Specs of what is in the store, in a profile's JSON, and in a fixture."""

import json
from pathlib import Path

import click
import structlog

from stream.clock import DAY
from stream.config.dataset import Dataset
from stream.config.loading import read_yaml, validate
from stream.config.root import Config
from stream.errors import Refused
from stream.profile.keys import Granularity
from stream.testdata.fabricate.measure import JSON_KEY, measure
from stream.testdata.fabricate.spec import Spec
from stream.testdata.fabricate.times import Clues

log = structlog.get_logger()


def is_spec_file(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def read_spec(path: Path) -> Spec:
    """From a YAML spec, or from what `profile --json` printed."""
    if is_spec_file(path):
        return validate(Spec, read_yaml(path), str(path))
    expected = "expected what `profile --json` printed, or a spec whose name ends in .yaml"
    try:
        with click.open_file(path, "rb") as file:
            printed = json.load(file)
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise Refused(f"{path} is not one JSON document: {expected}") from None
    if not isinstance(printed, dict) or JSON_KEY not in printed:
        raise Refused(f"{path} has no `{JSON_KEY}` key: {expected}")
    return validate(Spec, printed[JSON_KEY], str(path))


def stored_spec(
    config: Config, name: str, uploaded: bool, start: int | None, end: int | None
) -> Spec:
    from stream.cli.stored import open_dataset
    from stream.store.queries import Query, list_keys, read_profiles

    with open_dataset(config, name, uploaded) as (store, keys):
        answer = read_profiles(store, keys, Query(start, end, by_segment=True))
        if not answer.report.entries:  # Totals outlive segments.
            answer = read_profiles(store, keys, Query(start, end))
        days = [key.start for key in list_keys(store, keys, Query(start, end, Granularity.DAY))]
    if not (answer.report.entries and days):
        raise Refused(f"{name} has no records in this span")
    for note in answer.notes:
        log.warning(note)
    dataset = config.datasets.get(name, Dataset())
    clues = Clues(dataset.time_field, dataset.time_format, (min(days), max(days) + DAY))
    return validate(Spec, measure(answer.report.entries, clues), name)


def fixture_spec(path: Path, dataset: Dataset) -> Spec:
    """Reads the records under the dataset's settings, so that the same fields are left out."""
    from stream.decode.files.reader import Files
    from stream.profile.report import Entry
    from stream.testdata.samples.batches import total_profile

    profile = total_profile(Files([str(path)]).batches(dataset), dataset)
    if not profile.records:
        raise Refused(f"{path} has no records")
    return validate(Spec, measure([Entry(None, (), profile)], Clues()), str(path))
