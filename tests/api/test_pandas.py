"""Each DataFrame must give what the same values give as plain records."""

import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from stream import api
from stream.api.pandas_frames import pandas_batches

NAN, INF = float("nan"), float("inf")
TIMES = pd.to_datetime(["2026-01-01 10:00:00.5", None])


def objects(*values):
    return pd.Series(values, dtype=object)


def columns(data, **settings):
    return api.profile(data, **settings).to_json()["profiles"][0]["columns"]


CASES = {
    "floats": ([1.0, NAN, INF], [1.0, None, INF]),
    "small floats": (np.array([1.5, NAN], np.float16), [1.5, None]),
    "long floats": (np.array([1.5, NAN], np.longdouble), [1.5, None]),
    "big-endian": (np.array([1, 2], ">i4"), [1, 2]),
    "unsigned": (np.array([1, 2**64 - 1], np.uint64), [1, 2**64 - 1]),
    "nullable integers": (pd.array([2**53 + 1, None], "Int64"), [2**53 + 1, None]),
    "nullable floats": (pd.array([1.5, None], "Float64"), [1.5, None]),
    "nullable booleans": (pd.array([True, None], "boolean"), [True, None]),
    "text": (["a", "", None], ["a", "", None]),
    "python text": (pd.array(["a", None], "string[python]"), ["a", None]),
    "text in pieces": (pd.concat([pd.Series(["a"]), pd.Series(["b"])]), ["a", "b"]),
    "arrow lists": (pd.array([[1], None], pd.ArrowDtype(pa.list_(pa.int8()))), [[1], None]),
    "sparse": (pd.arrays.SparseArray([NAN, 2.0, NAN]), [None, 2.0, None]),
    "categories": (pd.Categorical(["b", None, "b"], ["a", "b"]), ["b", None, "b"]),
    "integer categories": (pd.Categorical([3, None]), [3, None]),
    "mixed categories": (pd.Categorical([3, "a", None]), [3, "a", None]),
    "no categories": (pd.Categorical([None, None]), [None, None]),
    "bins": (pd.cut([1, 5, 9], [0, 2, 6]), ["(0, 2]", "(2, 6]", None]),
    "periods": (pd.PeriodIndex(["2026-01", None], freq="M"), ["2026-01", None]),
    "times": (TIMES, ["2026-01-01T10:00:00.5", None]),
    "zoned times": (TIMES.tz_localize("Europe/Berlin"), ["2026-01-01T09:00:00.5Z", None]),
    "durations": (pd.to_timedelta(["90s", None]), [90.0, None]),
    "dates": (objects(date(2026, 1, 1), pd.NaT), ["2026-01-01", None]),
    "text objects": (objects("a", NAN, pd.NA, None), ["a", None, None, None]),
    "only nulls": (objects(None, NAN), [None, None]),
    "half an emoji": (objects("a", "\ud83d"), ["a", "\ud83d"]),
    "huge integers": (objects(1, 10**30, NAN), [1, 10**30, None]),
    "integers and floats": (objects(1, 2.5), [1, 2.5]),
    "text and bytes": (objects("a", b"a"), ["a", "YQ=="]),
    "decimals": (objects(Decimal("19.99"), Decimal("NaN")), [19.99, None]),
    "mixed": (objects(1, "1", True, np.int8(2), INF, NAN), [1, "1", True, 2, INF, None]),
    "dicts": (objects({"a": 1}, {"b": {"c": 2.5}}, NAN), [{"a": 1}, {"b": {"c": 2.5}}, None]),
    "nested nulls": (objects([NAN, pd.NA, pd.NaT, 1], []), [[None, None, None, 1], []]),
    "arrays": (objects(np.array([1, 2]), np.array([3]), None), [[1, 2], [3], None]),
}


@pytest.mark.parametrize("case", CASES)
def test_a_column_is_profiled_as_its_values(case):
    column, values = CASES[case]
    frame = pd.DataFrame({"v": column})
    assert columns(frame) == columns({"v": value} for value in values)
    assert columns(frame.assign(w="x")) == columns({"v": value, "w": "x"} for value in values)


def test_a_column_may_change_its_type_between_slices():
    values = [*range(300), *["a"] * 3000, 2.5]
    found = api.profile(pd.DataFrame({"v": objects(*values)})[::-1]).columns["v"]
    assert [found.types[kind] for kind in ("integer", "string", "float")] == [300, 3000, 1]


def test_names_become_text_and_the_index_is_left_out():
    frame = pd.DataFrame([[1, 2, 3]], pd.Index(["row"], name="key"), [0, "a.b", ""])
    assert columns(frame).keys() == {"0", r"a\.b", ""}
    assert api.profile(frame[[]]).records == 1


def test_rules_segments_and_privacy_reach_into_nested_values():
    users = [{"plan": "free", "email": "a@example.com"}, {"plan": "paid", "age": 200}]
    frame = pd.DataFrame({"user": users, "at": TIMES[:1].repeat(2)})
    rules = {"age": {"field": "user.age", "max": 120}}
    profiles = api.profile(frame, segments=["user.plan"], time_field="at", rules=rules)
    found = [
        (each["start"], each["segment"], each["incorrect"])
        for each in profiles.to_json()["profiles"]
    ]
    assert found == [
        ("2026-01-01T10:00:00Z", {"user.plan": "free"}, 0),
        ("2026-01-01T10:00:00Z", {"user.plan": "paid"}, 1),
    ]
    assert "example.com" not in str(profiles.to_json())


def test_a_row_past_a_limit_is_skipped_in_all_its_columns():
    frame = pd.DataFrame({"loose": [{"k" * 2000: 1}, {"a": 1}, {"a": 2}], "n": [0, 1, 2]})
    frame["text"] = ["a", "b", "c" * 17_000_000]
    profiles = api.profile(frame)
    assert profiles.skipped == {"key_too_long": 1, "too_large": 1}
    assert {column.present for column in profiles.columns.values()} == {1}
    assert next(pandas_batches(frame)).records([1]) == [{"loose": {"a": 1}, "n": 1, "text": "b"}]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "several columns are named '1'"),
        (pd.DataFrame({("a", "b"): [1]}), "several levels"),
        (pd.DataFrame({"z": [1j]}), "'z' has a complex in row 0"),
        (pd.DataFrame({"a": [1, "x"], "shape": [None, object()]}), "'shape' .* in row 1"),
    ],
)
def test_what_cannot_be_profiled_is_named(frame, message):
    with pytest.raises(api.Refused, match=message):
        api.profile(frame)


def test_ordinary_types_take_no_python_call_for_each_value():
    ordinary = ["floats", "nullable integers", "text", "text objects", "categories", "times"]
    frame = pd.DataFrame({name: pd.Series(CASES[name][0])[:2] for name in ordinary})
    frame = frame.take(np.arange(100_000) % 2)
    frame["at"] = pd.date_range("2026-01-01", periods=len(frame), freq="10ms")
    api.profile(frame[:1000], time_field="at")
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        api.profile(frame, time_field="at")
    finally:
        sys.setprofile(None)
    assert len(events) < len(frame)
