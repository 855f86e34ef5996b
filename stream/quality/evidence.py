"""What may be shown of an incorrect message."""

import json
import re
from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np

from stream.config.dataset import Dataset
from stream.decode.batch import Batch
from stream.decode.records import to_json
from stream.profile.privacy import redact_record
from stream.profile.times import event_times
from stream.profile.verdicts import UNDECODABLE
from stream.quality.days import bounds
from stream.quality.rules import Rules

Evidence = dict[str, Any]

_OUTLINE_BYTES = 2000
_OUTLINE_LENGTH = 120
_TOKEN = re.compile(rb'("(?:\\.|[^"\\])*"?)|([{}\[\]:,])|[^"{}\[\]:,\s]+', re.DOTALL)


def evidence_of(batch: Batch, row: int, dataset: Dataset) -> Evidence:
    """The record, redacted. Bytes that cannot be decoded cannot be redacted, so none are shown."""
    reasons = [reason for reason, rows in batch.skipped.items() if row in rows]
    if not reasons:
        record = redact_record(batch.records([row])[0], dataset)
        # JSON has no NaN or Infinity, so those become strings.
        return {"record": json.loads(to_json(record), parse_constant=str)}
    value = batch.messages.values[row] or b""
    return {"skipped": reasons[0], "bytes": len(value), "outline": outline(value)}


def outline(value: bytes) -> str:
    """The start of a message with JSON's punctuation left in, and all else left out."""
    shapes = []
    for token in _TOKEN.finditer(value[:_OUTLINE_BYTES]):
        text, punctuation = token.groups()
        shapes.append('"_"' if text else punctuation.decode() if punctuation else "_")
    return re.sub("_+", "_", "".join(shapes))[:_OUTLINE_LENGTH]


def incorrect_on(
    day: date, batch: Batch, dataset: Dataset, rules: Rules, only: str | None, now: float
) -> Iterator[Evidence]:
    """The batch's incorrect messages of a local day, or those that break the rule `only`."""
    is_record = batch.is_record()
    broken = {rule.name: rows & is_record for rule, rows in rules.broken(batch).items()}
    wanted = np.zeros(len(batch), np.bool_)
    for name in [only] if only else broken:
        wanted |= broken[name]
    for reason in () if only else UNDECODABLE.intersection(batch.skipped):
        wanted[batch.skipped[reason]] = True

    times, _ = event_times(batch, dataset, now)
    start, end = bounds(day, dataset.time_zone)
    messages = batch.messages
    for row in np.flatnonzero(wanted & (times >= start) & (times < end)).tolist():
        yield {
            "topic": messages.topic,
            "partition": int(messages.partitions[row]),
            "offset": int(messages.offsets[row]),
            "broke": [name for name, rows in broken.items() if rows[row]],
            **evidence_of(batch, row, dataset),
        }
