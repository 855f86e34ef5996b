"""A line about each column, with sparklines that take a few array operations a window."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from stream.decode.cells import Kind
from stream.decode.paths import enclosing_elements
from stream.kernels import Floats
from stream.profile.column import Column
from stream.profile.keys import OVERFLOW
from stream.profile.profile import Profile
from stream.profile.sketches import counts, quantiles
from stream.profile.sketches.ragged import Ragged
from stream.profile.sketches.table import Table
from stream.store.queries import Answer
from stream.web.api.model import Model, listed
from stream.web.api.series import Series, series

Trend = Literal["mean", "true_share", "values"]
_TRENDS: dict[str, Trend] = {"integer": "mean", "float": "mean", "boolean": "true_share"}
_NULL_RATE = "null_rate"
_TYPICAL_SHARE = 0.05


class ColumnSummary(Model):
    path: str
    types: dict[str, int]
    """The types that occur, most frequent first."""
    redacted: bool
    """Only counts and `distinct` were kept."""
    null_rate: float
    """The share that is null or missing."""
    distinct: int
    min: int | float | None
    median: float | None
    max: int | float | None
    true_share: float | None
    """Among its booleans."""
    top: str | int | None
    """The most frequent value, if at least one value in twenty is it."""
    approximate: list[Literal["distinct", "quantiles", "top"]]
    """The figures that are estimates."""


class ColumnLine(ColumnSummary):
    null_rates: list[float | None]
    """One for each of `windows`."""
    trend: Trend
    """What `trend_values` are. `values` counts those that are not null."""
    trend_values: list[float | None]


class ColumnList(Series):
    columns: list[ColumnLine]


def outline(profile: Profile) -> Profile:
    """Only the counts and moments, which are all that sparklines need."""
    table = profile.table
    none = np.zeros(len(profile.paths), np.int64)
    emptied = (Ragged(none, sketch.items[:0].copy()) for sketch in table.sketches[1:])
    return replace(profile, table=Table(table.counts, table.moments, *emptied))


def column_list(outlines: Answer, whole: Profile) -> ColumnList:
    paths = sorted(whole.paths)
    figures = _figures_by_window(paths, [entry.profile for entry in outlines.windows])
    lines = []
    for row, path in enumerate(paths):
        summary = summarize(path, whole.columns[path])
        main_type = "" if summary.redacted else next(iter(summary.types), "")
        trend = _TRENDS.get(main_type, "values")
        lines.append(
            ColumnLine(
                **dict(summary),
                null_rates=listed(figures[_NULL_RATE][row].round(6)),
                trend=trend,
                trend_values=listed(figures[trend][row]),
            )
        )
    return ColumnList(**dict(series(outlines)), columns=lines)


def summarize(path: str, column: Column) -> ColumnSummary:
    types = sorted(column.types.items(), key=lambda item: -item[1])
    booleans = 0 if column.redacted else column.types["boolean"]
    estimated: dict[Literal["distinct", "quantiles", "top"], bool] = {
        "distinct": not column.distinct_is_exact,
        "quantiles": column.moments.n > quantiles.K,
        "top": column.counts.top_error > 0,
    }
    standing_out = _TYPICAL_SHARE * (column.present - column.null)
    return ColumnSummary(
        path=path,
        types={name: count for name, count in types if count},
        redacted=column.redacted,
        null_rate=column.null_rate,
        distinct=column.distinct,
        min=column.min,
        median=column.quantile(0.5),
        max=column.max,
        true_share=column.counts.true / booleans if booleans else None,
        top=next((top.value for top in column.top(1) if top.at_least >= standing_out), None),
        approximate=[figure for figure, is_estimate in estimated.items() if is_estimate],
    )


def _figures_by_window(paths: Sequence[str], windows: Sequence[Profile]) -> Mapping[str, Floats]:
    """Each figure has a row for each path and a column for each window, and NaN where undefined."""
    row_of = {path: row for row, path in enumerate(paths)}
    spare = len(paths)  # takes what a window gained after the whole span was read
    counted = np.zeros((spare + 1, len(windows), counts.WIDTH))
    means = np.full((spare + 1, len(windows)), np.nan)
    for at, profile in enumerate(windows):
        rows = np.array([row_of.get(path, spare) for path in profile.paths], np.int64)
        moments = profile.table.moments
        counted[rows, at] = profile.table.counts
        means[rows[moments.sizes > 0], at] = moments.items["mean"]

    present = counted[..., : len(Kind)].sum(axis=2)
    chances = present.copy()
    records = np.array([profile.records for profile in windows])
    for row, path in enumerate(paths):
        elements = enclosing_elements(path)
        if elements is not None:
            chances[row] = np.maximum(present[row], present[row_of.get(elements, row)])
        elif path != OVERFLOW:
            chances[row] = np.maximum(present[row], records)

    values, trues = present - counted[..., Kind.NULL], counted[..., Kind.TRUE]
    with np.errstate(invalid="ignore"):
        return {
            _NULL_RATE: 1 - values / chances,
            "mean": means,
            "true_share": trues / (trues + counted[..., Kind.FALSE]),
            "values": values,
        }
