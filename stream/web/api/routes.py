"""The query API's routes."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response

from stream.clock import Clock
from stream.config.root import Config
from stream.profile.keys import UNSEGMENTED, ProfileKey
from stream.profile.profile import Profile
from stream.profile.whylogs import to_whylogs
from stream.store.catalog import known_datasets
from stream.store.connection import Store
from stream.store.queries import Trim, list_segments
from stream.web.api import session
from stream.web.api.column import ColumnDetail, column_detail
from stream.web.api.columns import ColumnList, column_list, outline
from stream.web.api.datasets import DatasetList, dataset_list
from stream.web.api.model import Problem, SegmentValues
from stream.web.api.monitoring import Alerts, Drift, alerts, drift
from stream.web.api.profiles import ProfilePage, profile_page
from stream.web.api.quality import Quality, stored_quality
from stream.web.api.scope import AgainstBaseline, InScope, InWindows, merged
from stream.web.api.series import Breakdown, Series, breakdown, series, without_columns
from stream.web.overview import Overview, overview

_QUERIES_AT_ONCE = 4
"""Others wait their turn, which bounds memory and leaves threads for uploads."""

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_FAILURES: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem}, 503: {"model": Problem}}
_FILE = "application/octet-stream"

_BySegment = Annotated[bool, Query(description="Each segment apart.")]
_PATH = "A column, such as `customer.id` or `lines[].sku`."


async def _take_turn(request: Request, response: Response) -> AsyncIterator[None]:
    response.headers.update(_PRIVATE)
    async with request.app.state.query_turns:
        yield


_queries = APIRouter(
    tags=["query"],
    dependencies=[Depends(session.require_reader), Depends(_take_turn, scope="function")],
)


@_queries.get("/datasets")
def get_datasets(request: Request) -> DatasetList:
    """Consumed and uploaded datasets, and those that are configured but have no data yet."""
    state = request.app.state
    return dataset_list(state.store, state.config, state.clock())


@_queries.get("/datasets/{dataset}/segments")
def get_segments(scope: InScope) -> list[SegmentValues]:
    """The segments that have data in the span."""
    found = list_segments(scope.store, scope.keys, scope.query.start, scope.query.end)
    return [dict(segment) for segment in found]


@_queries.get(
    "/datasets/{dataset}/profiles", response_model=ProfilePage, response_model_exclude_unset=True
)
def get_profiles(
    scope: InWindows,
    column: Annotated[list[str], Query(default_factory=list, description=f"{_PATH} Repeatable.")],
    by_segment: _BySegment = False,
    limit: Annotated[
        int, Query(ge=1, le=1000, description="Profiles a page. A window is never split.")
    ] = 50,
) -> dict[str, Any]:
    """Profiles in the shape that `show --json` prints, oldest first."""
    return profile_page(scope.changed(by_segment=by_segment), column, limit)


@_queries.get(
    "/datasets/{dataset}/whylogs",
    response_class=Response,
    responses={200: {"content": {_FILE: {}}}},
)
def get_whylogs(scope: InScope) -> Response:
    """The span's merged profile as a whylogs file, stamped with the span's start or else now."""
    (profile, partial), query = scope.whole(), scope.query
    if not profile.records:
        raise HTTPException(404, "The span has no records")
    start = int(scope.now) if query.start is None else query.start
    metadata = {"streamprofile.partial": "true"} if partial else {}
    file = to_whylogs(ProfileKey(start, query.segment or UNSEGMENTED), profile, metadata)
    attachment = {"Content-Disposition": f'attachment; filename="{scope.keys.name}.bin"'}
    return Response(file, headers=_PRIVATE | attachment, media_type=_FILE)


@_queries.get("/datasets/{dataset}/series")
def get_series(scope: InWindows) -> Series:
    """Records and incorrect records in each window."""
    return series(scope.read(without_columns))


@_queries.get("/datasets/{dataset}/columns")
def get_columns(scope: InWindows) -> ColumnList:
    """A summary of each column over the span, with two short series for sparklines."""
    return column_list(scope.read(outline), scope.whole().profile)


@_queries.get("/datasets/{dataset}/column")
def get_column(
    scope: InWindows, baseline: AgainstBaseline, path: Annotated[str, Query(description=_PATH)]
) -> ColumnDetail:
    """One column's quantiles, null rate, distinct count and top values, and its histogram."""
    answer = scope.read(_only(path))
    return column_detail(answer, path, merged(answer), baseline.read(scope, _only(path)))


@_queries.get("/datasets/{dataset}/breakdown")
def get_breakdown(
    scope: InScope, path: Annotated[str | None, Query(description=_PATH)] = None
) -> Breakdown:
    """Each segment's volume over the span and, with `path`, how one column looks in it."""
    trim = without_columns if path is None else _only(path)
    return breakdown(scope.changed(by_segment=True).read(trim), path)


@_queries.get("/datasets/{dataset}/quality")
def get_quality(
    scope: InScope,
    by_segment: _BySegment = False,
    history: Annotated[bool, Query(description="Every revision, not only the latest.")] = False,
) -> Quality:
    """The daily snapshot rows of the days that the span touches, brought up to date."""
    return stored_quality(scope.changed(by_segment=by_segment), history)


@_queries.get("/datasets/{dataset}/drift", response_model=Drift)
def get_drift(
    scope: InScope, baseline: AgainstBaseline, by_segment: _BySegment = False
) -> dict[str, Any]:
    """How the span differs from the baseline. With no span: the last day, and the week before."""
    return drift(scope.changed(by_segment=by_segment), baseline)


@_queries.get("/alerts")
def get_alerts(
    request: Request, dataset: Annotated[str | None, Query(description="Only this one's.")] = None
) -> Alerts:
    """The alerts that are firing, and those that resolved lately."""
    store = request.app.state.store
    names = {*request.app.state.config.datasets, *(keys.name for keys in known_datasets(store))}
    return alerts(store, sorted(name for name in names if dataset in (None, name)))


@_queries.get("/operations")
def get_operations(request: Request) -> Overview:
    """The store, the running processes, lag, deliveries, and what needs a person."""
    return overview(request.app.state.store, request.app.state.config.retention)


def _only(path: str) -> Trim:
    def trim(profile: Profile) -> Profile:
        return profile.select([path])

    return trim


def add_query_api(app: FastAPI, config: Config, store: Store, clock: Clock) -> None:
    app.state.config, app.state.store, app.state.clock = config, store, clock
    app.state.query_turns = asyncio.Semaphore(_QUERIES_AT_ONCE)
    for router in (session.router, _queries):
        app.include_router(router, prefix="/api/v1", responses=_FAILURES)
