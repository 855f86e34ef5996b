"""Which cells are numbers, booleans and nulls. A column's other cells have a say in that.

Among prices, `NA` is null and `12` a number; among countries or titles, both are text.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.kernels import Bytes, Ints

# What a cell can be read as. The first five are the members of a typed column's union.
_NULL, _BOOLEAN, _INTEGER, _FLOAT, _TEXT, _CODE, _AMBIGUOUS = range(7)

_WORDS = {
    _NULL: ["", "NA", "NULL", "null", "#N/A", r"\N"],
    _BOOLEAN: ["true", "True", "TRUE", "false", "False", "FALSE"],
}
_WIDEST_INTEGER = 76
_GROUP_MARKS = " '\u2019\u00a0\u202f"
_WITH_COMMAS = rf"[-+]?\d+(?:[.{_GROUP_MARKS}]\d{{3}})*,\d+|[-+]?\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?"


@dataclass
class Survey:
    """What all the cells of one column look like. `decimal` is the user's mark, if given."""

    decimal: str | None
    literals: int = 0
    texts: int = 0
    has_codes: bool = False
    is_empty: bool = True
    first_text: int | None = None
    """The line of the first cell that is plain text."""
    first_ambiguous: int | None = None
    """The line of the first number with a comma, which could mark decimals or thousands."""

    @property
    def is_typed(self) -> bool:
        return self.literals >= self.texts and not self.has_codes

    def add(self, cells: pa.Array, lines: Ints) -> Bytes:
        """Returns what each cell can be read as, for `typed`."""
        classes = _classify(cells, self.decimal)
        counts = np.bincount(classes, minlength=_AMBIGUOUS + 1)
        self.literals += counts[[_BOOLEAN, _INTEGER, _FLOAT, _AMBIGUOUS]].sum()
        self.texts += counts[_TEXT]
        self.has_codes |= counts[_CODE] > 0
        self.is_empty = self.is_empty and cells.null_count == len(cells)
        if counts[_TEXT] and self.first_text is None:
            self.first_text = int(lines[classes == _TEXT][0])
        if counts[_AMBIGUOUS] and self.first_ambiguous is None:
            self.first_ambiguous = int(lines[classes == _AMBIGUOUS][0])
        return classes

    def typed(self, cells: pa.Array, classes: Bytes) -> pa.Array:
        """The cells as a union of types, or as the text that they are."""
        if not self.is_typed:
            return cells
        places = np.empty(len(cells), np.int32)
        members = []
        for kind in _NULL, _BOOLEAN, _INTEGER, _FLOAT, _TEXT:
            picks = np.flatnonzero(classes == kind)
            if len(picks) == len(cells):
                return self._convert(cells, kind)
            places[picks] = np.arange(len(picks))
            members.append(self._convert(cells.take(picks), kind))
        return pa.UnionArray.from_dense(pa.array(classes.view(np.int8)), pa.array(places), members)

    def _convert(self, cells: pa.Array, kind: int) -> pa.Array:
        if kind == _NULL:
            return pa.nulls(len(cells))
        if kind == _BOOLEAN:
            return cells.cast(pa.bool_())
        if kind == _TEXT:
            return cells
        if self.decimal:
            cells = pc.replace_substring_regex(cells, _group_marks(self.decimal), "")
            cells = pc.replace_substring(cells, ",", ".")
        if kind == _FLOAT:
            return cells.cast(pa.float64())
        try:
            return cells.cast(pa.int64())
        except pa.ArrowInvalid:
            return cells.cast(pa.decimal256(_WIDEST_INTEGER, 0))


def _classify(cells: pa.Array, decimal: str | None) -> Bytes:
    """Tries each distinct cell against each pattern, until one fits."""
    encoded = cells.fill_null("").dictionary_encode()
    distinct = encoded.dictionary
    classes = np.full(len(distinct), _TEXT, np.uint8)
    for kind, words in _WORDS.items():
        classes[pc.is_in(distinct, pa.array(words)).to_numpy(zero_copy_only=False)] = kind
    open_places = np.flatnonzero(_matches(distinct, "|".join(_patterns(decimal).values())))
    for kind, pattern in _patterns(decimal).items():
        fits = _matches(distinct.take(open_places), pattern)
        classes[open_places[fits]] = kind
        if not len(open_places := open_places[~fits]):
            break
    result: Bytes = classes[encoded.indices.to_numpy()]
    return result


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$")
    return np.asarray(found.to_numpy(zero_copy_only=False))


@cache
def _patterns(decimal: str | None) -> dict[int, str]:
    whole = rf"0|[1-9]\d{{0,{_WIDEST_INTEGER - 1}}}"
    if decimal:
        whole += rf"|[1-9]\d{{0,2}}(?:{_group_marks(decimal)}\d{{3}}){{1,20}}"
    mark = f"[{decimal or '.'}]"
    fraction = rf"(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d{{1,3}})?"
    patterns = {
        _INTEGER: f"-?(?:{whole})",
        _CODE: r"0\d+|\+\d+",  # postcodes, and telephone numbers
        _FLOAT: f"[-+]?(?:{fraction}|(?i:nan|inf|infinity))",
    }
    return patterns if decimal else {**patterns, _AMBIGUOUS: _WITH_COMMAS}


def _group_marks(decimal: str) -> str:
    return f"[{',' if decimal == '.' else '.'}{_GROUP_MARKS}]"
