"""Runs a format's kernel over the messages of one schema."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream.decode.binary.draft import Draft
from stream.decode.binary.plan import Plan
from stream.decode.binary.spelling import finish
from stream.decode.binary.wire import Fault
from stream.decode.limits import MAX_MESSAGE_BYTES, Skip
from stream.kernels import WORD, Bytes, Ints, bounds_of

Document = bytes | Skip
"""A message's JSON, or why it has none."""


class Payloads(NamedTuple):
    source: Bytes
    starts: Ints
    ends: Ints


@dataclass(frozen=True)
class Transcoder:
    plan: Plan
    walk: Callable[[Plan, Payloads, Draft, Ints], None]
    """Drafts a document and notes a fault for each payload that there is room for."""

    def __call__(self, values: Sequence[bytes], frame_size: int) -> list[Document]:
        source = b"".join([*values, bytes(WORD)])
        sizes = np.fromiter(map(len, values), np.int64, len(values))
        bounds = bounds_of(sizes)
        too_large = sizes > MAX_MESSAGE_BYTES
        starts, ends = np.where(too_large, bounds[1:], bounds[:-1] + frame_size), bounds[1:]
        faults = np.zeros(len(values), np.int64)

        draft = Draft.allocate(sizes.max(initial=0))
        documents: list[Document] = []
        while (done := len(documents)) < len(values):
            draft.clear()
            payloads = Payloads(np.frombuffer(source, np.uint8), starts[done:], ends[done:])
            self.walk(self.plan, payloads, draft, faults[done:])
            documents += finish(draft, source)

        faults[too_large] = Fault.TOO_LARGE
        for row in np.flatnonzero(faults).tolist():
            documents[row] = Skip[Fault(faults[row]).name]
        return documents
