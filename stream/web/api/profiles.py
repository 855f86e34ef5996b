"""Whole profiles, in the shape that `--json` prints."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from pydantic import ConfigDict

from stream.profile.profile import Profile
from stream.store.keys import Namespace
from stream.store.queries import list_keys
from stream.web.api.model import Model, SegmentValues, Time, time_or_none
from stream.web.api.scope import Scope


class _Extensible(Model):
    model_config = ConfigDict(extra="allow")


class TopValue(_Extensible):
    value: str | int
    count: int
    """At most `top_error` too high."""
    shortened: bool = False
    """The value is only the beginning of a long one."""


class Lengths(_Extensible):
    min: int
    max: int
    mean: float


class ColumnProfile(_Extensible):
    present: int
    """Values, nulls among them."""
    missing: int
    null: int
    nan: int
    inf: int
    empty: int
    """Empty strings."""
    true: int
    unavailable: int
    """Values that the source could not supply."""
    redacted: bool
    """Only counts and `distinct` were kept."""
    types: dict[str, int]
    min: int | float | None
    max: int | float | None
    mean: float | None
    stddev: float | None
    quantiles: dict[str, float]
    """By rank. Approximate past 1,024 numbers."""
    distinct: int
    """Approximate past about 1,000."""
    top: list[TopValue]
    top_error: int
    string_lengths: Lengths | None
    array_lengths: Lengths | None


class WindowProfile(_Extensible):
    start: Time | None
    """Null for the granularity `all`."""
    segment: SegmentValues
    """Empty for the total."""
    records: int
    partial: bool
    """Some of its records are counted elsewhere: in the overflow segment, or only in their day."""
    columns: dict[str, ColumnProfile]


class Position(Model):
    topic: str
    partition: int
    offset: int


class ProfilePage(_Extensible):
    source: Namespace
    skipped: dict[str, int]
    """Messages that did not become records, by reason. Like all counts here, of this page only."""
    bad_time: int
    tallies: dict[str, int]
    examples: dict[str, list[Position]]
    """Where to find the latest few messages of each tally."""
    profiles: list[WindowProfile]
    notes: list[str]
    """What retention has taken from the span."""
    next: Time | None
    """The `from` of the next page. Null on the last."""


def profile_page(scope: Scope, paths: Collection[str], limit: int) -> dict[str, Any]:
    def trim(profile: Profile) -> Profile:
        return profile.select(paths) if paths else profile

    following = _next_page(scope, limit)
    answer = (scope if following is None else scope.changed(end=following)).read(trim)
    return {"source": scope.keys.namespace, **answer.to_json(), "next": time_or_none(following)}


def _next_page(scope: Scope, limit: int) -> int | None:
    """A page is whole windows: as many as fit the limit, and at least one."""
    found = list_keys(scope.store, scope.keys, scope.query)
    apart = Counter(key.start for key in found if key.segment and scope.query.segment is None)
    taken = 0
    for start in sorted({key.start for key in found}):
        profiles = max(1, apart[start])
        if taken and taken + profiles > limit:
            return start
        taken += profiles
    return None
