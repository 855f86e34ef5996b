import json
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.decode.arrow import decode_arrow, decode_table
from stream.decode.batch import Messages
from stream.decode.limits import MAX_ARRAY_LENGTH, MAX_DEPTH, Skip
from tests.files.reading import as_topic, summary

MOMENT = datetime(2027, 1, 1, 10, 20, 30, tzinfo=UTC)
LONG = "longer than the twelve bytes that a view holds"
UUID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
NESTED = [{"s": LONG, "l": ["é", None]}, None, {"s": None, "l": []}]
MAPS = [{"a": 1, "b.c": None}, {}, None, {"b.c": 2}]


def same(values, kind):
    return pa.array(values, kind), values


def unchecked_text(values):
    return pa.array(values, pa.binary()).view(pa.string())


CASES = {
    "null": (pa.nulls(2), [None, None]),
    "boolean": same([True, None, False], pa.bool_()),
    "int8": same([-1, None, 7], pa.int8()),
    "uint64": same([5, 2**64 - 1, None, 2**63], pa.uint64()),
    "float16": (pa.array(np.array([1.5, 2], np.float16)), [1.5, 2.0]),
    "float64": same([1.0, float("inf"), None], pa.float64()),
    "decimal": (pa.array([Decimal("19.99"), None], pa.decimal128(9, 2)), [19.99, None]),
    "whole decimal": same([-(10**30), 3], pa.decimal128(38, 0)),
    "small decimal": (pa.array([Decimal(3), Decimal(4)], pa.decimal32(5, 0)), [3, 4]),
    "string": same(["", "é", None], pa.string()),
    "large string": same(["", ""], pa.large_string()),
    "string view": same([LONG, None, "a"], pa.string_view()),
    "binary": (pa.array([b"\xff", None, b"", b"ab", b"abc"]), ["/w==", None, "", "YWI=", "YWJj"]),
    "fixed binary": (pa.array([b"ab", None], pa.binary(2)), ["YWI=", None]),
    "binary view": (pa.array([b"ab", None], pa.binary_view()), ["YWI=", None]),
    "uuid": (pa.array([UUID.bytes, None], pa.uuid()), [str(UUID), None]),
    "json": same(["{}", None], pa.json_()),
    "date": (pa.array([date(2027, 1, 1)]), ["2027-01-01"]),
    "date64": (pa.array([date(2027, 1, 1)], pa.date64()), ["2027-01-01"]),
    "time": (pa.array([time(10, 20), time(1, 2, 3, 500)]), ["10:20:00", "01:02:03.0005"]),
    "duration": (pa.array([timedelta(seconds=1.5)]), [1.5]),
    "naive timestamp": (pa.array([MOMENT], pa.timestamp("s")), ["2027-01-01T10:20:30"]),
    "zoned timestamp": (
        pa.array([MOMENT, MOMENT.replace(microsecond=120)], pa.timestamp("ns", "Asia/Tokyo")),
        ["2027-01-01T10:20:30Z", "2027-01-01T10:20:30.00012Z"],
    ),
    "dictionary": same(["a", None, "a"], pa.dictionary(pa.int8(), pa.string())),
    "dictionary of views": (
        pa.DictionaryArray.from_arrays([1, None, 0], pa.array([None, LONG], pa.string_view())),
        [LONG, None, None],
    ),
    "run ends": same([7, 7, None], pa.run_end_encoded(pa.int32(), pa.int64())),
    "list": same([[1, None], None, []], pa.list_(pa.int64())),
    "large list": same([[[1], []], [None]], pa.large_list(pa.list_(pa.int64()))),
    "fixed list": same([[1, 2], None, [3, 4]], pa.list_(pa.int64(), 2)),
    "list view": same([[1], None, [2, 3]], pa.list_view(pa.int64())),
    "struct of views": same(
        NESTED, pa.struct({"s": pa.string_view(), "l": pa.large_list(pa.string_view())})
    ),
    "map": same(MAPS, pa.map_(pa.string(), pa.int64())),
    "map with a repeated key": (
        pa.array([[(1, "x"), (1, "y")]], pa.map_(pa.int32(), pa.string())),
        [{"1": "y"}],
    ),
    "dense union": (
        pa.UnionArray.from_dense(
            pa.array([0, 1, 0], pa.int8()),
            pa.array([0, 0, 1], pa.int32()),
            [pa.array([1, None]), pa.array(["1"])],
        ),
        [1, "1", None],
    ),
    "sparse union": (
        pa.UnionArray.from_sparse(
            pa.array([1, 0, 1], pa.int8()), [pa.array([9, 2, 9]), pa.array([[1.5], [9.0], []])]
        ),
        [[1.5], 2, []],
    ),
}


def assert_decoded_like(table, records):
    batch = decode_table(table)
    assert summary([batch]) == as_topic(records)
    assert json.dumps(batch.records(range(len(records))), sort_keys=True) == json.dumps(
        records, sort_keys=True
    )
    assert all((np.diff(batch.column(path).rows) >= 0).all() for path in batch.columns)


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("case", CASES)
def test_each_type_is_profiled_like_its_json(case, start):
    array, values = CASES[case]
    assert_decoded_like(pa.table({"v": array}).slice(start), [{"v": v} for v in values[start:]])


def _maybe(values):
    return st.none() | values


_LINES = st.fixed_dictionaries({"n": _maybe(st.integers(0, 2**64 - 1)), "s": _maybe(st.text())})
_RECORDS = st.fixed_dictionaries(
    {
        "lines": _maybe(st.lists(_maybe(_LINES), max_size=3)),
        "labels": _maybe(st.dictionaries(st.text("a.[", max_size=2), _maybe(_LINES), max_size=3)),
    }
)
_LINE = pa.struct({"n": pa.uint64(), "s": pa.string()})
_SCHEMA = pa.schema({"lines": pa.list_(_LINE), "labels": pa.map_(pa.string(), _LINE)})


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(_RECORDS, max_size=5), st.lists(_RECORDS, max_size=5))
def test_a_nested_table_in_chunks_is_profiled_like_its_json(first, second):
    table = pa.concat_tables(pa.Table.from_pylist(part, _SCHEMA) for part in (first, second))
    assert_decoded_like(table, first + second)


def _too_deep():
    value = 1
    for _ in range(MAX_DEPTH):
        value = {"a": value}
    return pa.array([None, value])


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (unchecked_text([None, b"\xed\xa0\xbd"]), "unparseable"),
        (pa.MapArray.from_arrays([0, 0, 1], unchecked_text([b"\xff"]), [1]), "unparseable"),
        (pa.ListArray.from_arrays([0, 0, MAX_ARRAY_LENGTH + 1], pa.nulls(2**20)), "array_too_long"),
        (pa.array([None, {"k" * 2000: 1}]), "key_too_long"),
        (_too_deep(), "too_deep"),
    ],
    ids=["text", "key", "length", "key length", "depth"],
)
def test_a_bad_row_is_skipped_whole_and_harms_no_other(array, reason):
    found = summary([decode_table(pa.table({"id": [1, 2], "v": array}))])
    assert (found["records"], found["skipped"]) == (1, {reason: 1})
    assert (found["columns"]["id"]["max"], list(found["columns"])) == (1, ["id", "v"])


def test_halves_of_a_character_in_neighbouring_rows_are_both_invalid():
    table = pa.table({"v": unchecked_text([b"\xc3", b"\xa9", "é".encode()])})
    assert decode_table(table).skipped[Skip.UNPARSEABLE].tolist() == [0, 1]


def test_rows_that_the_caller_skips_leave_no_cells():
    messages = Messages.numbered("", (), np.arange(2))
    batch = decode_arrow(messages, pa.table({"v": [9, 1]}), {Skip.TOMBSTONE: np.array([0])})
    assert summary([batch]) == as_topic([None, {"v": 1}])
