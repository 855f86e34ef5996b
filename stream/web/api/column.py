"""One column, window by window and against a baseline."""

from collections.abc import Sequence

import numpy as np

from stream.profile.column import Column
from stream.profile.column_json import RANKS, column_to_json
from stream.profile.profile import Profile
from stream.store.queries import Answer
from stream.web.api.columns import ColumnSummary, summarize
from stream.web.api.histogram import Bin, Category, FrequentValue, bins, categories, value_share
from stream.web.api.model import Model, listed
from stream.web.api.profiles import ColumnProfile
from stream.web.api.scope import Whole
from stream.web.api.series import Series, null_rate, series

_TRACKED_VALUES = 5


class ValueSeries(FrequentValue):
    shares: list[float | None]
    """Of the values that are not null. A lower bound where `top` is approximate."""


class ColumnHistory(Model):
    """Each list has an item for each of `windows`."""

    null_rates: list[float | None]
    distinct: list[int | None]
    quantiles: dict[str, list[float | None]]
    """By rank. Empty for a column with no numbers."""
    top: list[ValueSeries]
    """The span's most frequent values."""


class ColumnDetail(Series):
    summary: ColumnSummary | None
    """Null if no record of the span has the column."""
    profile: ColumnProfile | None
    baseline: ColumnSummary | None
    baseline_partial: bool
    """The baseline may lack records, since they overflowed or have folded away."""
    history: ColumnHistory
    histogram: list[Bin]
    categories: list[Category]


def column_detail(answer: Answer, path: str, span: Profile, baseline: Whole) -> ColumnDetail:
    """`span` is the merge of the answer's windows."""
    windows = [entry.profile for entry in answer.windows]
    whole, before = span.columns.get(path), baseline.profile.columns.get(path)
    # Values stored before a field was redacted stay hidden beside those stored after.
    shown = whole if whole and not whole.redacted else None
    frequent = categories(shown, before) if shown else []
    return ColumnDetail(
        **dict(series(answer)),
        summary=summarize(path, whole) if whole else None,
        profile=ColumnProfile(**column_to_json(whole)) if whole else None,
        baseline=summarize(path, before) if before and shown else None,
        baseline_partial=baseline.partial,
        history=_history(windows, path, shown, frequent),
        histogram=bins(shown, before) if shown else [],
        categories=frequent,
    )


def _history(
    windows: Sequence[Profile], path: str, shown: Column | None, frequent: Sequence[Category]
) -> ColumnHistory:
    columns = [profile.columns.get(path) for profile in windows]
    return ColumnHistory(
        null_rates=[null_rate(profile, path) for profile in windows],
        distinct=[column.distinct if column else None for column in columns],
        quantiles=_quantiles(columns) if shown and shown.moments.n else {},
        top=[_value_series(columns, item) for item in frequent[:_TRACKED_VALUES] if item.share],
    )


def _quantiles(columns: Sequence[Column | None]) -> dict[str, list[float | None]]:
    none = np.full(len(RANKS), np.nan)
    by_rank = np.array([column.quantiles(RANKS) if column else none for column in columns]).T
    return {str(rank): listed(numbers) for rank, numbers in zip(RANKS, by_rank, strict=True)}


def _value_series(columns: Sequence[Column | None], item: FrequentValue) -> ValueSeries:
    shares = [value_share(column, item.value) if column else None for column in columns]
    return ValueSeries(value=item.value, shortened=item.shortened, shares=shares)
