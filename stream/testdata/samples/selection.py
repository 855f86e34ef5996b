"""From what is held to the records that the user gets."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf

from stream.config.samples import GRAPH, KEY, STRATIFIED, Sampling
from stream.decode.records import to_json
from stream.errors import Refused
from stream.testdata.samples.reservoir import LARGEST_SHARE
from stream.testdata.samples.sample import Entry, Label, Sample, distinct_entries
from stream.testdata.samples.strategies import empty_sample


@dataclass(frozen=True)
class Selection:
    records: list[bytes]
    """Redacted JSON, in the order of their source."""
    seen: int
    notes: list[str] = field(default_factory=list)
    """Sentences for the user: where the sample is not what its settings ask for."""


def select(sample: Sample, sampling: Sampling, partners: Collection[Sample] = ()) -> Selection:
    """`partners` must join with it, so it keeps no key that one of them had to leave out."""
    entries = distinct_entries(sample.pools)
    notes = []
    if sample.failed:
        notes.append(f"The strategy failed on {sample.failed:,} records, so none of those is here")
    if sampling.strategy != GRAPH and _room(sample, sampling) < sampling.size:
        notes.append("`max_bytes` is reached, so the sample is smaller than `size`")
    if sampling.strategy in (KEY, GRAPH):
        # The key at a cut has lost some of its records, so it goes whole.
        cut = min(other.pool.cut[0] for other in (sample, *partners))
        entries = [entry for entry in entries if entry.place[0] < cut]
        if not entries and cut < inf and sample.total:
            notes.append("Not one key fits with all of its records: raise `size` or `max_bytes`")
    if too_large := sum(not entry.text for entry in entries):
        limit = sampling.max_bytes // LARGEST_SHARE
        notes.append(f"{too_large:,} records of over {limit:,} bytes are left out")
    entries = [entry for entry in entries if entry.text]
    if sampling.strategy != STRATIFIED:
        return Selection([entry.text or b"" for entry in _in_order(entries)], sample.total, notes)
    return _stratify(entries, sample, sampling, notes)


def _room(sample: Sample, sampling: Sampling) -> int:
    """The most records that the sample can give: `size`, unless its bytes ran out first."""
    pool = sample.pool
    if pool.cut == empty_sample(sampling).pool.cut:
        return sampling.size
    return sampling.size * len(pool.entries) // pool.max_records


def _stratify(
    entries: list[Entry], sample: Sample, sampling: Sampling, notes: list[str]
) -> Selection:
    size = min(_room(sample, sampling), round(sample.total * (sampling.fraction or 1)))
    seen = sample.seen
    if not sample.max_classes:
        seen = {None: sample.total}
        notes.append(
            f"{sampling.label} has over {sampling.max_classes} classes, so this is uniform"
        )
        entries = [Entry(e.place, e.position, None, e.size, e.text) for e in entries]
    chosen = _apportion(entries, seen, sampling.floor)[:size]
    counts = Counter(entry.label for entry in chosen)
    if short := sum(counts[label] < min(sampling.floor, count) for label, count in seen.items()):
        notes.append(f"{short:,} classes are under the floor: raise `size` or `max_bytes`")
    records = [
        _weighted(entry, sampling.weight_field, seen[entry.label] / counts[entry.label])
        for entry in _in_order(chosen)
    ]
    return Selection(records, sample.total, notes)


def _apportion(entries: list[Entry], seen: dict[Label, int], floor: int) -> list[Entry]:
    """Orders them so that any first few fill the floors evenly, and then keep the proportions.

    Past the floors, this is the Sainte-Laguë method of giving seats to parties.
    """
    seats: Counter[Label] = Counter()
    claims = []
    for entry in entries:
        seat = seats[entry.label]
        seats[entry.label] += 1
        claims.append(seat - floor if seat < floor else (seat + 0.5) / seen[entry.label])
    return [entries[index] for index in sorted(range(len(entries)), key=claims.__getitem__)]


def _weighted(entry: Entry, name: str, weight: float) -> bytes:
    record = json.loads(entry.text or b"")
    if name in record:
        raise Refused(f"the records already have a field {name!r}: choose another `weight_field`")
    return to_json({**record, name: weight})


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.position)
