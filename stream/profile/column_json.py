"""A column in the shape of `--json` and the query API."""

from typing import Any

import numpy as np

from stream.decode.cells import Kind
from stream.profile.column import Column, TopValue
from stream.profile.sketches.lengths import LengthBin

RANKS = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


def column_to_json(column: Column) -> dict[str, Any]:
    counts = column.counts
    return {
        "present": column.present,
        "missing": column.missing,
        "null": counts.null,
        "nan": counts.nan,
        "inf": counts.inf,
        "empty": counts.empty,
        "true": counts.true,
        "unavailable": counts.unavailable,
        "redacted": column.redacted,
        "types": column.types,
        "min": column.min,
        "max": column.max,
        "mean": column.mean,
        "stddev": column.stddev,
        "quantiles": _quantiles(column),
        "distinct": column.distinct,
        "top": [_top_value(top) for top in column.top()],
        "top_error": counts.top_error,
        "string_lengths": _lengths(column.lengths(Kind.STRING)),
        "array_lengths": _lengths(column.lengths(Kind.ARRAY)),
    }


def _quantiles(column: Column) -> dict[str, float]:
    numbers = column.quantiles(RANKS)
    if np.isnan(numbers[0]):
        return {}
    return dict(zip(map(str, RANKS), numbers.tolist(), strict=True))


def _top_value(top: TopValue) -> dict[str, Any]:
    return {"value": top.value, "count": top.at_most} | (
        {"shortened": True} if top.shortened else {}
    )


def _lengths(bins: list[LengthBin]) -> dict[str, float] | None:
    if not bins:
        return None
    mean = sum(item.total for item in bins) / sum(item.values for item in bins)
    return {"min": bins[0].shortest, "max": bins[-1].longest, "mean": mean}
