"""How much memory a dataset will take if its traffic stays as it was in its latest windows."""

from itertools import pairwise
from statistics import mean, median_low

from stream.clock import DAY, HOUR
from stream.config.store import Retention
from stream.profile.keys import Granularity
from stream.store.connection import Store
from stream.store.keys import DatasetKeys

_YEAR = 365 * DAY
_RECENT_WINDOWS = 8


def bytes_in_a_year(store: Store, keys: DatasetKeys, retention: Retention) -> int:
    """Leaves out deliveries, which go as fast as they come while the sinks are up."""
    hour_segments, hour_totals = _bytes_a_second(store, keys, Granularity.HOUR, HOUR)
    day_segments, day_totals = _bytes_a_second(store, keys, Granularity.DAY, DAY)
    return round(
        (hour_segments + hour_totals) * min(retention.hours, _YEAR)
        + day_segments * min(retention.segments, _YEAR)
        + day_totals * _YEAR
    )


def _bytes_a_second(
    store: Store, keys: DatasetKeys, window: Granularity, length: int
) -> tuple[float, float]:
    """Of segments and of totals."""
    starts = [int(at) for at in store.call("ZRANGE", keys.starts(window), -_RECENT_WINDOWS, -1)]
    if len(starts) > 1:
        starts.pop()  # it is still filling
    if not starts:
        return 0, 0
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    period = median_low(gaps) if gaps else length
    segments = mean(_size(store, keys.segments(window, start)) for start in starts)
    totals = mean(_size(store, keys.totals(window, start)) for start in starts)
    return segments / period, totals / period


def _size(store: Store, key: str) -> int:
    return int(store.call("MEMORY USAGE", key, "SAMPLES", 0) or 0)
