"""Options of the commands that read files, and what those commands make of them."""

import codecs
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stream.errors import Refused

if TYPE_CHECKING:
    from stream.config.dataset import Dataset
    from stream.config.root import Config
    from stream.decode.files.reader import Files


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, UnicodeError):
        raise click.BadParameter("expected an encoding such as cp1252 or shift_jis") from None
    return "utf-8-sig" if name and codecs.lookup(name).name == "utf-8" else name


def _delimiter(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    if text in ("tab", r"\t"):
        return "\t"
    if text is not None and (len(text) != 1 or text in '"\r\n'):
        raise click.BadParameter("expected one character, or `tab`")
    return text


_DATASET_OPTIONS: dict[str, dict[str, Any]] = {
    "--dataset": {"metavar": "NAME", "help": "The dataset of the config whose settings apply."},
    "--segment": {"metavar": "FIELD", "multiple": True, "help": "Split by this field. Repeatable."},
    "--time-field": {"metavar": "FIELD", "help": "The field that holds each record's time."},
    "--time-format": {"metavar": "FORMAT", "help": "Its strptime format, if it is not ISO 8601."},
    "--time-zone": {"metavar": "ZONE", "help": "The zone of times with no offset. [default: UTC]"},
}
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "--format": {"type": click.Choice(["json", "csv", "parquet"]), "help": "[default: detected]"},
    "--encoding": {"callback": _encoding, "help": "[default: UTF-8 or UTF-16]"},
    "--delimiter": {"callback": _delimiter, "help": "Between CSV fields. [default: detected]"},
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark of CSV numbers."},
    "--header-line": {
        "type": click.IntRange(min=0),
        "metavar": "N",
        "help": "The line of a CSV's column names, or 0 for none. [default: detected]",
    },
}


@dataclass(frozen=True)
class Reading:
    """What the options say about how to read files."""

    dataset_name: str | None
    dataset_settings: dict[str, Any]
    file_settings: dict[str, Any]

    def name_in(self, config: "Config") -> str | None:
        """The dataset that was named, or else the config's only one."""
        if self.dataset_name is None and len(config.datasets) > 1:
            raise Refused(f"choose a dataset with --dataset: {', '.join(config.datasets)}")
        return self.dataset_name or next(iter(config.datasets), None)

    def dataset(self, config: "Config") -> "Dataset":
        """The config's settings for the dataset, under those given as options."""
        from stream.config.dataset import Dataset
        from stream.config.loading import validate

        name, known = self.name_in(config), config.datasets
        if known and name not in known:
            raise Refused(f"the config has no dataset {name!r}, only {', '.join(known)}")
        base = known.get(name or "", Dataset())
        settings = {key: getattr(base, key) for key in base.model_fields_set}
        return validate(Dataset, settings | self.dataset_settings, "the dataset")

    @contextmanager
    def files(self, patterns: Sequence[str]) -> Iterator["Files"]:
        """Shows progress while the files are read, if standard error is a terminal."""
        from stream.decode.files.chunks import FileOptions
        from stream.decode.files.reader import Files

        files = Files(patterns, FileOptions(**self.file_settings))
        if not sys.stderr.isatty():
            yield files
            return

        from rich.console import Console
        from rich.progress import Progress

        size = sum(path.stat().st_size for path in map(Path, files.paths) if path.is_file())
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("Reading", total=size or None)
            files.on_read = functools.partial(bar.advance, task)
            yield files


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options about files and their dataset, and passes them on as `reading`."""

    @functools.wraps(command)
    def gather(**arguments: Any) -> None:
        dataset, files = (_take(arguments, flags) for flags in (_DATASET_OPTIONS, _FILE_OPTIONS))
        if "segment" in dataset:
            dataset["segments"] = dataset.pop("segment")
        command(reading=Reading(dataset.pop("dataset", None), dataset, files), **arguments)

    decorated: Callable[..., None] = gather
    for flag, settings in reversed((_DATASET_OPTIONS | _FILE_OPTIONS).items()):
        decorated = click.option(flag, **settings)(decorated)
    return decorated


def _take(arguments: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Removes these options from the arguments, and returns those that were given."""
    names = [flag.removeprefix("--").replace("-", "_") for flag in flags]
    values = {name: arguments.pop(name) for name in names}
    return {name: value for name, value in values.items() if value not in (None, ())}
