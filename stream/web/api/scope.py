"""The dataset, span and segment that a request asks about."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

import msgspec
from fastapi import Depends, HTTPException, Path, Request
from fastapi import Query as Parameter
from pydantic import BeforeValidator

from stream.clock import HOUR
from stream.config.dataset import Dataset
from stream.errors import Refused
from stream.profile.keys import Granularity, Segment, segment_from_text
from stream.profile.profile import Profile, merge
from stream.store.catalog import find_dataset
from stream.store.connection import Store
from stream.store.keys import DatasetKeys, Namespace
from stream.store.queries import Answer, Query, Trim, read_profiles
from stream.store.references import References

_TIME = "A date or a time in ISO 8601 (UTC where no offset is given), or epoch seconds."


def _no_bare_date(text: str) -> str:
    if re.fullmatch(r"\d{4,8}", text):  # pydantic would take 20270101 for a second of 1970
        raise ValueError("expected a date such as 2027-01-01, or epoch seconds")
    return text


_Moment = Annotated[datetime, BeforeValidator(_no_bare_date)] | None


class Whole(NamedTuple):
    """One profile of a span, and whether it may lack records."""

    profile: Profile
    partial: bool = False


@dataclass(frozen=True)
class Scope:
    store: Store
    keys: DatasetKeys
    settings: Dataset
    query: Query
    now: float

    def changed(self, **changes: Any) -> "Scope":
        return replace(self, query=replace(self.query, **changes))

    def read(self, trim: Trim) -> Answer:
        return read_profiles(self.store, self.keys, self.query, trim)

    def whole(self, trim: Trim = lambda profile: profile) -> Whole:
        answer = self.changed(granularity=Granularity.ALL).read(trim)
        return Whole(merged(answer), is_partial(answer))


def is_partial(answer: Answer) -> bool:
    return bool(answer.notes) or any(entry.partial for entry in answer.report.entries)


def merged(answer: Answer) -> Profile:
    return merge(entry.profile for entry in answer.report.entries)


def _scope(
    request: Request,
    dataset: Annotated[str, Path(description="The dataset's name.")],
    source: Annotated[
        Namespace | None, Parameter(description="Left out: consumed if it has data, else uploaded.")
    ] = None,
    start: Annotated[
        _Moment, Parameter(alias="from", description=f"{_TIME} Widened to a whole hour.")
    ] = None,
    end: Annotated[
        _Moment, Parameter(alias="to", description="Like `from`, and exclusive.")
    ] = None,
    segment: Annotated[
        str | None, Parameter(description='Only this segment, such as `{"region":"eu"}`.')
    ] = None,
) -> Scope:
    store, declared = request.app.state.store, request.app.state.config.datasets
    try:
        keys = find_dataset(store, dataset, source, declared)
    except Refused as error:
        raise HTTPException(404, str(error)) from None
    settings = declared.get(dataset) if keys.namespace is Namespace.CONSUMED else None
    span = _in_order(_seconds(start), _seconds(end))
    query = Query(*span, segment=None if segment is None else _segment(segment))
    return Scope(store, keys, settings or Dataset(), query, request.app.state.clock())


InScope = Annotated[Scope, Depends(_scope)]


def _windowed(
    scope: InScope,
    granularity: Annotated[
        Granularity, Parameter(description="UTC hours, UTC days, ISO weeks, or the whole span.")
    ] = Granularity.ALL,
) -> Scope:
    return scope.changed(granularity=granularity)


InWindows = Annotated[Scope, Depends(_windowed)]


@dataclass(frozen=True)
class Baseline:
    """What a span is compared with: another span, a reference profile, or nothing."""

    start: int | None = None
    end: int | None = None
    reference: str | None = None

    def read(self, scope: Scope, trim: Trim) -> Whole:
        if self.reference is not None:
            saved = References(scope.store, scope.keys.name).load(self.reference)
            wanted = scope.query.segment
            return Whole(merge(trim(saved[key]) for key in saved if wanted in (None, key)))
        if self == Baseline():
            return Whole(Profile())
        return scope.changed(start=self.start, end=self.end).whole(trim)


def _baseline(
    scope: InScope,
    baseline_from: Annotated[
        _Moment, Parameter(description="Left out: the baseline is as long as the span.")
    ] = None,
    baseline_to: Annotated[
        _Moment, Parameter(description="Exclusive. Left out: where the span starts.")
    ] = None,
    reference: Annotated[
        str | None, Parameter(description="The alias of a reference profile, as the baseline.")
    ] = None,
) -> Baseline:
    asked = Baseline(*_in_order(_seconds(baseline_from), _seconds(baseline_to)), reference)
    span = scope.query
    if reference is not None or span.start is None:
        return asked
    span_start = Granularity.HOUR.floor(span.start)
    length = max((int(scope.now) if span.end is None else span.end) - span_start, HOUR)
    end = span_start if asked.end is None else asked.end
    return Baseline(*_in_order(end - length if asked.start is None else asked.start, end))


AgainstBaseline = Annotated[Baseline, Depends(_baseline)]


def _in_order(start: int | None, end: int | None) -> tuple[int | None, int | None]:
    if start is not None and end is not None and start >= end:
        raise Refused("a span must start before it ends")
    return start, end


def _seconds(moment: datetime | None) -> int | None:
    if moment is None:
        return None
    if not 1 < moment.year < 9999:
        raise Refused("expected a time between the years 2 and 9998")
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _segment(text: str) -> Segment | None:
    try:
        return segment_from_text(text) or None  # {} is the total
    except msgspec.DecodeError:
        raise Refused('segment: expected JSON with text values, such as {"region":"eu"}') from None
