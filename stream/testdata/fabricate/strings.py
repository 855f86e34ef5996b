"""Strings: the common ones as they were, and invented ones for the rest."""

import zlib

import numpy as np
import pyarrow as pa

from stream.kernels import Bytes, Ints, bounds_of, kernel
from stream.testdata.fabricate import times
from stream.testdata.fabricate.draws import Lengths, Ranks, Shares, mixture
from stream.testdata.fabricate.spec import FieldSpec, Times
from stream.testdata.fabricate.texts import TEXT, Source, Texts, quoted, spell_times, texts_of

_QUOTE, _MARK, _FIRST_LETTER = b'"~a'
_LETTERS = 26
_MARKED_BELOW = 8
"""Shorter words could well be real by chance, so they begin with a mark."""
_PRIME = 1_000_003
_WORD_LETTERS = 9
_WORDS = _LETTERS**_WORD_LETTERS


class Vocabulary:
    """A field's invented words. Its segments share them, and never repeat each other's new ones."""

    def __init__(self, path: str, seed: int) -> None:
        self._salt = zlib.crc32(f"{seed} {path}".encode()) * _PRIME % _WORDS
        self._used = 2**40

    def words(self, numbers: Ints, lengths: Ints) -> Texts:
        bounds = bounds_of(lengths + 2)
        text = np.empty(bounds[-1], np.uint8)
        _write_words((numbers % _WORDS * _PRIME + self._salt) % _WORDS, bounds, text)
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(text)]
        return pa.Array.from_buffers(TEXT, len(numbers), buffers)

    def new_words(self, lengths: Ints) -> Texts:
        self._used += len(lengths)
        return self.words(np.arange(self._used - len(lengths), self._used), lengths)


@kernel
def _write_words(numbers: Ints, bounds: Ints, text: Bytes) -> None:
    """A word begins with its number's digits in base 26, so different numbers differ early."""
    for word in range(len(numbers)):
        start, end = bounds[word] + 1, bounds[word + 1] - 1
        text[start - 1] = text[end] = _QUOTE
        if 0 < end - start < _MARKED_BELOW:
            text[start] = _MARK
            start += 1
        digits = noise = numbers[word]
        for at in range(start, end):
            text[at] = _FIRST_LETTER + digits % _LETTERS
            digits //= _LETTERS
            if (at - start) % _WORD_LETTERS == _WORD_LETTERS - 1:
                digits = noise = (noise * _PRIME + 1) % (_WORDS - 1)


def strings(spec: FieldSpec, vocabulary: Vocabulary, random: np.random.Generator) -> Source:
    if spec.times:
        invented = _moments(spec.times, spec.distinct_invented, Ranks(random))
    else:
        invented = _words(spec, vocabulary, Ranks(random))
    common_share = sum(spec.values.values())
    if not common_share:
        return invented
    values = texts_of([quoted(value) for value in spec.values])
    shares, ranks = Shares(list(spec.values.values())), Ranks(random)

    def common(count: int) -> Texts:
        return values.take(shares.pick(ranks.take(count)))

    return mixture([(common_share, common), (spec.invented_share, invented)], random)


def _words(spec: FieldSpec, vocabulary: Vocabulary, ranks: Ranks) -> Source:
    lengths, distinct = Lengths(spec.string_lengths), spec.distinct_invented

    def draw(count: int) -> Texts:
        if distinct is None:
            return vocabulary.new_words(lengths.at(ranks.take(count)))
        numbers = (ranks.take(count) * distinct).astype(np.int64)
        return vocabulary.words(numbers, lengths.at((numbers + 0.5) / distinct))

    return draw


def _moments(spec: Times, distinct: int | None, ranks: Ranks) -> Source:
    first, step = times.microseconds(spec.first), round(spec.step * 10**6)
    steps = (times.microseconds(spec.last) - first) // step + 1
    points = min(distinct or steps, steps)

    def draw(count: int) -> Texts:
        taken = (np.floor(ranks.take(count) * points) * (steps / points)).astype(np.int64)
        return spell_times(first + taken * step, spec.format)

    return draw
