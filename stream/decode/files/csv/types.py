"""Which cells are numbers, booleans and nulls. A column's other cells have a say in that.

Among prices, `NA` is null and `12` a number; among countries or titles, both are text.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import structlog

from stream.decode.files.csv.classes import (
    AMBIGUOUS,
    AMOUNT,
    BOOLEAN,
    CLASSES,
    CODE,
    EMPTY,
    FLOAT,
    INTEGER,
    NULL,
    TEXT,
    WIDEST_INTEGER,
    classify,
    group_marks,
)
from stream.decode.files.csv.rows import Rows
from stream.errors import Refused
from stream.kernels import Bytes, Ints, Mask

_MEMBERS = (NULL, BOOLEAN, INTEGER, FLOAT, TEXT)
_MEMBER_OF = np.array([*_MEMBERS, NULL, TEXT, TEXT, TEXT], np.int8)
_NO_LINE = np.iinfo(np.int64).max

log = structlog.get_logger()


class Survey:
    """What all the cells of each column look like. `decimal` is the user's mark, if given."""

    def __init__(self, width: int, decimal: str | None) -> None:
        self.decimal = decimal
        self.rows = 0
        self._counts = np.zeros((len(CLASSES), width), np.int64)
        self._first_lines = np.full_like(self._counts, _NO_LINE)

    def add(self, rows: Rows) -> Bytes:
        """Returns what each cell can be read as, by column and then row."""
        classes = classify(pa.concat_arrays(rows.columns), self.decimal)
        classes = classes.reshape(len(rows.columns), len(rows))
        classes[:, rows.ragged] = EMPTY
        self.rows += len(rows)
        for kind in CLASSES:
            if (found := classes == kind).any():
                self._counts[kind] += found.sum(axis=1, dtype=np.int32)
                lines = np.where(found.any(axis=1), rows.lines[found.argmax(axis=1)], _NO_LINE)
                self._first_lines[kind] = np.minimum(self._first_lines[kind], lines)
        return classes

    @property
    def is_empty(self) -> Mask:
        return self._count(EMPTY) >= self.rows

    @property
    def is_typed(self) -> Mask:
        literals = self._count(BOOLEAN, INTEGER, FLOAT, AMBIGUOUS)
        return (literals >= self._count(TEXT, AMOUNT)) & (self._count(CODE) < 1)

    @property
    def is_numeric(self) -> Mask:
        return self.is_typed & (self._count(INTEGER, FLOAT, AMBIGUOUS) > 0)

    def _count(self, *kinds: int) -> Ints:
        return np.asarray(self._counts[list(kinds)].sum(axis=0))

    def report_doubts(self, file: str, names: dict[int, str]) -> None:
        is_typed = self.is_typed
        for at, name in names.items():
            counts, lines = self._counts[:, at].tolist(), self._first_lines[:, at].tolist()
            if is_typed[at] and counts[AMBIGUOUS]:
                raise Refused(
                    f"{file}, line {lines[AMBIGUOUS]:,}: a number in {name!r} has a comma. Give "
                    "--decimal , if it marks decimals (12,5) or --decimal . if thousands (1,250)"
                )
            texts = counts[TEXT] + counts[AMOUNT]
            if is_typed[at] and texts:
                doubt = "text among numbers or booleans is profiled as text"
            elif counts[AMOUNT] > counts[TEXT] + counts[CODE]:
                doubt = "numbers written like $5, 5% or (5) are profiled as text"
            else:
                continue
            line = min(lines[TEXT], lines[AMOUNT])
            log.warning(doubt, file=file, column=name, cells=texts, first_line=line)


def as_text(cells: pa.Array, classes: Bytes) -> pa.Array:
    return pc.if_else(classes == EMPTY, None, cells) if EMPTY in classes else cells


def as_typed(cells: pa.Array, classes: Bytes, decimal: str | None) -> pa.Array:
    """A union, if the cells are of several types."""
    if (classes == classes[0]).all():
        return _convert(cells, _MEMBER_OF[classes[0]], decimal)
    kinds, places, members = _MEMBER_OF[classes], np.empty(len(cells), np.int32), []
    for kind in _MEMBERS:
        picks = np.flatnonzero(kinds == kind)
        places[picks] = np.arange(len(picks))
        members.append(_convert(cells.take(picks), kind, decimal))
    return pa.UnionArray.from_dense(pa.array(kinds), pa.array(places), members)


def _convert(cells: pa.Array, kind: int, decimal: str | None) -> pa.Array:
    if kind == NULL:
        return pa.nulls(len(cells))
    if kind == BOOLEAN:
        return cells.cast(pa.bool_())
    if kind == TEXT:
        return cells
    if decimal:
        cells = pc.replace_substring_regex(cells, group_marks(decimal), "")
        cells = pc.replace_substring(cells, ",", ".")
    if kind == FLOAT:
        return cells.cast(pa.float64())
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells.cast(pa.decimal256(WIDEST_INTEGER, 0))
