"""From what the user typed to the decompressed bytes of each file."""

import glob
import io
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from xopen import xopen

from stream.errors import Refused

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

STANDARD_INPUT = "-"
HEAD_BYTES = 2**18


@dataclass(frozen=True)
class Source:
    name: str
    head: bytes
    """The first bytes of `content`, from which to tell its form."""
    content: IO[bytes]
    """Seekable only if it is a plain file."""
    encoding: str
    bytes_read: Callable[[], int]
    """How far into the file on disk reading has come."""

    @property
    def head_text(self) -> str:
        return self.head.decode(self.encoding, "replace")


def find_files(patterns: Sequence[str]) -> list[str]:
    """Expands globs and folders. A file that is named twice is listed once."""
    found: dict[str, str] = {}
    for pattern in patterns:
        for path in _matches(pattern):
            found.setdefault(os.path.realpath(path), path)
    return list(found.values())


def _matches(pattern: str) -> list[str]:
    if pattern == STANDARD_INPUT:
        return [pattern]
    # A name is taken as it is first, since it may hold brackets.
    names = [pattern] if os.path.lexists(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH207
    files = [str(file) for name in sorted(names) for file in _files_in(Path(name))]
    if not files:
        raise Refused(f"no file matches {pattern}")
    return files


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.glob("[!._]*")):  # Spark leaves _SUCCESS and .crc beside its data
        yield from _files_in(child)


def name_of(path: str) -> str:
    """Fit to be stored and printed, which a path that is not UTF-8 is not."""
    return "stdin" if path == STANDARD_INPUT else os.fsencode(path).decode(errors="replace")


@contextmanager
def open_source(path: str, encoding: str | None) -> Iterator[Source]:
    name = name_of(path)
    with ExitStack() as stack:
        with _reading(name):
            is_input = path == STANDARD_INPUT
            file = sys.stdin.buffer if is_input else stack.enter_context(Path(path).open("rb"))
            content: IO[bytes] = stack.enter_context(xopen(file, "rb", threads=0))
            head = content.read(HEAD_BYTES)
        if content is file and file.seekable():
            file.seek(-len(head), os.SEEK_CUR)
        else:
            content = io.BufferedReader(_Replayed(name, head, content))
        bytes_read = file.tell if file.seekable() else lambda: 0
        # Despite its module, this knows no JSON: only byte-order marks, and UTF-16's zeros.
        yield Source(name, head, content, encoding or json.detect_encoding(head), bytes_read)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each decompressor has an error class of its own
        raise Refused(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


class _Replayed(io.RawIOBase):
    """A stream that cannot seek, with what was already read from it put back in front."""

    def __init__(self, name: str, head: bytes, rest: IO[bytes]) -> None:
        self._name = name
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        with _reading(self._name):
            data = self._head.read(len(view)) or self._rest.read(len(view))
        view[: len(data)] = data
        return len(data)
