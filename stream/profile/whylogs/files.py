"""A profile to a whylogs file, and a whylogs file to a profile."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from stream.decode.paths import enclosing_elements
from stream.errors import Refused
from stream.profile.keys import OVERFLOW, ProfileKey, Segment
from stream.profile.portable import export_column, import_profile
from stream.profile.profile import Position, Profile
from stream.profile.whylogs import extras
from stream.profile.whylogs.extras import ColumnExtras, Extras
from stream.profile.whylogs.layout import Metrics, Reader, Writer
from stream.profile.whylogs.metrics import check_size, from_metrics, to_metrics, with_sketches
from stream.profile.whylogs.tags import segment_from_tags, segment_tags


class WhylogsFile(NamedTuple):
    timestamp: int
    """Epoch seconds."""
    segment: Segment
    profile: Profile
    metadata: Mapping[str, str]


def to_whylogs(
    key: ProfileKey, profile: Profile, metadata: Mapping[str, str] | None = None
) -> bytes:
    writer, columns = Writer(), {}
    for path, column in profile.columns.items():
        exported = export_column(column)
        writer.add(path, to_metrics(exported, column.missing))
        columns[path] = ColumnExtras.of(exported)
    ours = Extras(key.start, profile.records, columns, {**profile.tallies}, {**profile.examples})
    metadata = {**(metadata or {}), extras.KEY: extras.encode(ours, writer.checksum())}
    return writer.finish(max(0, key.start) * 1000, segment_tags(key.segment), metadata)


def from_whylogs(data: bytes) -> WhylogsFile:
    """Takes bytes from anywhere. Raises `Refused` if they are malformed or past a limit."""
    reader = Reader(data)
    text, columns = reader.metadata.pop(extras.KEY, None), dict(reader.columns())
    try:
        check_size(columns.values())
        ours = extras.decode(text, reader.checksum()) if text else None
        profile = _restored(columns, ours) if ours else _converted(columns)
    except ValueError as error:
        raise Refused(f"the whylogs file cannot be read: {error}") from None
    timestamp = reader.time_ms // 1000 or (ours.start if ours else 0)
    return WhylogsFile(timestamp, segment_from_tags(reader.tags), profile, reader.metadata)


def _restored(metrics: Mapping[str, Metrics], ours: Extras) -> Profile:
    if ours.columns.keys() != metrics.keys():
        raise ValueError(f"its {extras.KEY} name other columns")
    columns = {
        path: with_sketches(extra.portable(), metrics[path]) for path, extra in ours.columns.items()
    }
    return replace(
        import_profile(ours.records, columns),
        tallies=ours.tallies,
        examples={name: tuple(map(Position._make, found)) for name, found in ours.examples.items()},
    )


def _converted(metrics: Mapping[str, Metrics]) -> Profile:
    """whylogs keeps no count of records, so the fullest column stands for it."""
    columns = {path: from_metrics(column) for path, column in metrics.items()}
    one_per_record = [path for path in columns if path != OVERFLOW and not enclosing_elements(path)]
    records = max((columns[path].counts.present for path in one_per_record or columns), default=0)
    return import_profile(records, columns)
