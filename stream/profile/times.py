"""When each message happened."""

from datetime import datetime
from functools import partial

import numpy as np

from stream.clock import DAY, HOUR
from stream.config.dataset import Dataset
from stream.decode.batch import NO_TIMESTAMP, Batch
from stream.decode.cells import Cells, Kind
from stream.kernels import Bytes, Floats, Ints, Mask
from stream.profile.identities import distinct_cells

_SMALLEST_EPOCH = 1e8
_UNIT_LIMITS = np.array([1e11, 1e14, 1e17])
"""Epoch numbers are seconds below the first, then milliseconds, microseconds and nanoseconds."""
_UNITS_PER_SECOND = np.array([1, 10**3, 10**6, 10**9])
_EARLIEST = datetime.fromisoformat("1000-01-01T00:00Z").timestamp()
"""Some languages write the year 1 for a time that was never set."""
_SHAPE_OF = np.frombuffer(bytes.maketrans(b"123456789\0", b"000000000?"), np.uint8)
"""A text's shape has 0 for each digit."""
_WHOLE_SHAPE = b"0000-00-00T00:00:00"
_NAIVE_SHAPES = [_WHOLE_SHAPE, *(_WHOLE_SHAPE + b"." + b"0" * digits for digits in range(1, 10))]
_ZONED_SHAPES = np.array([shape + b"Z" for shape in _NAIVE_SHAPES])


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
    parsed = np.full(len(distinct.rows), np.nan)
    if dataset.time_format is None:
        parsed = _plain_utc(batch, distinct, naive_too=dataset.time_zone.key == "UTC")
    others = np.isnan(parsed)
    parsed[others] = list(map(partial(_parse, dataset), batch.spellings(distinct.take(others))))
    seconds[cells.rows] = parsed[codes]
    return seconds


def _plain_utc(batch: Batch, texts: Cells, naive_too: bool) -> Floats:
    """Reads the commonest spelling all at once, to the second. Any other is left as NaN."""
    places = np.arange(_ZONED_SHAPES.itemsize)
    letters = batch.text.take(texts.values[:, None] + places, mode="clip")
    shapes = (_SHAPE_OF.take(letters) * (places < texts.sizes[:, None])).view(_ZONED_SHAPES.dtype)
    plain = np.isin(shapes.ravel(), [*_ZONED_SHAPES, *(_NAIVE_SHAPES if naive_too else ())])
    plain &= texts.sizes <= len(places)
    return np.where(plain, _from_digits(letters), np.nan)


def _from_digits(letters: Bytes) -> Floats:
    """By arithmetic: numpy's own cast from text can crash on a date that does not exist."""
    century, year, month, day, hour, minute, second = (
        (letters[:, at].astype(np.int64) - ord("0")) * 10 + letters[:, at + 1] - ord("0")
        for at in (0, 2, 5, 8, 11, 14, 17)
    )
    months = (century * 100 + year - 1970) * 12 + month - 1
    first, following = (
        (months + later).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        for later in (0, 1)
    )
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    exists &= (hour < 24) & (minute < 60) & (second < 60)
    return np.where(exists, (first + day - 1) * DAY + hour * HOUR + minute * 60 + second, np.nan)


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
