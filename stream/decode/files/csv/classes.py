"""What a cell can be read as, judged by its own text."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream.decode.cells import Indexes
from stream.kernels import Bytes, Mask, inlined, kernel

# The first five are the members of a typed column's union.
NULL, BOOLEAN, INTEGER, FLOAT, TEXT, EMPTY, CODE, AMOUNT, AMBIGUOUS = CLASSES = range(9)
WIDEST_INTEGER = 76

_UNDECIDED = len(CLASSES)
_GROUP_MARKS = " '\u2019\u00a0\u202f"
_WITH_COMMAS = rf"[-+]?\d+(?:[.{_GROUP_MARKS}]\d{{3}})*,\d+|[-+]?\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?"
_DIGITS = r"\d+(?:[.,]\d+)*"
_WITH_SIGNS = rf"-?[$€£¥\x{{2212}}] ?-?{_DIGITS}|-?{_DIGITS} ?[-%$€£]|\([$€£]?{_DIGITS}\)"


def classify(cells: pa.Array, decimal: str | None) -> Bytes:
    """The array must not be a slice. Patterns are slow, so they only get what is not plain."""
    _, bounds, text = cells.buffers()
    classes = np.empty(len(cells), np.uint8)
    _classify_plain(
        np.frombuffer(text, np.uint8), np.frombuffer(bounds, np.int32), ord(decimal or "."), classes
    )
    places = np.flatnonzero(classes == _UNDECIDED)
    others = cells.take(places).dictionary_encode()
    classes[places] = _by_patterns(others.dictionary, decimal)[others.indices.to_numpy()]
    return classes


def group_marks(decimal: str) -> str:
    return f"[{',' if decimal == '.' else '.'}{_GROUP_MARKS}]"


def _by_patterns(texts: pa.Array, decimal: str | None) -> Bytes:
    classes = np.full(len(texts), TEXT, np.uint8)
    places = np.flatnonzero(_matches(texts, "|".join(_patterns(decimal).values())))
    for kind, pattern in _patterns(decimal).items():
        fits = _matches(texts.take(places), pattern)
        classes[places[fits]] = kind
        if not len(places := places[~fits]):
            break
    return classes


def _matches(texts: pa.Array, pattern: str) -> Mask:
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$")
    return np.asarray(found.to_numpy(zero_copy_only=False))


@cache
def _patterns(decimal: str | None) -> dict[int, str]:
    """The first that fits counts."""
    whole = rf"0|[1-9]\d{{0,{WIDEST_INTEGER - 1}}}"
    if decimal:
        whole += rf"|[1-9]\d{{0,2}}(?:{group_marks(decimal)}\d{{3}}){{1,20}}"
    mark = f"[{decimal or '.'}]"
    fraction = rf"(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d{{1,3}})?"
    return {
        EMPTY: "",
        NULL: r"NA|NULL|null|#N/A|\\N",
        BOOLEAN: "true|True|TRUE|false|False|FALSE",
        INTEGER: f"-?(?:{whole})",
        CODE: r"0\d+|\+\d+",  # postcodes, and telephone numbers
        FLOAT: f"[-+]?(?:{fraction}|(?i:nan|inf|infinity))",
        **({} if decimal else {AMBIGUOUS: _WITH_COMMAS}),
        AMOUNT: _WITH_SIGNS,
    }


@kernel
def _classify_plain(text: Bytes, bounds: Indexes, mark: int, classes: Bytes) -> None:
    for cell in range(len(classes)):
        start, end = bounds[cell], bounds[cell + 1]
        classes[cell] = _plain_class(text, start, end, mark) if start < end else EMPTY


@inlined
def _plain_class(text: Bytes, start: int, end: int, mark: int) -> int:
    """Knows numbers like `-12` and `0.5`, and text whose first letter starts no literal."""
    start += text[start] == ord("-")
    at = _after_digits(text, start, end)
    if 0 < at - start <= WIDEST_INTEGER and (at - start == 1 or text[start] != ord("0")):
        if at == end:
            return INTEGER
        if text[at] == mark and _after_digits(text, at + 1, end) == end:
            return FLOAT
    letter = text[at] | 0x20 if at < end else 0
    starts_literal = letter in (ord("t"), ord("f"), ord("n"), ord("i"), ord("e"))
    return TEXT if ord("a") <= letter <= ord("z") and not starts_literal else _UNDECIDED


@inlined
def _after_digits(text: Bytes, at: int, end: int) -> int:
    while at < end and ord("0") <= text[at] <= ord("9"):
        at += 1
    return at
