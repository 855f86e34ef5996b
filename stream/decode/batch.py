"""What every decoder takes and gives, and so all that the engine knows of formats."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from stream.decode.cells import Cells, Kind, nearest_float
from stream.decode.limits import Skip
from stream.kernels import Bytes, Floats, Ints, Mask

NO_TIMESTAMP = -1
_WORDS = {Kind.FALSE: "false", Kind.TRUE: "true", Kind.ARRAY: "[array]", Kind.OBJECT: "[object]"}
_FIXED_SPELLINGS = np.array([_WORDS.get(kind) for kind in Kind], object)

Record = dict[str, Any]
Headers = Sequence[tuple[str, bytes | None]]


@dataclass(frozen=True)
class Messages:
    """Messages of one topic. For a file, the topic is its name and the offset is the line."""

    topic: str
    values: Sequence[bytes | None]
    """Empty where the source is already in columns."""
    partitions: Ints
    offsets: Ints
    timestamps: Ints
    """Epoch milliseconds, or `NO_TIMESTAMP`."""
    keys: Sequence[bytes | None] | None = None
    headers: Sequence[Headers | None] | None = None

    @classmethod
    def numbered(cls, source: str, values: Sequence[bytes | None], offsets: Ints) -> "Messages":
        """Messages from anywhere but Kafka."""
        count = len(offsets)
        return cls(source, values, np.zeros(count, np.int64), offsets, np.full(count, NO_TIMESTAMP))


@dataclass(frozen=True)
class Batch:
    """Decoded messages, as columns. Row `i` is message `i`; a skipped message has no cells."""

    messages: Messages
    columns: Mapping[str, slice]
    """Each path's run in `cells`. It is never empty, and is in row order."""
    cells: Cells
    text: Bytes
    """Valid UTF-8 wherever a cell points. Writable, with `WORD` bytes of padding at the end."""
    records: Callable[[Sequence[int]], list[Record]]
    """Some rows as Python objects, with nothing redacted. Slow: meant for a few."""
    skipped: Mapping[Skip, Ints] = field(default_factory=dict)
    """The rows that are no records, by reason. A row has at most one."""
    marks: Mapping[str, Ints] = field(default_factory=dict)
    """Rows to tally under some name, such as a change event's operation."""

    def __len__(self) -> int:
        return len(self.messages.offsets)

    def is_record(self) -> Mask:
        mask = np.ones(len(self), np.bool_)
        for rows in self.skipped.values():
            mask[rows] = False
        return mask

    def column(self, path: str) -> Cells:
        """A view of one column's cells. A row in which it is missing has none."""
        return self.cells.take(self.columns.get(path, slice(0)))

    def texts(self, cells: Cells) -> list[str]:
        """The text of cells that are strings or huge integers."""
        return cells.texts(self.text)

    def spellings(self, cells: Cells) -> list[str | None]:
        """Each cell as text: a string as it is, another scalar as in JSON, and null as None."""
        is_text = cells.have_text
        if is_text.all():
            return [*self.texts(cells)]
        spelled = _FIXED_SPELLINGS[cells.kinds]
        spelled[is_text] = self.texts(cells.take(is_text))
        for kind, values in (Kind.INTEGER, cells.values), (Kind.FLOAT, cells.floats):
            chosen = cells.kinds == kind.value
            spelled[chosen] = list(map(json.dumps, values[chosen].tolist()))
        return list(spelled)

    def numbers(self, cells: Cells) -> Floats:
        """Each cell as the nearest float, or NaN where it is no number."""
        numbers = np.where(cells.kinds == Kind.FLOAT.value, cells.floats, np.nan)
        np.copyto(numbers, cells.values, where=cells.kinds == Kind.INTEGER.value)
        huge = np.flatnonzero(cells.kinds == Kind.HUGE_INTEGER.value)
        numbers[huge] = list(map(nearest_float, self.texts(cells.take(huge))))
        return numbers


class Decoder(Protocol):
    @property
    def needs_keys(self) -> bool: ...

    @property
    def needs_headers(self) -> bool: ...

    def decode(self, messages: Messages) -> Batch:
        """Skips a bad message, never fails on one. Raises `Unavailable` to be asked again."""
        ...
