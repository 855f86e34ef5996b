"""A report as one HTML file: the dashboard's pages, with the answers that they would ask for."""

import base64
import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain
from typing import Any

from pydantic_core import to_json

from stream.profile.keys import UNSEGMENTED, Granularity, ProfileKey, Segment
from stream.profile.profile import Profile, merge
from stream.profile.report import Entry, Report, roll_up
from stream.quality.days import utc_day
from stream.quality.snapshots import Row, Snapshot, figures_of, rows_of
from stream.store.queries import Answer
from stream.web.api.column import column_detail
from stream.web.api.columns import column_list
from stream.web.api.quality import quality
from stream.web.api.scope import Whole, merged
from stream.web.api.series import breakdown, without_columns
from stream.web.dashboard.page import CHART_LIBRARY, FILES, STYLES, page, policy

_SEGMENT_BUDGET = 50_000
"""Segments get pages, largest first, until those hold this many (column, window) pairs."""
_PAGE_COST = 20
"""What a column's page weighs apart from its windows, in the same unit."""


def report_page(title: str, report: Report, granularity: Granularity) -> str:
    """Takes a report by segment. The file needs no network, and its policy allows it none."""
    windows = _rolled_up(report.entries, granularity, by_segment=False).report.entries
    total = Answer(Report(windows, report.totals), [])
    whole = merged(total)
    views = [_views(title, granularity, UNSEGMENTED, total, _first_half(total))]
    largest = _largest_segments(report.entries)
    for segment, entries in largest.items():
        views.append(_views(title, granularity, segment, _rolled_up(entries, granularity), whole))
    by_segment = _rolled_up(chain(*largest.values()), Granularity.ALL)
    if left_out := len({entry.segment for entry in report.entries} - {UNSEGMENTED, *largest}):
        by_segment.notes.append(f"To keep this file small, {left_out:,} segments are left out.")
    recorded = {
        "title": title,
        "granularity": granularity,
        "views": views,
        "breakdowns": [[path, breakdown(by_segment, path)] for path in (None, *whole.paths)],
    }
    return _self_contained(recorded)


def _rolled_up(
    entries: Iterable[Entry], granularity: Granularity, by_segment: bool = True
) -> Answer:
    keyed = {ProfileKey(entry.start or 0, entry.segment): entry for entry in entries}
    pairs = ((key, entry.profile) for key, entry in keyed.items())
    # What a segment lacks is in the overflow, so their total lacks nothing.
    partial = {key for key, entry in keyed.items() if entry.partial and by_segment}
    return Answer(roll_up(pairs, granularity, by_segment, partial), [])


def _first_half(answer: Answer) -> Profile:
    entries = answer.report.entries
    return merge(entry.profile for entry in entries[: len(entries) // 2])


def _largest_segments(entries: Iterable[Entry]) -> dict[Segment, list[Entry]]:
    windows: defaultdict[Segment, list[Entry]] = defaultdict(list)
    records: Counter[Segment] = Counter()
    for entry in entries:
        windows[entry.segment].append(entry)
        records[entry.segment] += entry.profile.records
    kept, spent = {}, 0
    for segment, _ in records.most_common():
        paths = {path for entry in windows[segment] for path in entry.profile.paths}
        spent += len(paths) * (len(windows[segment]) + _PAGE_COST)
        if segment and spent <= _SEGMENT_BUDGET:
            kept[segment] = windows[segment]
    return kept


def _views(
    title: str, granularity: Granularity, segment: Segment, answer: Answer, baseline: Profile
) -> dict[str, Any]:
    whole = merged(answer)
    rows = _quality_rows(title, granularity, segment, answer.report)
    return {
        "segment": dict(segment),
        "columns": column_list(answer, whole),
        "column": [
            [path, column_detail(answer, path, whole, Whole(baseline))]
            for path in sorted(whole.paths)
        ],
        "quality": quality(rows, "UTC", segment),
    }


def _quality_rows(
    title: str, granularity: Granularity, segment: Segment, report: Report
) -> Iterator[Row]:
    """Windows longer than a day cannot be split into days, so they are added up into one."""
    now = int(time.time())
    days: defaultdict[date, list[Profile]] = defaultdict(list)
    for entry in report.entries:
        day = utc_day(
            now if entry.start is None or granularity is Granularity.WEEK else entry.start
        )
        days[day].append(without_columns(entry.profile))
    # Lines that could not be decoded have no time of their own. They count on the last day.
    unseen = Counter(report.totals.tallies) - Counter(merge(chain(*days.values())).tallies)
    days[max(days, default=utc_day(now))].append(Profile(tallies=unseen))
    for day, profiles in days.items():
        current = Snapshot(now, figures_of(segment, merge(profiles)))
        yield from rows_of(title, day, [], current, history=False)


def _self_contained(recorded: dict[str, Any]) -> str:
    # A module at a data: URL has no neighbours, so its imports go by name through a map.
    modules = {
        name: _data_url(path.read_bytes().replace(b'from "./', b'from "'), "text/javascript")
        for name, path in FILES.items()
        if path.suffix == ".js"
    }
    library = modules.pop(CHART_LIBRARY)
    import_map = _inert_json({"imports": modules})
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    allowed = policy(f"script-src data: 'sha256-{digest}'", "style-src data:", "img-src data:")
    icon = _data_url(FILES["icon.svg"].read_bytes(), "image/svg+xml")
    styles = [_data_url(FILES[name].read_bytes(), "text/css") for name in STYLES]
    return page(
        [
            f'<meta http-equiv="Content-Security-Policy" content="{allowed}">',
            f'<link rel="icon" href="{icon}">',
            *(f'<link rel="stylesheet" href="{style}">' for style in styles),
            f'<script type="application/json" id="recorded">{_inert_json(recorded)}</script>',
            f'<script type="importmap">{import_map}</script>',
            f'<script src="{library}"></script>',
            f'<script type="module" src="{modules["main.js"]}"></script>',
        ]
    )


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};charset=utf-8;base64,{base64.b64encode(content).decode()}"


def _inert_json(value: object) -> str:
    """With no `<`, nothing in it can end its script element."""
    return to_json(value, inf_nan_mode="null").decode().replace("<", "\\u003c")
