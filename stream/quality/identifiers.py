"""Ids, counters and timestamps: fields whose values are meant to move on."""

import re

from stream.profile.column import Column

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LAST_WORDS = frozenset(
    {"id", "ids", "uuid", "guid", "offset", "seq", "ts", "timestamp", "date", "at"}
)
_CALENDAR = frozenset({"year", "quarter", "month", "week", "weekday", "day", "hour", "minute"})
_DATE = re.compile(r"\d{4}[-/](0\d|1[0-2])\b")
_EPOCH_SCALES = (1, 1e3, 1e6, 1e9)
_PACE_FACTOR = 4
_YEAR_2001, _YEAR_2100 = 1e9, 4.1e9


def is_identifier(path: str, column: Column) -> bool:
    """As far as its name and one profile can tell."""
    return _named_like_one(path) or _holds_dates(column) or _holds_epoch_times(column)


def counts_on(earlier: Column, later: Column) -> bool:
    """Whether integers that hardly repeat have moved past the earlier ones, at much their pace."""
    if not (hardly_repeats(earlier) and hardly_repeats(later)):
        return False
    has_passed = earlier.quantiles([0.95])[0] <= later.quantiles([0.05])[0]
    return bool(has_passed) and _step(later) <= _PACE_FACTOR * _step(earlier)


def _step(column: Column) -> float:
    low, high = column.quantiles([0.05, 0.95]).tolist()
    return float(high - low) / column.distinct


def _named_like_one(path: str) -> bool:
    words = [word.lower() for word in _WORD.findall(path.rpartition(".")[2])]
    return bool(words) and (words[-1] in _LAST_WORDS or "".join(words) in _CALENDAR)


def _holds_dates(column: Column) -> bool:
    commonest = column.frequent[:3] if column.counts.string else []
    return bool(commonest) and all(_DATE.match(str(top.value)) for top in commonest)


def _holds_epoch_times(column: Column) -> bool:
    low, high = column.min, column.max
    if low is None or high is None:
        return False
    return any(_YEAR_2001 * scale <= low and high <= _YEAR_2100 * scale for scale in _EPOCH_SCALES)


def hardly_repeats(column: Column) -> bool:
    """Whether its numbers are integers that nearly all differ, as ids and counters do."""
    return not column.counts.float and column.distinct > 0.9 * column.types["integer"]
