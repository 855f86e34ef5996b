"""When each message happened."""

from datetime import datetime
from functools import partial

import numpy as np

from stream.clock import DAY
from stream.config.dataset import Dataset
from stream.decode.batch import NO_TIMESTAMP, Batch
from stream.decode.cells import Kind
from stream.kernels import Floats, Ints, Mask
from stream.profile.sketches.hashing import distinct_cells

_SMALLEST_EPOCH = 1e8
_UNIT_LIMITS = np.array([1e11, 1e14, 1e17])
"""Epoch numbers are seconds below the first, then milliseconds, microseconds and nanoseconds."""
_UNITS_PER_SECOND = np.array([1, 10**3, 10**6, 10**9])
_EARLIEST = datetime.fromisoformat("1000-01-01T00:00Z").timestamp()
"""Some languages write the year 1 for a time that was never set."""


def event_times(batch: Batch, dataset: Dataset, now: float) -> tuple[Ints, Mask]:
    """Each row's epoch second, and whether a fallback had to stand in for its own time."""
    timestamps = batch.messages.timestamps
    stamped = timestamps // 1000
    trusted = (stamped >= _SMALLEST_EPOCH) & (stamped <= now + DAY)
    times = np.where(trusted, stamped, int(now))
    if dataset.time_field is None:
        return times, ~trusted & (timestamps != NO_TIMESTAMP)

    own = _read_field(batch, dataset, dataset.time_field)
    good = (own >= _EARLIEST) & (own <= now + DAY)
    times[good] = np.floor(own[good])
    return times, ~good


def _read_field(batch: Batch, dataset: Dataset, path: str) -> Floats:
    """Epoch seconds by row; NaN where there are none."""
    cells = batch.column(path)
    seconds = np.full(len(batch), np.nan)
    spelled = cells.kinds == Kind.STRING.value
    if dataset.time_format is None:
        seconds[cells.rows] = _from_epoch(batch.numbers(cells))
        integers = cells.take(cells.kinds == Kind.INTEGER.value)
        seconds[integers.rows] = _from_epoch(integers.values)  # floats would round nanoseconds
    else:
        spelled |= cells.kinds == Kind.INTEGER.value  # such as 20270101

    cells = cells.take(spelled)
    distinct, codes = distinct_cells(cells, batch.text)
    parsed = np.fromiter(map(partial(_parse, dataset), batch.spellings(distinct)), np.float64)
    seconds[cells.rows] = parsed[codes]
    return seconds


def _from_epoch(numbers: Floats | Ints) -> Floats:
    units = _UNITS_PER_SECOND[np.searchsorted(_UNIT_LIMITS, numbers, side="right")]
    with np.errstate(invalid="ignore"):
        return np.where(numbers >= _SMALLEST_EPOCH, numbers // units, np.nan)


def _parse(dataset: Dataset, text: str | None) -> float:
    text = (text or "").strip()
    try:
        if dataset.time_format is not None:
            moment = datetime.strptime(text, dataset.time_format)  # noqa: DTZ007
        elif text[:9].isdigit() and len(text) > 8:
            return float(_from_epoch(np.array([float(text)]))[0])
        else:
            moment = datetime.fromisoformat(text.upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=dataset.time_zone)).timestamp()
    except (ValueError, OverflowError):
        return np.nan
