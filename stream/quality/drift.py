"""How one profile differs from another."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec

from stream.decode.paths import enclosing_elements
from stream.profile.column import Column
from stream.profile.keys import OVERFLOW
from stream.profile.profile import Profile
from stream.quality import distances
from stream.quality.distances import NOTABLE_DISTANCE
from stream.quality.identifiers import counts_on, is_identifier
from stream.quality.words import RANKS, categories_moved, numbers_moved, percent

_EVIDENCE = 9.0
_NOTABLE_SHARE = 0.01
_FEWEST_OF_A_CATEGORY = 5
_SMALLEST_CATEGORY = 0.002
"""Above the error of the frequent values, so a value that one side lacks is truly rare there."""


class Change(msgspec.Struct, frozen=True):
    column: str
    kind: Literal["numbers", "categories", "null_rate", "type", "new_field", "vanished_field"]
    measure: Literal["ks", "hellinger", "share"]
    score: float
    """From 0 to 1: the distance, or the share of values that changed."""
    drifted: bool
    """Large enough to matter, more than chance explains, and not an id or a time moving on."""
    summary: str


class _Records(NamedTuple):
    """On each side. One record's array elements are alike, so no sample is larger than this."""

    old: int
    new: int

    def cap(self, old_size: int, new_size: int) -> tuple[int, int]:
        return min(self.old, old_size), min(self.new, new_size)


def compare(baseline: Profile, current: Profile) -> list[Change]:
    """Every difference that the sketches show: those that drifted first, the worst on top."""
    if not (baseline.records and current.records):
        return []
    paths = sorted({*baseline.paths, *current.paths} - {OVERFLOW})
    changes = [change for path in paths for change in _of_column(path, baseline, current) if change]
    return sorted(changes, key=lambda change: (not change.drifted, -change.score))


def _of_column(path: str, baseline: Profile, current: Profile) -> Iterator[Change | None]:
    if path not in baseline.columns:
        yield _one_sided(path, "new_field", current, baseline)
    elif path not in current.columns:
        yield _one_sided(path, "vanished_field", baseline, current)
    else:
        before, after = baseline.columns[path], current.columns[path]
        records = _Records(baseline.records, current.records)
        yield _null_rate(path, before, after, records)
        yield _type(path, before, after, records)
        if not (before.redacted or after.redacted):
            yield _numbers(path, before, after, records)
            yield _categories(path, before, after, records)


def _one_sided(
    path: str, kind: Literal["new_field", "vanished_field"], having: Profile, lacking: Profile
) -> Change:
    column = having.columns[path]
    share = column.present / max(having.records, column.present + column.missing)
    sure = _differ(share, 0, having.records, lacking.records)
    if OVERFLOW in lacking.columns:
        return Change(path, kind, "share", share, False, f"{path} may be past the cap on columns")
    verb = "is new, in" if kind == "new_field" else "has vanished; it was in"
    # A profile does not say how many records an array's elements come from.
    where = (
        f"{column.present:,} elements"
        if enclosing_elements(path)
        else f"{percent(share)} of records"
    )
    return Change(path, kind, "share", share, sure, f"{path} {verb} {where}")


def _null_rate(path: str, before: Column, after: Column, records: _Records) -> Change | None:
    old, new = before.null_rate, after.null_rate
    if old == new:
        return None
    sizes = records.cap(before.present + before.missing, after.present + after.missing)
    sure = _differ(old, new, *sizes)
    gap = abs(new - old)
    summary = f"{path} is null or missing in {percent(new)} (was {percent(old)})"
    return Change(path, "null_rate", "share", gap, sure and gap >= _NOTABLE_SHARE, summary)


def _type(path: str, before: Column, after: Column, records: _Records) -> Change | None:
    old_size, new_size = sum(before.types.values()), sum(after.types.values())
    if not (old_size and new_size):
        return None
    old = {name: count / old_size for name, count in before.types.items()}
    new = {name: count / new_size for name, count in after.types.items()}
    gained = max(new, key=lambda name: new[name] - old[name])
    lost = min(new, key=lambda name: new[name] - old[name])
    gap = new[gained] - old[gained]
    if not gap:
        return None
    notable = gap >= _NOTABLE_SHARE or not old[gained]
    sure = _differ(old[gained], new[gained], *records.cap(old_size, new_size))
    summary = (
        f"{path} is {gained} in {percent(new[gained])} (was {percent(old[gained])}), "
        f"in place of {lost}"
    )
    return Change(path, "type", "share", gap, notable and sure, summary)


def _numbers(path: str, before: Column, after: Column, records: _Records) -> Change | None:
    old_size, new_size = map(distances.count_numbers, (before, after))
    if not (old_size and new_size):
        return None
    distance = distances.ks(before, after)
    if _moves_on(path, before, after) or counts_on(before, after):
        return Change(path, "numbers", "ks", distance, False, f"{path} is an id, counter or time")
    noise = float(distances.ks_noise(*records.cap(old_size, new_size), _EVIDENCE))
    summary = f"{path}: {numbers_moved(before.quantiles(RANKS), after.quantiles(RANKS))}"
    return Change(path, "numbers", "ks", distance, distance > max(noise, NOTABLE_DISTANCE), summary)


def _categories(path: str, before: Column, after: Column, records: _Records) -> Change | None:
    sides = [
        (distances.category_counts(column), column.types["string"] + column.types["boolean"])
        for column in (before, after)
    ]
    common = (
        value
        for counts, size in sides
        for value, count in counts.items()
        if count >= max(_FEWEST_OF_A_CATEGORY, _SMALLEST_CATEGORY * size)
    )
    values, sizes = list(dict.fromkeys(common)), records.cap(*(size for _, size in sides))
    if not (values and all(sizes)):
        return None
    old, new = (distances.shares_of(counts, size, values) for counts, size in sides)
    distance = float(distances.hellinger(old, new))
    if _moves_on(path, before, after):
        return Change(path, "categories", "hellinger", distance, False, f"{path} is an id or time")
    noise = float(distances.hellinger_noise(*sizes, _EVIDENCE, len(values)))
    drifted = distance > max(noise, NOTABLE_DISTANCE)
    summary = f"{path}: {categories_moved(values, old, new)}"
    return Change(path, "categories", "hellinger", distance, drifted, summary)


def _moves_on(path: str, before: Column, after: Column) -> bool:
    return is_identifier(path, before) and is_identifier(path, after)


def _differ(first: float, second: float, first_size: int, second_size: int) -> bool:
    """Whether chance is a poor explanation of two rates."""
    pooled = (first * first_size + second * second_size) / (first_size + second_size)
    sides = (first, first_size), (second, second_size)
    return sum(distances.rate_evidence(rate, pooled, size) for rate, size in sides) > _EVIDENCE
