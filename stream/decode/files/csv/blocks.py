"""Cuts text into blocks of whole rows.

Arrow's parser does not count lines, and lets a stray quote swallow the rows after it. So it is
only given blocks that are well quoted, and whose first line is known.
"""

import io
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.decode.files.source import Source
from stream.decode.limits import MAX_MESSAGE_BYTES
from stream.errors import Refused

_BLOCK_BYTES = 2**21
_QUOTED = '"[^"]*(?:""[^"]*)*"'


class Block(NamedTuple):
    text: bytes
    """UTF-8. Each line ends in a line feed, and no space comes before an opening quote."""
    lines: range


class Blocks:
    def __init__(self, source: Source, delimiter: str) -> None:
        self._source = source
        # A byte that does not decode is found later, where its line is known.
        self._text = io.TextIOWrapper(source.content, source.encoding, errors="surrogateescape")
        self._pending, self._line = b"", 1
        ends, pad = rf"\x{ord(delimiter):02x}\n", "" if delimiter == " " else " *"
        cell = f'{pad}(?:{_QUOTED}{pad}|[^ "{ends}][^{ends}]*)?'
        self._row = rf"{cell}(?:\x{ord(delimiter):02x}{cell})*\n"
        self._padded_cell = re.compile(f"(?<![^{ends}]){pad}({_QUOTED})".encode())

    def take(self, most_lines: int) -> Block:
        """Empty at the end of the file. A single row may have more lines."""
        size, block = self._cut(most_lines)
        self._pending, self._line = self._pending[size:], block.lines.stop
        return block

    def peek(self, most_lines: int) -> Block:
        return self._cut(most_lines)[1]

    def _cut(self, most_lines: int) -> tuple[int, Block]:
        self._fill(_BLOCK_BYTES)
        ends = np.flatnonzero(np.frombuffer(self._pending, np.uint8)[:_BLOCK_BYTES] == ord("\n"))
        text = self._pending[: ends[:most_lines].max(initial=-1) + 1]
        if b'"' in text:
            text = _start_of(text, f"(?:{self._row})*")
        if text:
            count = int(np.searchsorted(ends, len(text)))
        else:
            text = self._long_row()
            count = text.count(b"\n")
        size = len(text)
        codes = np.frombuffer(text, np.uint8)
        if ((codes[:-1] == ord(" ")) & (codes[1:] == ord('"'))).any():  # faster than `in`
            text = b"".join(self._padded_cell.split(text))
        return size, Block(text, range(self._line, self._line + count))

    def _long_row(self) -> bytes:
        self._fill(MAX_MESSAGE_BYTES)
        text = self._pending[:MAX_MESSAGE_BYTES]
        if (row := _start_of(text, self._row)) or not text:
            return row
        cause = f"the row is longer than {MAX_MESSAGE_BYTES >> 20} MiB"
        if b"\n" in text:
            cause = f"a quote is not closed, or not doubled inside quotes, or {cause}"
        raise Refused(f"{self._source.name}, line {self._line:,}: {cause}")

    def _fill(self, size: int) -> None:
        wanted = max(size - len(self._pending), 0)
        more = self._text.read(wanted)
        try:
            self._pending += more.encode()
        except UnicodeEncodeError as error:
            line = self._line + self._pending.count(b"\n") + more.count("\n", 0, error.start)
            raise Refused(
                f"{self._source.name}, line {line:,}: the text is not {self._source.encoding}. "
                "Give the file's --encoding, such as cp1252 for Excel in Western countries"
            ) from None
        if len(more) < wanted and self._pending[-1:] not in b"\n":
            self._pending += b"\n"


def _start_of(text: bytes, pattern: str) -> bytes:
    """As much as matches. Arrow's regular expressions take linear time."""
    [rest] = pc.replace_substring_regex(pa.array([text]), rf"\A{pattern}", "")
    return text[: len(text) - rest.as_buffer().size]
