"""From keyword arguments to the same validated settings that a config file gives."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

from stream.config.dataset import Dataset
from stream.config.loading import load_config, validate
from stream.errors import Refused
from stream.profile.keys import Granularity

GranularityName = Literal["hour", "day", "week", "all"]


class Settings(TypedDict, total=False):
    """The keys of a dataset in the config file that apply wherever its records come from."""

    segments: Sequence[str]
    time_field: str | None
    time_format: str | None
    time_zone: str
    max_segments: int
    max_columns: int
    rules: Mapping[str, Any]
    include: Sequence[str]
    exclude: Sequence[str]
    privacy: Mapping[str, Sequence[str]]
    unwrap: bool


def load_settings(path: str | PathLike[str], dataset: str) -> Settings:
    """What a config file says about one of its datasets, to pass on with `**`."""
    known = load_config(Path(path)).datasets
    if dataset not in known:
        raise Refused(f"{path} has no dataset {dataset!r}, only: {', '.join(known)}")
    keys = known[dataset].model_fields_set & Settings.__optional_keys__
    return cast(Settings, {key: getattr(known[dataset], key) for key in keys})


def dataset_of(settings: Settings) -> Dataset:
    if unknown := settings.keys() - Settings.__optional_keys__:
        expected = ", ".join(Settings.__annotations__)
        raise Refused(f"there is no setting {min(unknown)!r}; expected one of {expected}")
    return validate(Dataset, settings, "the dataset")


def granularity_for(
    dataset: Dataset, name: GranularityName | None, timestamp: object
) -> Granularity:
    """Hours by default where records have a time, as on a topic; otherwise one window."""
    if dataset.time_field is not None:
        if timestamp is not None:
            raise Refused("give either time_field or timestamp, not both")
        return granularity_named(name or "hour")
    if granularity_named(name or "all") is not Granularity.ALL:
        raise Refused(f"windows by the {name} need each record's time: give time_field")
    return Granularity.ALL


def granularity_named(name: GranularityName) -> Granularity:
    try:
        return Granularity(name)
    except ValueError:
        raise Refused(f"granularity: expected {', '.join(Granularity)}, not {name!r}") from None
