"""Walks a table's columns, and writes cells for each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyarrow import types

from stream.decode import limits
from stream.decode.arrow.nesting import children_of, is_list, members_of, sizes_of, unwrapped
from stream.decode.arrow.records import to_python
from stream.decode.arrow.scalars import Values, invalid_texts, simplify, values_of
from stream.decode.batch import Batch, Messages, Record
from stream.decode.cells import Cells, Indexes, Kind
from stream.decode.limits import Skip
from stream.decode.paths import ELEMENTS, child_path
from stream.kernels import WORD, Bytes, Ints, bounds_of


def decode_table(table: pa.Table | pa.RecordBatch, source: str = "", first: int = 0) -> Batch:
    """Rows are numbered from `first`. Slice a large table: about 10,000 rows are the fastest."""
    return decode_arrow(Messages.numbered(source, (), np.arange(len(table)) + first), table)


def decode_arrow(
    messages: Messages,
    table: pa.Table | pa.RecordBatch,
    skipped: Mapping[Skip, Ints] | None = None,
) -> Batch:
    """The table has a row for each message. Those of `skipped` messages may hold anything."""
    fields = dict(zip(table.schema.names, map(_in_one_piece, table.columns), strict=True))
    walk = _Walk(len(table))
    for reason, rows in (skipped or {}).items():
        walk.skip(reason, rows)
    for name, array in fields.items():
        walk.visit(child_path(None, name), array, np.arange(len(table), dtype=np.int32), 1)

    def records(rows: Sequence[int]) -> list[Record]:
        picks = np.array(rows, np.int64)
        columns = {name: to_python(unwrapped(array).take(picks)) for name, array in fields.items()}
        return [{name: column[at] for name, column in columns.items()} for at in range(len(rows))]

    return Batch(messages, *walk.columns(), walk.text(), records, walk.skipped())


class _Walk:
    """Gathers cells by path. Every array comes with the row that each of its values is in."""

    def __init__(self, row_count: int) -> None:
        self._parts: defaultdict[str, list[Cells]] = defaultdict(list)
        self._texts: list[Bytes] = []
        self._text_size = 0
        self._is_skipped = np.zeros(row_count, np.bool_)
        self._skipped: defaultdict[Skip, list[Ints]] = defaultdict(list)

    def skip(self, reason: Skip, rows: Ints | Indexes) -> None:
        if len(fresh := np.unique(rows[~self._is_skipped[rows]]).astype(np.int64)):
            self._is_skipped[fresh] = True
            self._skipped[reason].append(fresh)

    def visit(self, path: str, array: pa.Array, rows: Indexes, depth: int) -> None:
        if not len(rows):
            return None
        if len(path.encode()) > limits.MAX_PATH_BYTES:
            return self.skip(Skip.KEY_TOO_LONG, rows)
        array = unwrapped(array)
        if types.is_union(array.type):
            for picks, member in members_of(array):
                self.visit(path, member, rows[picks], depth)
        elif array.null_count:
            is_null = array.is_null().to_numpy(zero_copy_only=False)
            self._add(path, rows[is_null], Values.of(Kind.NULL, array.null_count))
            self.visit(path, array.drop_null(), rows[~is_null], depth)
        elif not types.is_nested(array.type):
            self._visit_scalars(path, simplify(array), rows)
        elif depth >= limits.MAX_DEPTH:
            self.skip(Skip.TOO_DEEP, rows)
        elif is_list(array):
            self._visit_lists(path, array, rows, depth)
        else:
            self._visit_objects(path, array, rows, depth)
        return None

    def _visit_scalars(self, path: str, array: pa.Array, rows: Indexes) -> None:
        found = values_of(array)
        if len(found.text) > limits.MAX_MESSAGE_BYTES:
            self.skip(Skip.TOO_LARGE, rows[found.sizes > limits.MAX_MESSAGE_BYTES])
        if found.text.max(initial=0) > 127 and (invalid := invalid_texts(array)) is not None:
            self.skip(Skip.UNPARSEABLE, rows[invalid])
        self._add(path, rows, found)

    def _visit_lists(self, path: str, array: pa.Array, rows: Indexes, depth: int) -> None:
        sizes = sizes_of(array)
        self.skip(Skip.ARRAY_TOO_LONG, rows[sizes > limits.MAX_ARRAY_LENGTH])
        self._add(path, rows, Values.of(Kind.ARRAY, len(rows))._replace(sizes=sizes))
        self.visit(path + ELEMENTS, array.flatten(), np.repeat(rows, sizes), depth + 1)

    def _visit_objects(self, path: str, array: pa.Array, rows: Indexes, depth: int) -> None:
        self._add(path, rows, Values.of(Kind.OBJECT, len(rows)))
        if types.is_map(array.type):
            self.skip(Skip.TOO_MANY_KEYS, rows[sizes_of(array) > limits.MAX_OBJECT_KEYS])
        for key, picks, values in children_of(array):
            if key is None:
                self.skip(Skip.UNPARSEABLE, rows[picks])
            else:
                self.visit(child_path(path, key), values, rows[picks], depth + 1)

    def _add(self, path: str, rows: Indexes, found: Values) -> None:
        values = found.values
        if len(found.text):
            values = values + self._text_size * (found.kinds != Kind.INTEGER.value)
            self._texts.append(found.text)
            self._text_size += len(found.text)
        self._parts[path].append(Cells(rows, found.kinds, values, found.sizes))

    def columns(self) -> tuple[dict[str, slice], Cells]:
        runs = {path: _in_row_order(parts) for path, parts in self._parts.items()}
        if self._skipped:
            runs = {path: run.take(~self._is_skipped[run.rows]) for path, run in runs.items()}
        sizes = np.array([len(run.rows) for run in runs.values()], np.int64)
        spans = zip(runs, pairwise(bounds_of(sizes).tolist()), strict=True)
        columns = {path: slice(start, end) for path, (start, end) in spans if end > start}
        return columns, Cells.concatenate(list(runs.values()))

    def text(self) -> Bytes:
        return np.concatenate([*self._texts, np.zeros(2 * WORD, np.uint8)])

    def skipped(self) -> dict[Skip, Ints]:
        return {reason: np.sort(np.concatenate(rows)) for reason, rows in self._skipped.items()}


def _in_row_order(parts: list[Cells]) -> Cells:
    if len(parts) == 1:
        return parts[0]
    cells = Cells.concatenate(parts)
    return cells.take(np.argsort(cells.rows, kind="stable"))


def _in_one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
