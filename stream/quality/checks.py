"""Rules on one field. Each check says which of a column's cells meet it."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.config.rules import Rule, Scalar, TypeName
from stream.decode.batch import Batch
from stream.decode.cells import Cells, Kind
from stream.decode.paths import enclosing_elements
from stream.kernels import Mask
from stream.quality.arrays import chosen, of_kind, strings, to_mask

_Check = Callable[[Batch, Cells], Mask]

_KINDS: Mapping[TypeName, tuple[Kind, ...]] = {
    "integer": (Kind.INTEGER, Kind.HUGE_INTEGER),
    "float": (Kind.FLOAT,),
    "number": (Kind.INTEGER, Kind.HUGE_INTEGER, Kind.FLOAT),
    "string": (Kind.STRING,),
    "boolean": (Kind.FALSE, Kind.TRUE),
    "array": (Kind.ARRAY,),
    "object": (Kind.OBJECT,),
}
INT64 = range(-(2**63), 2**63)
_WIDEST_CHARACTER = 4
_PROBE = 256


class FieldRule:
    """Raises `ValueError` for a pattern that RE2 does not accept."""

    def __init__(self, path: str, rule: Rule) -> None:
        self.fields = [path]
        self._path = path
        self._required = rule.required
        self._checks = list(_checks(rule))

    def broken(self, batch: Batch) -> Mask:
        """By row. Under an array, one bad element breaks the rule for its record."""
        cells = batch.column(self._path)
        broken = self._lacking(batch, cells) if self._required else np.zeros(len(batch), np.bool_)
        for check in self._checks:
            passes = check(batch, cells) | of_kind(cells, Kind.NULL, Kind.UNAVAILABLE)
            broken[cells.rows[~passes]] = True
        return broken

    def _lacking(self, batch: Batch, cells: Cells) -> Mask:
        filled = cells.rows[~of_kind(cells, Kind.NULL)]
        elements = enclosing_elements(self._path)
        wanted = np.bincount(batch.column(elements).rows, minlength=len(batch)) if elements else 1
        return np.bincount(filled, minlength=len(batch)) < wanted


def _checks(rule: Rule) -> Iterator[_Check]:
    if rule.type is not None:
        kinds = [kind for name in rule.type for kind in _KINDS[name]]
        yield lambda batch, cells: of_kind(cells, *kinds)
    if rule.min is not None or rule.max is not None:
        low = -math.inf if rule.min is None else rule.min
        yield partial(_in_range, low, math.inf if rule.max is None else rule.max)
    if rule.allowed is not None:
        yield _Allowed(rule.allowed)
    if rule.pattern is not None:
        yield partial(_matches, _anchored(rule.pattern))
    if rule.min_length is not None or rule.max_length is not None:
        yield partial(_has_length, rule.min_length or 0, rule.max_length)


def _in_range(low: float, high: float, batch: Batch, cells: Cells) -> Mask:
    """Integers are compared as integers, since floats would round the large ones."""
    passes = of_kind(cells, Kind.FLOAT) & (cells.floats >= float(low))
    passes &= cells.floats <= float(high)
    least, most = math.ceil(max(low, INT64[0])), math.floor(min(high, INT64[-1]))
    passes |= of_kind(cells, Kind.INTEGER) & (cells.values >= least) & (cells.values <= most)
    return passes | _huge_integers(batch, cells, lambda number: low <= number <= high)


def _huge_integers(batch: Batch, cells: Cells, test: Callable[[int], bool]) -> Mask:
    passes = of_kind(cells, Kind.HUGE_INTEGER)
    huge = np.flatnonzero(passes)
    passes[huge] = [test(int(text)) for text in batch.texts(cells.take(huge))]
    return passes


class _Allowed:
    """Numbers are allowed by value, so 1 admits 1.0; it does not admit "1" or true."""

    def __init__(self, values: tuple[Scalar, ...]) -> None:
        self._strings = pa.array([v for v in values if isinstance(v, str)], pa.large_string())
        self._booleans = [Kind.TRUE if v else Kind.FALSE for v in values if isinstance(v, bool)]
        self._numbers = {v for v in values if not isinstance(v, str | bool)}
        small = [number for number in self._numbers if INT64[0] <= number <= INT64[-1]]
        self._integers = np.array([int(v) for v in small if v == int(v)], np.int64)
        self._floats = np.array([*small, *(v for v in self._numbers if isinstance(v, float))], "f8")

    def __call__(self, batch: Batch, cells: Cells) -> Mask:
        passes = of_kind(cells, Kind.STRING)
        texts = strings(batch, chosen(cells, passes))
        passes[passes] = to_mask(pc.is_in(texts, self._strings))
        if self._booleans:
            passes |= of_kind(cells, *self._booleans)
        if self._numbers:
            passes |= of_kind(cells, Kind.INTEGER) & np.isin(cells.values, self._integers)
            passes |= of_kind(cells, Kind.FLOAT) & np.isin(cells.floats, self._floats)
            passes |= _huge_integers(batch, cells, self._numbers.__contains__)
        return passes


def try_pattern(pattern: str) -> str:
    try:
        pc.match_substring_regex(pa.array(["a"]), pattern)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{error}. RE2 has no look-around or back-references") from None
    return pattern


def _anchored(pattern: str) -> str:
    # It is tried alone as well, or `a)|(b` would escape the anchors.
    return try_pattern(f"^(?:{try_pattern(pattern)})$")


def _matches(pattern: str, batch: Batch, cells: Cells) -> Mask:
    passes = of_kind(cells, Kind.STRING)
    texts = strings(batch, chosen(cells, passes))
    if len(texts[:_PROBE].unique()) > _PROBE * 0.9:
        matched = pc.match_substring_regex(texts, pattern)
    else:  # values repeat, so matching each one once is quicker
        encoded = texts.dictionary_encode()
        matched = pc.match_substring_regex(encoded.dictionary, pattern).take(encoded.indices)
    passes[passes] = to_mask(matched)
    return passes


def _has_length(low: int, high: int | None, batch: Batch, cells: Cells) -> Mask:
    high = INT64[-1] if high is None else high
    is_text, lengths = of_kind(cells, Kind.STRING), cells.sizes.copy()
    # Characters are counted only where a text's bytes leave the outcome open.
    unsure = is_text & ((lengths > high) | (lengths <= _WIDEST_CHARACTER * (low - 1)))
    lengths[unsure] = pc.utf8_length(strings(batch, chosen(cells, unsure))).to_numpy()
    return (is_text | of_kind(cells, Kind.ARRAY)) & (lengths >= low) & (lengths <= high)
