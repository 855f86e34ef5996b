"""What profiling returns, and how several such results become one."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import groupby
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from stream.api.folder import write_folder
from stream.api.settings import GranularityName, granularity_named
from stream.clock import DAY
from stream.errors import Refused
from stream.profile import profile as engine
from stream.profile.column import Column
from stream.profile.keys import OVERFLOW_SEGMENT, Granularity, ProfileKey
from stream.profile.report import Entry, Report, roll_up
from stream.profile.verdicts import verdict_of, violations
from stream.profile.whylogs import from_whylogs

Moment = datetime | date | float
"""Epoch seconds, or a date or time, in UTC unless it has a zone."""

_LATEST = datetime(3000, 1, 1, tzinfo=UTC).timestamp()


class Profiles:
    """Disjoint profiles by window and segment; often just one. Immutable.

    Iterating gives each `Entry`, oldest first. Its `start` is None if it has no timestamp.
    """

    def __init__(self, report: Report) -> None:
        self._report = report

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._report.entries)

    def __len__(self) -> int:
        return len(self._report.entries)

    def __repr__(self) -> str:
        return f"<Profiles: {len(self):,} of {self.records:,} records>"

    @cached_property
    def total(self) -> engine.Profile:
        """All windows and segments as one."""
        return engine.merge(entry.profile for entry in self)

    @property
    def columns(self) -> Mapping[str, Column]:
        """The columns of the total, by path."""
        return self.total.columns

    @property
    def records(self) -> int:
        return self._report.totals.records

    @property
    def skipped(self) -> dict[str, int]:
        """Rows that were not profiled, by reason."""
        return self._report.totals.tallies_under(engine.SKIPPED)

    @property
    def incorrect(self) -> int:
        """Rows that broke a rule or could not be decoded."""
        return verdict_of(self._report.totals).incorrect

    @property
    def violations(self) -> Mapping[str, int]:
        """Records that broke each rule."""
        return violations(self._report.totals)

    def to_json(self) -> dict[str, Any]:
        """The shape that `--json` prints."""
        return self._report.to_json()

    def at(self, timestamp: Moment) -> "Profiles":
        """The same under one dataset timestamp. Windows merge; segments stay apart."""
        start = _epoch_seconds(timestamp)
        return _regrouped([self._report], lambda _: start)

    def by(self, granularity: GranularityName) -> "Profiles":
        """The same in longer windows. Segments stay apart."""
        window = granularity_named(granularity)

        def floor(start: int | None) -> int | None:
            return None if start is None or window is Granularity.ALL else window.floor(start)

        return _regrouped([self._report], floor)

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes each profile as a whylogs file. One with no timestamp is dated now."""
        return write_folder(self, Path(folder))


def merge(*profiles: Profiles) -> Profiles:
    """Adds up the profiles that have the same timestamp and segment, and keeps the others."""
    return _regrouped([each._report for each in profiles], lambda start: start)


def read(*paths: str | PathLike[str]) -> Profiles:
    """Reads and merges whylogs files, ours or those of whylogs. A folder stands for its `*.bin`."""
    files = [file for path in map(Path, paths) for file in _files_in(path)]
    return _regrouped(map(_read_file, files), lambda start: start)


def _files_in(path: Path) -> list[Path]:
    files = sorted(path.glob("*.bin")) if path.is_dir() else [path]
    if not files:
        raise Refused(f"{path} has no *.bin files")
    return files


def _read_file(path: Path) -> Report:
    try:
        file = from_whylogs(path.read_bytes())
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None
    except Refused as error:
        raise Refused(f"{path}: {error}") from None
    return Report([Entry(file.timestamp, file.segment, file.profile)], file.profile.select([]))


def _regrouped(reports: Iterable[Report], move: Callable[[int | None], int | None]) -> Profiles:
    totals: list[engine.Profile] = []
    windows: defaultdict[int | None, list[list[Entry]]] = defaultdict(list)
    for report in reports:
        totals.append(report.totals)
        for start, entries in groupby(report.entries, lambda entry: entry.start):
            windows[move(start)].append(list(entries))
    starts = sorted(windows, key=lambda start: math.inf if start is None else start)
    merged = [entry for start in starts for entry in _merged_window(start, windows[start])]
    _require_same_fields(merged)
    return Profiles(Report(merged, engine.merge(totals)))


def _merged_window(start: int | None, sources: list[list[Entry]]) -> list[Entry]:
    # Each source had a cap of its own, as a day has, so `roll_up` can tell what is partial.
    entries = {
        ProfileKey(number * DAY, entry.segment): entry
        for number, source in enumerate(sources)
        for entry in source
    }
    pairs = ((key, entry.profile) for key, entry in entries.items())
    partial = {key for key, entry in entries.items() if entry.partial}
    report = roll_up(pairs, Granularity.ALL, by_segment=True, partial=partial)
    return [entry._replace(start=start) for entry in report.entries]


def _require_same_fields(entries: Iterable[Entry]) -> None:
    """A total beside its own segments would count each record twice."""
    ways = {tuple(dict(entry.segment)) for entry in entries if entry.segment != OVERFLOW_SEGMENT}
    if len(ways) > 1:
        listed = " and ".join(str(list(fields)) for fields in sorted(ways))
        raise Refused(f"cannot merge profiles that are segmented differently: by {listed}")


def _epoch_seconds(moment: Moment) -> int:
    if isinstance(moment, datetime):
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    elif isinstance(moment, date):
        moment = datetime(moment.year, moment.month, moment.day, tzinfo=UTC).timestamp()
    if not isinstance(moment, Real) or not 0 <= moment < _LATEST:
        raise Refused(f"timestamp: expected a datetime or epoch seconds from 1970, not {moment!r}")
    return int(moment)
