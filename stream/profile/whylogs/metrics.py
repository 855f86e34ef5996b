"""A column as whylogs metrics, and back. docs/whylogs.md tabulates the mapping."""

import math
from collections.abc import Iterable

from stream.profile.portable import PortableColumn
from stream.profile.sketches import images
from stream.profile.sketches.counts import Counts
from stream.profile.sketches.moments import Moments
from stream.profile.whylogs.layout import COUNTERS, Metrics

MAX_COUNT = 2**48
"""Far past any real count, and low enough that sums of many stay within 64 bits."""
MAX_FREQUENT_ITEMS = 2_000_000
"""In one file. Each takes twenty times its bytes while it is read."""

_INT_MIN, _INT_MAX = -(2**63), 2**63 - 1
_TOP = "frequent_items/frequent_strings"
_KLL_WORDS, _FORK_KLL_WORDS = b"\x05", b"\x06"
_KLL_HEADER_END = 20
_FORK_PADDING = bytes(4)


def to_metrics(column: PortableColumn, missing: int) -> Metrics:
    counts, moments = column.counts, column.moments
    booleans = counts.false + counts.true
    metrics: Metrics = {
        "counts/n": counts.present + missing,
        "counts/null": counts.null + missing + counts.unavailable + counts.nan,
        "counts/nan": counts.nan,
        "counts/inf": counts.inf,
        "counts/true": counts.true,
        "types/integral": counts.integer + counts.huge_integer,
        "types/fractional": counts.float - counts.nan,
        "types/boolean": booleans,
        "types/string": counts.string,
        "types/object": counts.object + counts.array,
        "types/tensor": 0,
    }
    if column.kll:
        metrics["distribution/kll"] = _to_fork(column.kll)
        metrics["distribution/mean"], metrics["distribution/m2"] = moments.mean, moments.m2
    if integers := _integer_extremes(column):
        metrics["ints/min"], metrics["ints/max"] = min(integers), max(integers)
    if column.hll:
        metrics["cardinality/hll"] = column.hll
    if column.top:
        metrics[_TOP] = column.top
    elif booleans and not (counts.string or counts.integer or counts.redacted):
        weights = {b"True": counts.true, b"False": counts.false}
        metrics[_TOP] = images.write_frequent({k: n for k, n in weights.items() if n}, booleans, 0)
    return metrics


def check_size(columns: Iterable[Metrics]) -> None:
    items = sum(images.count_frequent(metrics[_TOP]) for metrics in columns if _TOP in metrics)
    if items > MAX_FREQUENT_ITEMS:
        raise ValueError(f"it has more than {MAX_FREQUENT_ITEMS:,} frequent items")


def from_metrics(metrics: Metrics) -> PortableColumn:
    """Raises `ValueError` for figures that no data could give."""
    return with_sketches(PortableColumn(_counts(metrics), _moments(metrics)), metrics)


def with_sketches(column: PortableColumn, metrics: Metrics) -> PortableColumn:
    kll = metrics.get("distribution/kll")
    column.kll = kll and _from_fork(kll)
    column.hll, column.top = metrics.get("cardinality/hll"), metrics.get(_TOP)
    return column


def _integer_extremes(column: PortableColumn) -> list[int]:
    """whylogs has 64 bits for them, so a larger one stops at the limit instead of wrapping."""
    extremes = [max(_INT_MIN, min(huge, _INT_MAX)) for huge in column.huge_extremes]
    if column.moments.int_min <= column.moments.int_max:
        extremes += [column.moments.int_min, column.moments.int_max]
    return extremes


def _counts(metrics: Metrics) -> Counts:
    counters = [metrics.get(path, 0) for path in COUNTERS]
    if min(counters) < 0 or max(counters) > MAX_COUNT:
        raise ValueError("a count is out of range")
    n, null, nan, inf, true, integral, fractional, boolean, string, other, tensor = counters
    excess = null + integral + fractional + boolean + string + other + tensor - n
    # whylogs counts every NaN as null. One logged in a row counts as a float too; one in a
    # DataFrame does not, and there it does stand for null.
    nan = max(0, min(excess, nan, null, fractional))
    true = min(true, boolean)
    return Counts(
        null=null - nan,
        false=boolean - true,
        true=true,
        integer=integral,
        float=fractional,
        string=string,
        array=tensor,
        object=other,
        unavailable=max(0, -excess),  # logged without the `types` metric
        nan=nan,
        inf=min(inf, fractional - nan),
        empty=min(string, _empty_strings(metrics)) if string else 0,
    )


def _empty_strings(metrics: Metrics) -> int:
    if _TOP not in metrics:
        return 0
    items, weights, _ = images.read_frequent(metrics[_TOP])
    return weights[items.index("")] if "" in items else 0


def _moments(metrics: Metrics) -> Moments:
    mean, m2 = metrics.get("distribution/mean", math.nan), metrics.get("distribution/m2", math.nan)
    least, greatest = metrics.get("ints/min", _INT_MAX), metrics.get("ints/max", _INT_MIN)
    if least > greatest:
        return Moments(mean=mean, m2=m2)
    return Moments(mean=mean, m2=m2, int_min=least, int_max=greatest)


def _to_fork(kll: bytes) -> bytes:
    """whylogs's fork of DataSketches pads the header of a KLL sketch of two or more doubles."""
    if not kll.startswith(_KLL_WORDS):
        return kll
    return _FORK_KLL_WORDS + kll[1:_KLL_HEADER_END] + _FORK_PADDING + kll[_KLL_HEADER_END:]


def _from_fork(kll: bytes) -> bytes:
    if not kll.startswith(_FORK_KLL_WORDS):
        return kll
    return _KLL_WORDS + kll[1:_KLL_HEADER_END] + kll[_KLL_HEADER_END + len(_FORK_PADDING) :]
