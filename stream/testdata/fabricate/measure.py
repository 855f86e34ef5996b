"""From profiles to a spec, as plain data."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from stream.decode.cells import Kind
from stream.decode.paths import ELEMENTS, child_path, steps_of
from stream.profile.column import Column, TopValue
from stream.profile.keys import OVERFLOW, Segment
from stream.profile.profile import Profile, merge
from stream.profile.report import Entry
from stream.quality.words import segment_name
from stream.testdata.fabricate import times
from stream.testdata.fabricate.histograms import Bins, decimals_of, number_bins
from stream.testdata.fabricate.spec import VERSION, is_path

JSON_KEY = "fabrication"
"""Where `profile --json` puts the spec."""
RARE_COUNT = 5
RARE_SHARE = 0.001
"""A string under either of these is rare, and stays out of the spec."""
_MANY_VALUES, _RARE_AMONG_MANY = 500, 0.01
"""So many different strings are likely to name people or things, and need a larger share."""
_FINE, _COARSE = 100, 20
"""Bins and strings for each field. Past `_FINE` segments, fewer keep the spec's size down."""
_ALL_DIFFERENT = 0.95
_ENOUGH_TO_TELL = 20


def measure(entries: Iterable[Entry], clues: times.Clues) -> dict[str, Any]:
    """A segment's windows are merged."""
    windows: defaultdict[Segment, list[Profile]] = defaultdict(list)
    for entry in entries:
        windows[entry.segment].append(entry.profile)
    resolution = _FINE if len(windows) <= _FINE else _COARSE
    segments: dict[str, Any] = {}
    for segment, profiles in windows.items():
        name = segment_name(segment)
        while name in segments:  # A value can spell another segment's name.
            name += "'"
        segments[name or "all"] = _Measurer(merge(profiles), segment, resolution, clues).segment()
    return {"version": VERSION, "segments": segments}


@dataclass
class _Measurer:
    profile: Profile
    key: Segment
    resolution: int
    clues: times.Clues

    def segment(self) -> dict[str, Any]:
        columns = self.profile.columns
        paths = sorted(path for path in columns if path != OVERFLOW and columns[path].present)
        fields = {_spelled(path): self._field(path, columns[path]) for path in paths}
        return {"records": self.profile.records, "fields": fields}

    def _field(self, path: str, column: Column) -> dict[str, Any]:
        counts, present = column.counts, column.present
        types = column.types | {"nan": counts.nan, "infinity": counts.inf}
        types["float"] -= counts.nan + counts.inf
        field: dict[str, Any] = {
            "missing_rate": _share(max(0, 1 - present / max(1, self._chances(path, column)))),
            "null_rate": _share(counts.null / present),
            "types": {name: count for name, count in types.items() if count},
        }
        if column.redacted:
            field["redacted"] = True
        elif types["boolean"]:
            field["true_rate"] = _share(counts.true / types["boolean"])
        numbers = types["integer"] + types["float"]
        distinct_strings = _distinct_strings(column, numbers)
        if numbers:
            field |= self._numbers(column, _distinct_but_booleans(column) - distinct_strings)
        if counts.string:
            field |= self._strings(path, column, distinct_strings)
        if counts.array:
            field["array_lengths"] = self._array_lengths(path, column)
        return {key: value for key, value in field.items() if value not in (None, [], {})}

    def _chances(self, path: str, column: Column) -> int:
        """How many objects could have held a field. An element is never missing."""
        if path.endswith(ELEMENTS):
            return column.present
        holder, chances = None, self.profile.records
        for key in steps_of(path)[:-1]:
            holder = f"{holder}{ELEMENTS}" if key is None else child_path(holder, key)
            if holder in self.profile.columns:
                chances = self.profile.columns[holder].counts.object
        return chances

    def _numbers(self, column: Column, distinct: int) -> dict[str, Any]:
        bins = number_bins(column, self.resolution)
        tied = [int(count) for low, high, count in bins if low == high]
        rest = column.types["integer"] + column.types["float"] - sum(tied)
        decimals = decimals_of(column) if column.counts.float else None
        if column.types["float"] and decimals is None:
            rest = min(rest, column.types["float"])  # Integers among them may well repeat.
        unlimited = _limit(distinct - len(tied), rest, rest) is None
        return {
            "decimals": decimals,
            "distinct_numbers": None if unlimited else max(1, distinct),
            "numbers": bins,
        }

    def _strings(self, path: str, column: Column, distinct: int) -> dict[str, Any]:
        total, common = column.counts.string, self._common_strings(path, column)
        field: dict[str, Any] = {"values": {t.value: _share(t.at_most / total) for t in common}}
        rest = total - sum(top.at_most for top in common)
        if rest > 0:
            lengths = _string_lengths(column, common)
            field["distinct_invented"] = _limit(distinct - len(common), rest, total)
            field["times"] = self._times(path, column, common, lengths)
            field["string_lengths"] = None if field["times"] else lengths
        return field

    def _common_strings(self, path: str, column: Column) -> list[TopValue]:
        counts = column.counts
        share = _RARE_AMONG_MANY if column.distinct > _MANY_VALUES else RARE_SHARE
        least = 1 if path in dict(self.key) else max(RARE_COUNT, share * counts.string)
        tops = column.top(self.resolution)
        common = [top for top in tops if top.value and top.at_least >= least and not top.shortened]
        return (
            [*common, TopValue("", counts.empty, counts.empty, False)] if counts.empty else common
        )

    def _times(
        self, path: str, column: Column, common: list[TopValue], lengths: Bins
    ) -> dict[str, Any] | None:
        if examples := self._examples_of_times(path, column, common):
            distinct = column.distinct - len(common)
            if recognised := times.recognise(path, examples, distinct, self.clues):
                return recognised
        # Where nearly all values differ, those that the profile holds may be only the faulty ones.
        holds_all = column.runs.top_text.size and not column.counts.top_error
        if holds_all or (column.redacted and path != self.clues.field):
            return None
        counts = {int(longest): count for _, longest, count in lengths}
        presumed = times.presume(path, counts, self.clues)
        return None if presumed and _belies_times(column, counts) else presumed

    def _examples_of_times(self, path: str, column: Column, common: list[TopValue]) -> list[str]:
        if not (path == self.clues.field or times.may_be_times(column.runs.top_text.tobytes())):
            return []
        # Common values come second, since they may be placeholders such as 9999-12-31.
        tops = {top for top in column.frequent if isinstance(top.value, str) and top.value}
        texts = sorted(str(top.value) for top in tops - {*common} or tops)
        return texts[:: len(texts) // self.resolution + 1] + texts[-1:]

    def _array_lengths(self, path: str, column: Column) -> Bins:
        if bins := column.lengths(Kind.ARRAY):
            return [[each.shortest, each.longest, each.values] for each in bins]
        # A redacted array has no lengths, but its elements were counted.
        elements, arrays = self.profile.columns.get(path + ELEMENTS), column.counts.array
        length, longer = divmod(elements.present if elements else 0, arrays)
        counted = {length: arrays - longer, length + 1: longer}
        return [[size, size, count] for size, count in counted.items() if count]


def _spelled(name: str) -> str:
    """An uploaded column can have any name, such as `price [usd]`. It is then a single key."""
    return name if is_path(name) else child_path(None, name)


def _string_lengths(column: Column, common: list[TopValue]) -> Bins:
    """Of the strings other than the common ones."""
    sizes = [(len(str(top.value).encode()), top.at_least) for top in common]
    bins: Bins = []
    for _, shortest, longest, count, _ in column.lengths(Kind.STRING):
        count -= sum(taken for size, taken in sizes if shortest <= size <= longest)
        if count > 0:
            bins.append([shortest, longest, count])
    return bins


def _belies_times(column: Column, lengths: dict[int, float]) -> bool:
    """Whether it holds strings of its usual length, and they are plainly no times."""
    usual = max(lengths, key=lengths.__getitem__, default=0)
    held = "".join(text for top in column.frequent if len(text := str(top.value)) == usual)
    return bool(held) and not times.may_be_times(held.encode())


def _distinct_but_booleans(column: Column) -> int:
    return column.distinct - bool(column.counts.true) - bool(column.counts.false)


def _distinct_strings(column: Column, numbers: int) -> int:
    """A profile counts distinct strings and numbers together."""
    counts, distinct = column.counts, _distinct_but_booleans(column)
    if not (numbers and counts.string):
        return distinct if counts.string else 0
    if not (counts.top_error or column.redacted):
        return sum(isinstance(top.value, str) for top in column.frequent)
    return round(distinct * counts.string / (counts.string + numbers))


def _limit(distinct: int, count: int, total: int) -> int | None:
    """None where values do not repeat, so that more records would have had more of them."""
    unique = count >= min(_ENOUGH_TO_TELL, total) and distinct >= _ALL_DIFFERENT * count
    return None if unique else max(1, distinct)


def _share(share: float) -> float:
    """Short, but never rounded to all."""
    rounded = float(f"{share:.6g}")
    return share if rounded == 1 else rounded
