"""Which profile each row of a batch belongs to."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from stream.clock import DAY
from stream.decode.batch import Batch
from stream.kernels import Ints, Mask
from stream.profile.admission import Gate
from stream.profile.keys import (
    OVERFLOW_SEGMENT,
    UNSEGMENTED,
    Granularity,
    ProfileKey,
    Segment,
    segment_to_text,
)
from stream.profile.segments import segment_rows


class Placement(NamedTuple):
    times: Ints
    """Each row's epoch second."""
    is_record: Mask
    keys: list[ProfileKey]
    """The profiles that the batch touches."""
    groups: Ints
    """Each row's index in `keys`. A skipped message is in its window's unsegmented profile."""


def day_of(key: ProfileKey) -> int:
    return key.start - key.start % DAY


def place(
    batch: Batch,
    times: Ints,
    is_record: Mask,
    fields: tuple[str, ...],
    granularity: Granularity,
    gate: Gate,
) -> Placement:
    segments, codes = segment_rows(batch, fields)
    if fields:
        codes[~is_record] = len(segments)
        segments.append(UNSEGMENTED)
    pairs, groups = np.unique(granularity.floor(times) * len(segments) + codes, return_inverse=True)
    starts, numbers = (part.tolist() for part in np.divmod(pairs, len(segments)))
    keys = [ProfileKey(start, segments[n]) for start, n in zip(starts, numbers, strict=True)]
    if fields:
        capped: dict[ProfileKey, int] = {}
        admitted = _within_cap(keys, segments, np.bincount(groups), gate)
        groups = np.array([capped.setdefault(key, len(capped)) for key in admitted])[groups]
        keys = list(capped)
    return Placement(times, is_record, keys, groups)


def _within_cap(
    keys: list[ProfileKey], segments: list[Segment], sizes: Ints, gate: Gate
) -> list[ProfileKey]:
    names = {segment: segment_to_text(segment) for segment in segments}
    wanted: defaultdict[int, dict[str, None]] = defaultdict(dict)
    for index in np.argsort(-sizes, kind="stable").tolist():
        if keys[index].segment:
            wanted[day_of(keys[index])][names[keys[index].segment]] = None
    gate.request({day: list(day_names) for day, day_names in wanted.items()})
    return [
        key
        if not key.segment or names[key.segment] in gate.admitted[day_of(key)]
        else ProfileKey(key.start, OVERFLOW_SEGMENT)
        for key in keys
    ]
