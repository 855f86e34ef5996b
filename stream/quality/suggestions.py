"""Rules that the profiled data passes, with room for the data that comes after it."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from stream.config.dataset import Dataset
from stream.decode.cells import Kind
from stream.decode.paths import ELEMENTS, enclosing_elements
from stream.profile.column import Column
from stream.profile.keys import OVERFLOW
from stream.profile.privacy import Treatment, treatment_for
from stream.profile.profile import Profile
from stream.quality.identifiers import hardly_repeats

Settings = dict[str, Any]

_MAX_ALLOWED = 20
_SIGHTINGS = 20
"""Values per category, on average, before the categories are taken to be all there are."""
_SMALLEST_TIME = 10**8
_MAX_NAME = 60
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
_VARIABLE = "${"
"""The config would take text with this in it for an environment variable."""


def suggest_rules(profile: Profile, dataset: Dataset) -> dict[str, Settings]:
    """Of a redacted field they say only that it is there, and its type."""
    treatment = treatment_for(dataset)
    rules: dict[str, Settings] = {}
    uses: Counter[str] = Counter()
    for path, column in sorted(profile.columns.items()):
        if treatment(path) is not Treatment.DROP and _is_fully_known(path, profile):
            hidden = column.redacted or treatment(path) is Treatment.REDACT
            stem = name_from(f"{path} element" if path.endswith(ELEMENTS) else path)
            for suffix, checks in _rules_for(column, hidden):
                name = f"{stem}-{suffix}"
                uses[name] += 1
                unique = name if uses[name] == 1 else f"{name}.{uses[name]}"
                rules[unique] = {"field": path, **checks}
    return rules


def name_from(text: str) -> str:
    """A name that the config accepts for a rule or a dataset."""
    spaced = "".join(char if char.isalpha() or char in "0123456789_" else " " for char in text)
    return "-".join(spaced[:_MAX_NAME].split()) or "unnamed"


def _is_fully_known(path: str, profile: Profile) -> bool:
    elements = enclosing_elements(path)
    if path in ("", OVERFLOW) or _VARIABLE in path or (elements or path) not in profile.columns:
        return False
    # Past the cap on columns, what looks missing may be a value that nothing was kept of.
    return OVERFLOW not in profile.columns or not (elements or profile.columns[path].missing)


def _rules_for(column: Column, hidden: bool) -> Iterator[tuple[str, Settings]]:
    if not column.null_rate:
        yield "required", {"required": True}
    types = [name for name, count in column.types.items() if count]
    if "float" in types:
        types = ["number", *(name for name in types if name not in ("integer", "float"))]
    if len(types) > 1:
        yield "valid", {"type": types}
    elif types:
        yield "valid", {"type": types[0], **({} if hidden else _limits(column, types[0]))}


def _limits(column: Column, only_type: str) -> Settings:
    if only_type == "string":
        return _allowed(column) or _length(column)
    return _range(column) if only_type in ("integer", "number") else {}


def _range(column: Column) -> Settings:
    low, high = column.min, column.max
    if low is None or high is None or column.counts.nan or column.counts.inf:
        return {}
    if hardly_repeats(column) or max(high, -low) >= _SMALLEST_TIME:  # ids and times keep on growing
        return {"min": 0} if low >= 0 else {}
    return {"min": 0 if low >= 0 else -_well_above(-low), "max": _well_above(high)}


def _well_above(number: float) -> int:
    """The first power of ten that is at least twice the number; 1 for a share."""
    return 1 if number <= 1 else int(10 ** math.ceil(math.log10(2 * number)))


def _allowed(column: Column) -> Settings:
    seen = column.frequent
    values = {str(top.value) for top in seen}
    accounted = sum(top.at_least for top in seen if top.value and not top.shortened)
    if accounted + column.counts.empty != column.counts.string:
        return {}
    if len(values) > min(_MAX_ALLOWED, column.counts.string / _SIGHTINGS):
        return {}
    if any(_VARIABLE in value or _DATE.match(value) for value in values):
        return {}
    return {"allowed": sorted(values | {""} if column.counts.empty else values)}


def _length(column: Column) -> Settings:
    bins = column.lengths(Kind.STRING)
    if sum(each.values for each in bins) != column.counts.string:
        return {}  # a whylogs file has no lengths
    shortest = {} if column.counts.empty else {"min_length": 1}
    return {**shortest, "max_length": _well_above(max(2, bins[-1].longest))}
