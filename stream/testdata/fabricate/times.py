"""Telling that strings are dates or times, and in which format."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from stream.clock import DAY

DIRECTIVES = {
    "%Y": (0, 4),
    "%m": (5, 7),
    "%d": (8, 10),
    "%H": (11, 13),
    "%M": (14, 16),
    "%S": (17, 19),
    "%3f": (20, 23),
    "%f": (20, 26),
}
"""Where each directive's digits are in `2000-01-01 00:00:00.000000`."""
DIRECTIVE = re.compile(f"({'|'.join(DIRECTIVES)})")
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y")
_CLOCK = re.compile(r"(.{10}[T ])?\d\d:\d\d(:\d\d)?(?:\.(\d+))?( ?(?:Z|UTC|[+-]\d\d:?\d\d))?")
_TIMELY_NAME = re.compile(r"(?:(?:^|[._])(?i:at|ts|\w*(?:time|timestamp|date))|[a-z]At)$")
_ISO_BY_LENGTH = {
    len(DIRECTIVE.sub(lambda part: "0" * len(range(*DIRECTIVES[part[0]])), layout)): layout
    for fraction in ("", ".%3f", ".%f")
    for layout in (f"%Y-%m-%dT%H:%M:%S{fraction}{zone}" for zone in ("", "Z", "+00:00"))
} | {10: "%Y-%m-%d"}
_AGREEMENT = 0.9
_EPOCH = datetime.fromisoformat("1970-01-01")
_MICROSECOND = timedelta(microseconds=1)
_YEAR_ONE = datetime.fromisoformat("0001-01-01")
_YEAR_2025 = (1_735_689_600, 1_767_225_600)
"""Stands in where nothing tells the span."""
_DAY = DAY * 10**6
_ROUND_STEPS = (_DAY, 3_600_000_000, 60_000_000, 1_000_000, 1000, 1)


class Clues(NamedTuple):
    """What is known of a dataset's times, apart from its values."""

    field: str | None = None
    format: str | None = None
    span: tuple[int, int] | None = None
    """The start and end of the profiles' windows, in epoch seconds."""


def recognise(
    path: str, examples: Sequence[str], distinct: int, clues: Clues
) -> dict[str, Any] | None:
    """The `times` of a spec, if nearly all the examples are times in one format."""
    typical = examples[len(examples) // 2]  # Placeholders sort to either end.
    for layout in filter(None, [clues.format, *_layouts_like(typical)]):
        moments = _parse(examples, layout)
        if len(moments) >= _AGREEMENT * len(examples):
            common = math.gcd(*moments)
            step = next(step for step in _ROUND_STEPS if common % step == 0)
            if path == clues.field and clues.span:
                return _times(layout, clues.span, step)
            # The examples that a profile holds lean towards the latest.
            first = min(*moments, max(moments) - (distinct - 1) * step)
            # Whole days, so that the spec quotes no rare value.
            days = max(first, microseconds(_YEAR_ONE)) // _DAY, max(moments) // _DAY + 1
            return _times(layout, (days[0] * DAY, days[1] * DAY), step)
    return None


def presume(path: str, lengths: Mapping[int, float], clues: Clues) -> dict[str, Any] | None:
    """For strings too varied to have left examples: goes by the field's name and their lengths."""
    like_iso = {length: count for length, count in lengths.items() if length in _ISO_BY_LENGTH}
    agree = sum(like_iso.values()) >= _AGREEMENT * sum(lengths.values())
    if path == clues.field and clues.format and is_known(clues.format):
        layout = clues.format
    elif (path == clues.field or _TIMELY_NAME.search(path)) and agree:
        layout = _ISO_BY_LENGTH[max(like_iso, key=like_iso.__getitem__, default=20)]
    else:
        return None
    step = 1 if "%f" in layout else 1000 if "%3f" in layout else 10**6
    return _times(layout, clues.span or _YEAR_2025, step)


def may_be_times(text: bytes) -> bool:
    """A quick look at some strings, end to end, which rules out nearly every field."""
    return re.search(rb"\d[-/.:]\d\d[-/.:]\d|\d:\d\d|\d{8}", text[:100]) is not None


def is_known(layout: str) -> bool:
    return "%" not in DIRECTIVE.sub("", layout)


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def _times(layout: str, span: tuple[int, int], step: int) -> dict[str, Any]:
    first, end = (seconds * 10**6 for seconds in span)
    earliest, latest = ((_EPOCH + at * _MICROSECOND).isoformat() for at in (first, end - step))
    return {"format": layout, "first": earliest, "last": latest, "step": step / 10**6}


def _layouts_like(example: str) -> list[str]:
    if not (match := _CLOCK.fullmatch(example)):
        return list(_DATES)
    date, seconds, fraction, zone = match.groups("")
    clock = "%H:%M:%S" if seconds else "%H:%M"
    if fraction:
        clock += ".%3f" if len(fraction) <= 3 else ".%f"
    return [f"{day}{date[-1]}{clock}{zone}" for day in _DATES] if date else [clock + zone]


def _parse(examples: Sequence[str], layout: str) -> list[int]:
    """Offsets are passed over, since they change with the seasons."""
    if not is_known(layout):
        return []
    pattern = re.sub(r"(\.%3?f)? ?(Z|UTC|[+-]\d\d:?\d\d)?$", "", layout, count=1)
    moments = []
    for example in examples:
        match = _CLOCK.fullmatch(example)
        text = example[: max(match.end(2), match.end(1) + 5, 5)] if match else example
        with contextlib.suppress(ValueError, re.error):
            fraction = int((match[3] or "")[:6].ljust(6, "0")) if match else 0
            moments.append(microseconds(datetime.strptime(text, pattern)) + fraction)  # noqa: DTZ007
    return moments
