"""Writes records as JSON Lines or Parquet."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from stream.errors import Refused

Chunks = Iterable[Iterable[bytes]]
"""JSON objects with no newline in them, some at a time."""


def write_records(chunks: Chunks, path: Path | None) -> None:
    """Parquet if the name ends in `.parquet`, else JSON Lines; with no path, to standard output."""
    if path is None:
        _write_lines(chunks, sys.stdout.buffer)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() == ".parquet":
            from stream.testdata.parquet import write_parquet

            write_parquet(chunks, path)
        else:
            with path.open("wb") as file:
                _write_lines(chunks, file)
    except OSError as error:
        raise Refused(f"cannot write {path}: {error.strerror or error}") from None


def _write_lines(chunks: Chunks, file: IO[bytes]) -> None:
    for chunk in chunks:
        file.write(b"\n".join([*chunk, b""]))
    file.flush()
