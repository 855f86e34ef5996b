"""A column's distribution beside a baseline's: bins for numbers, shares for frequent values."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from stream.kernels import Floats
from stream.profile.column import Column
from stream.web.api.model import Model

Value = bool | int | str

_BINS = 50
"""At most, besides the two open ends."""
_BODY = (0.01, 0.99)
"""Bins cover these ranks, so that an outlier does not squeeze all else into one."""
_CATEGORIES = 10


class Bin(Model):
    above: float | None
    """Its numbers are greater than this. Null for the first bin."""
    up_to: float | None
    """Included. Null for the last bin."""
    share: float
    baseline_share: float | None


class Category(Model):
    value: Value
    share: float
    """Of the values that are not null. A lower bound where `top` is approximate."""
    baseline_share: float | None


def bins(column: Column, baseline: Column | None) -> list[Bin]:
    if not len(column.runs.numbers):
        return []
    compared = [column, baseline] if baseline and len(baseline.runs.numbers) else [column]
    edges = _edges(compared)
    shares, *others = (np.diff(one.cdf(edges), prepend=0, append=1).tolist() for one in compared)
    bounds = [None, *edges.tolist(), None]
    return [
        Bin(
            above=bounds[at],
            up_to=bounds[at + 1],
            share=share,
            baseline_share=others[0][at] if others else None,
        )
        for at, share in enumerate(shares)
    ]


def categories(column: Column, baseline: Column | None) -> list[Category]:
    """The column's frequent values, then those of the baseline that they do not include."""
    if baseline and baseline.redacted:
        baseline = None
    values = _frequent(column)
    if baseline:
        known = set(map(repr, values))  # True and 1 are equal, but are different values
        values += [value for value in _frequent(baseline) if repr(value) not in known][:3]
    before = value_shares(baseline, values) if baseline else [None] * len(values)
    return [
        Category(value=value, share=share, baseline_share=baseline_share)
        for value, share, baseline_share in zip(
            values, value_shares(column, values), before, strict=True
        )
    ]


def value_shares(column: Column, values: Sequence[Value]) -> list[float]:
    counts = column.counts
    booleans = {True: counts.true, False: counts.false}
    others = {top.value: top.at_least for top in column.top(5 * _CATEGORIES)}
    not_null = max(1, column.present - column.null)
    return [
        (booleans[value] if isinstance(value, bool) else others.get(value, 0)) / not_null
        for value in values
    ]


def _frequent(column: Column) -> list[Value]:
    counts = column.counts
    found: list[tuple[int, Value]] = [(counts.true, True), (counts.false, False)]
    found += [(top.at_least, top.value) for top in column.top(_CATEGORIES)]
    return [value for count, value in sorted(found, key=lambda pair: -pair[0]) if count]


def _edges(columns: Sequence[Column]) -> Floats:
    """Round numbers, evenly spaced."""
    body = np.concatenate([column.quantiles(_BODY) for column in columns])
    low, high = float(body.min()), float(body.max())
    # Divided first, since high - low may be past the largest float.
    least = max(high / _BINS - low / _BINS, math.ulp(max(-low, high)), sys.float_info.min)
    if not any(column.counts.float for column in columns):
        low, least = low - 1, max(least, 1)
    elif low == high:
        return np.array([low])
    power = 10.0 ** math.floor(math.log10(least))
    width = next(size * power for size in (1, 2, 5, 10) if size * power >= least)
    edges = (step * width for step in range(math.floor(low / width), math.ceil(high / width) + 1))
    return np.unique([edge for edge in edges if math.isfinite(edge)])
