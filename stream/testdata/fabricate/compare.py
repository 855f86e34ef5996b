"""How two specs differ, in sentences. Each is taken as a whole, over all of its segments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from stream.kernels import Floats
from stream.quality.distances import CONVINCING, NOTABLE_DISTANCE, ks_noise, rate_evidence
from stream.quality.words import percent
from stream.testdata.fabricate.spec import FieldSpec, SegmentSpec
from stream.testdata.fabricate.tree import tree_of

_TYPE_WORDS = {
    "integer": "an integer",
    "float": "a float",
    "nan": "NaN",
    "infinity": "infinite",
    "string": "a string",
    "boolean": "a boolean",
    "array": "an array",
    "object": "an object",
}
_NOTABLE_UPDATE = 0.01


@dataclass
class _Tally:
    """How often a field is each thing that it can be, out of the chances that it has."""

    chances: float = 0
    states: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    values: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    numbers: list[tuple[float, float, float]] = field(default_factory=list)
    redacted: bool = False
    holder: str | None = None

    def add(self, spec: FieldSpec, chances: float) -> None:
        present = chances * (1 - spec.missing_rate)
        self.states["null"] += present * spec.null_rate
        counts = {name: present * (1 - spec.null_rate) * s for name, s in spec.type_shares.items()}
        for name, count in counts.items():
            self.states[_TYPE_WORDS[name]] += count
        strings = counts.get("string", 0) / max(1, sum(spec.values.values()))
        for text, share in spec.values.items():
            self.values[text] += strings * share
        self.redacted |= spec.redacted
        if numbers := counts.get("integer", 0) + counts.get("float", 0):
            scale = numbers / sum(weight for _, _, weight in spec.numbers)
            self.numbers += [(low, high, weight * scale) for low, high, weight in spec.numbers]

    @property
    def present(self) -> float:
        return sum(self.states.values())

    @property
    def shares(self) -> dict[str, float]:
        shares = {state: count / self.chances for state, count in self.states.items()}
        shares["missing"] = round(1 - self.present / self.chances, 12)
        shares["an empty string"] = self.values.get("", 0) / self.chances
        return {state: share for state, share in shares.items() if share > 0}


def _tallies(segments: Mapping[str, SegmentSpec]) -> dict[str, _Tally]:
    tallies: defaultdict[str | None, _Tally] = defaultdict(_Tally)
    elements = set()
    for segment in segments.values():
        for node, chances in tree_of(segment.fields).walk(segment.records):
            tallies[node.path].add(node.spec, chances)
            for member in filter(None, [*node.members.values(), node.element]):
                tallies[member.path].holder = node.path
            elements |= {node.element.path} if node.element else set()
    # A field is also missing from the segments that do not list it.
    for path, tally in tallies.items():
        objects = tallies[tally.holder].states.get("an object", 0)
        tally.chances = tally.present if path in elements else objects
    return {path: tally for path, tally in tallies.items() if path is not None and tally.present}


def shortcomings(
    here: Mapping[str, SegmentSpec], production: Mapping[str, SegmentSpec], ignore_below: float = 0
) -> list[str]:
    """What production shows and the test data does not, and what chance cannot explain."""
    ours, theirs = _tallies(here), _tallies(production)
    lines = []
    for path in sorted(ours.keys() | theirs.keys()):
        if path in ours and path in theirs:
            lines += [f"`{path}` {s}" for s in _gaps(ours[path], theirs[path], ignore_below)]
        elif path in ours and _is_outermost(ours[path], theirs):
            lines.append(f"`{path}` is here, and never in production")
        elif path in theirs and _is_outermost(theirs[path], ours):
            share = theirs[path].present / theirs[path].chances
            if share >= ignore_below:
                lines.append(f"`{path}` is never here, and is in {percent(share)} of production")
    return lines


def changes(old: Mapping[str, SegmentSpec], new: Mapping[str, SegmentSpec]) -> list[str]:
    """What an update brings: anything new or gone, and whatever moved by a point or more."""
    lines = [f"segment {name} is new" for name in new if name not in old]
    lines += [f"segment {name} is gone" for name in old if name not in new]
    before, after = _tallies(old), _tallies(new)
    for path in sorted(before.keys() | after.keys()):
        if path in before and path in after:
            lines += [f"`{path}` {line}" for line in _moves(before[path], after[path])]
        elif path in after and _is_outermost(after[path], before):
            lines.append(f"`{path}` is new")
        elif path in before and _is_outermost(before[path], after):
            lines.append(f"`{path}` is gone")
    return lines


def _is_outermost(tally: _Tally, others: Mapping[str, _Tally]) -> bool:
    return tally.holder is None or tally.holder in others


def _gaps(here: _Tally, production: _Tally, ignore_below: float) -> Iterator[str]:
    size = 1 / (1 / here.chances + 1 / production.chances)

    def convincing(ours: float, theirs: float) -> bool:
        evidence = min(rate_evidence(ours, theirs, size), rate_evidence(theirs, ours, size))
        return abs(ours - theirs) > NOTABLE_DISTANCE and evidence > CONVINCING

    for state, ours, theirs in _paired(here.shares, production.shares):
        if not ours and theirs >= ignore_below:
            yield f"is never {state} here, and {state} in {percent(theirs)} of production"
        elif not theirs and state in _TYPE_WORDS.values():
            yield f"is {state} in {percent(ours)} here, and never in production"
        elif ours and convincing(ours, theirs):
            yield f"is {state} in {percent(ours)} here, and in {percent(theirs)} of production"
    for value, ours, theirs in _paired_values(here, production):
        if convincing(ours, theirs):
            yield f'is "{value}" in {percent(ours)} here, and in {percent(theirs)} of production'
    if gap := _widest_gap(here, production):
        number, ours, theirs = gap
        sizes = [sum(weight for _, _, weight in tally.numbers) for tally in (here, production)]
        if abs(ours - theirs) > NOTABLE_DISTANCE + ks_noise(sizes[0], sizes[1], CONVINCING):
            shares = f"{percent(ours)} here, and in {percent(theirs)} of production"
            yield f"is at most {number:g} in {shares}"


def _moves(old: _Tally, new: _Tally) -> Iterator[str]:
    moved = list(_paired(old.shares, new.shares))
    moved += [(f'"{value}"', was, now) for value, was, now in _paired_values(old, new)]
    for state, was, now in moved:
        if abs(now - was) >= _NOTABLE_UPDATE or not (was and now):
            yield f"is {state} in {percent(now)} (was {percent(was)})"
    if (gap := _widest_gap(old, new)) and abs(gap[1] - gap[2]) >= 2 * _NOTABLE_UPDATE:
        yield f"is at most {gap[0]:g} in {percent(gap[2])} (was {percent(gap[1])})"


def _paired(
    first: Mapping[str, float], second: Mapping[str, float]
) -> Iterator[tuple[str, float, float]]:
    for key in sorted(first.keys() | second.keys()):
        yield key, first.get(key, 0), second.get(key, 0)


def _paired_values(first: _Tally, second: _Tally) -> Iterator[tuple[str, float, float]]:
    if not (first.redacted or second.redacted):
        for value, one, other in _paired(first.values, second.values):
            if value and (one or other):
                yield value, one / first.chances, other / second.chances


def _widest_gap(first: _Tally, second: _Tally) -> tuple[float, float, float] | None:
    """The number at which two distributions are furthest apart, and their shares up to it."""
    if first.redacted or second.redacted or not (first.numbers and second.numbers):
        return None
    bins = [np.array(t.numbers, object).clip(-1e300, 1e300).astype(float) for t in (first, second)]
    edges = np.unique(np.concatenate(bins)[:, :2])
    points = edges[:: len(edges) // 500 + 1]
    one, other = (_cdf(each, points) for each in bins)
    widest = np.abs(one - other).argmax()
    return points[widest], one[widest], other[widest]


def _cdf(bins: Floats, points: Floats) -> Floats:
    low, high, weights = bins.T
    width = np.where(high > low, high - low, 1)
    covered = (np.where(at >= high, 1, (np.clip(at, low, high) - low) / width) for at in points)
    return np.array([np.average(shares, weights=weights) for shares in covered]).round(9)
