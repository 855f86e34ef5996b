"""JSON files. Each line becomes a message, and is decoded as one from a topic would be."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from stream.decode.batch import Batch, Decoder, Messages
from stream.decode.files.chunks import CHUNK_BYTES, CHUNK_RECORDS, Chunk
from stream.decode.files.json_documents import as_lines
from stream.decode.files.source import Source
from stream.decode.json.decoder import JsonDecoder
from stream.decode.limits import MAX_MESSAGE_BYTES
from stream.kernels import Ints

_BLOCK_CHARACTERS = CHUNK_BYTES // 2
_ARRAY_OR_INDENTED = re.compile(r'\s*(\[\s*[{\]]|\[[ \t]*[\r\n]|\{([^\r\n]*[,{])?[ \t]*[\r\n]\s*")')


@dataclass(frozen=True)
class Lines:
    source: str
    values: list[bytes]
    numbers: Ints
    decoder: Decoder

    def __len__(self) -> int:
        return len(self.values)

    def after(self, count: int) -> "Lines":
        return replace(self, values=self.values[count:], numbers=self.numbers[count:])

    def decode(self) -> Batch:
        return self.decoder.decode(Messages.numbered(self.source, self.values, self.numbers))

    def as_written(self) -> Batch:
        return replace(self, decoder=JsonDecoder()).decode()


def read_json(source: Source, decoder: Decoder) -> Iterator[tuple[Chunk, int]]:
    # Bytes that are not UTF-8 pass through unchanged, and spoil only their own line.
    text = io.TextIOWrapper(source.content, source.encoding, errors="surrogateescape")
    pieces = iter(partial(text.read, _BLOCK_CHARACTERS), "")
    blocks: Iterable[bytes] = (piece.encode(errors="surrogateescape") for piece in pieces)
    if _ARRAY_OR_INDENTED.match(source.head_text):
        blocks = as_lines(blocks, source.name)

    first = 1
    for lines in _split(blocks):
        filled = list(map(bool, map(bytes.strip, lines)))
        values, numbers = list(compress(lines, filled)), np.flatnonzero(filled) + first
        first += len(lines)
        for start in range(0, len(values), CHUNK_RECORDS):
            part = slice(start, start + CHUNK_RECORDS)
            yield Lines(source.name, values[part], numbers[part], decoder), source.bytes_read()


def _split(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Of a line that is too long, only enough is kept for the decoder to find it so."""
    unfinished = b""
    for block in blocks:
        lines = block.split(b"\n")
        lines[0] = (unfinished + lines[0])[: MAX_MESSAGE_BYTES + 1]
        unfinished = lines.pop()
        yield lines
    yield [unfinished]
