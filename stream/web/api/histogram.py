"""A column's distribution beside a baseline's: bins for numbers, shares for frequent values."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from stream.kernels import Floats, bounds_of
from stream.profile.column import Column
from stream.profile.sketches.frequent import INTEGER
from stream.web.api.model import Model

Value = bool | int | str

_BINS = 50
"""At most, besides the two open ends."""
_BODY = (0.01, 0.99)
"""Bins cover these ranks, so that an outlier does not squeeze all else into one."""
_CATEGORIES = 10
_BASELINE_CATEGORIES = 3


class Bin(Model):
    above: float | None
    """Its numbers are greater than this. Null for the first bin."""
    up_to: float | None
    """Included. Null for the last bin."""
    share: float
    baseline_share: float | None


class FrequentValue(Model):
    value: Value
    shortened: bool = False
    """It stands for all long values that begin with this text."""


class Category(FrequentValue):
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
    found = _frequent(column)
    if baseline:
        known = {repr(item.value) for item in found}  # True and 1 are equal, but are two values
        others = [item for item in _frequent(baseline) if repr(item.value) not in known]
        found += others[:_BASELINE_CATEGORIES]
    return [
        Category(
            **dict(item),
            share=value_share(column, item.value),
            baseline_share=value_share(baseline, item.value) if baseline else None,
        )
        for item in found
    ]


def value_share(column: Column, value: Value) -> float:
    return _count(column, value) / max(1, column.present - column.null)


def _count(column: Column, value: Value) -> int:
    """Searches the whole sketch at once: this is asked of every window."""
    if isinstance(value, bool):
        return column.counts.true if value else column.counts.false
    items = column.runs.top
    is_integer = items["size"] == INTEGER
    if isinstance(value, int):
        return int(items["weight"][is_integer & (items["key"] == value)].sum())
    wanted = np.frombuffer(value.encode(), np.uint8)
    as_long = np.flatnonzero(~is_integer & (items["kept"] == len(wanted)))
    texts = column.runs.top_text[bounds_of(items["kept"])[as_long, None] + np.arange(len(wanted))]
    return int(items["weight"][as_long[(texts == wanted).all(axis=1)]].sum())


def _frequent(column: Column) -> list[FrequentValue]:
    tops = {top.value: top.shortened for top in column.top(_CATEGORIES)}
    found = [FrequentValue(value=value) for value in (True, False) if _count(column, value)]
    found += [FrequentValue(value=value, shortened=is_cut) for value, is_cut in tops.items()]
    return sorted(found, key=lambda item: -_count(column, item.value))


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
