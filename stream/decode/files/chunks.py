"""What every file format is cut into."""

from dataclasses import dataclass
from typing import Protocol

from stream.decode.batch import Batch

CHUNK_RECORDS = 10_000
CHUNK_BYTES = 8 * 2**20
CELL_BYTES = 16
"""What a value takes at least once it is read, however well it was packed."""


class Chunk(Protocol):
    """Some consecutive records of a file, not yet decoded."""

    def __len__(self) -> int: ...

    def after(self, count: int) -> "Chunk":
        """The same without its first records."""
        ...

    def decode(self) -> Batch: ...

    def as_written(self) -> Batch:
        """The records in a form that neither the dataset nor the rest of the file affects."""
        ...


@dataclass(frozen=True)
class FileOptions:
    """What a user can say about files. Whatever is None is worked out from each file."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_line: int | None = None
