"""Values that other profilers miscount."""

import json
import math
from itertools import permutations

import pytest

from stream.profile.column_json import column_to_json
from stream.profile.profile import merge
from stream.profile.stored import from_bytes, to_bytes
from tests.support.profiles import profile_of


def column_of(*values):
    return profile_of([{"v": value} for value in values]).columns["v"]


def types_of(column):
    return {name: count for name, count in column.types.items() if count}


@pytest.mark.parametrize("values", list(permutations([None, 2.5, 4.5])))
def test_a_null_anywhere_leaves_the_mean_alone(values):
    column = column_of(*values)
    assert (column.null, column.mean) == (1, 3.5)


def test_a_number_in_quotes_is_a_string():
    column = column_of(3, "3", "n/a")
    assert types_of(column) == {"integer": 1, "string": 2}
    assert [top.value for top in column.top()] == ["3", "n/a"]


def test_booleans_are_not_numbers():
    column = column_of(True, True, False, 1)
    assert types_of(column) == {"boolean": 3, "integer": 1}
    assert (column.counts.true, column.min, column.mean) == (2, 1, 1)


def test_four_spellings_of_one_are_four_values():
    assert column_of(1, 1.0, "1", True).distinct == 4


def test_nan_and_infinity_are_counted_and_spoil_nothing():
    column = column_of(2, math.nan, math.inf, 4)
    assert (column.present, column.counts.nan, column.counts.inf) == (4, 1, 1)
    assert (column.mean, column.max, column.distinct, column.types["float"]) == (3, 4, 2, 2)
    json.dumps(column_to_json(column), allow_nan=False)


@pytest.mark.parametrize("batches", [[[1e308, 1e308, -1e308]], [[1e308], [-1e308], [1e308]]])
def test_the_largest_floats_have_extremes_and_a_mean(batches):
    column = profile_of(*([{"v": v} for v in batch] for batch in batches)).columns["v"]
    assert (column.min, column.max, column.stddev) == (-1e308, 1e308, None)
    assert column.mean == pytest.approx(1e308 / 3)
    json.dumps(column_to_json(column), allow_nan=False)


def test_integers_past_64_bits_stay_exact():
    column = column_of(5, 2**63, 2**64 + 1, 2**64 + 2)
    assert (types_of(column), column.distinct) == ({"integer": 4}, 4)
    assert (column.min, column.max) == (5, 2**64 + 2)


def test_an_integer_past_the_largest_float_is_still_a_number():
    column = column_of(-(10**400), 1)
    assert (column.min, column.max) == (-(10**400), 1)
    json.dumps(column_to_json(column), allow_nan=False)


def test_the_empty_string_is_a_value():
    column = column_of("", "", "a")
    assert (column.distinct, column.counts.empty, column.null) == (2, 2, 0)


def test_half_an_emoji_is_a_string():
    column = column_of("\ud83d")
    assert (types_of(column), column.top()[0].value) == ({"string": 1}, "\ufffd")


def test_long_strings_are_told_apart_and_marked_when_shortened():
    stem = "https://example.com/" + "é" * 200
    shown = column_to_json(column_of(stem + "a", stem + "b"))
    assert shown["distinct"] == 2
    assert shown["top"] == [{"value": stem[:128], "count": 1, "shortened": True}] * 2


@pytest.mark.parametrize(
    "document",
    [
        '{"password": "hunter2"}',
        '[ {"token":"hunter2"}]',
        '\n {"a":"hunter2"}',
        '\ufeff{"a":"hunter2"}',
    ],
)
def test_a_document_in_a_string_is_counted_but_not_quoted(document):
    profile = profile_of([{"v": document}, {"v": "[draft]"}, {"v": "{name}"}])
    assert {top.value for top in profile.columns["v"].top()} == {document[0], "[draft]", "{name}"}
    assert b"hunter2" not in profile.table.top_text.items.tobytes()


def test_a_null_in_one_batch_does_not_change_the_type_of_its_neighbours():
    batches = [[{"v": v} for v in values] for values in ([1, 2, 3], [1, 2, 3, None])]
    assert profile_of(*batches).columns["v"].distinct == 3


@pytest.mark.parametrize("cut", [0, 1, 500, 501])
def test_a_late_column_is_missing_from_earlier_records(cut):
    records = [{"a": 1}] * 500 + [{"a": 1, "promo": "x"}]
    promo = profile_of(records[:cut], records[cut:]).columns["promo"]
    assert (promo.present, promo.missing) == (1, 500)


def test_a_column_of_nulls_exists():
    assert column_of(None, None, None).null == 3


def test_array_elements_are_a_column_and_lengths_are_profiled():
    profile = profile_of([{"lines": [{"p": 2}, {"p": 6}, {}]}, {"lines": []}])
    prices = profile.columns["lines[].p"]
    assert (profile.records, prices.present, prices.missing) == (2, 2, 1)
    lengths = column_to_json(profile.columns["lines"])["array_lengths"]
    assert lengths == {"min": 0, "max": 3, "mean": 1.5}


def test_a_dot_in_a_key_is_not_nesting():
    columns = profile_of([{"a": {"b": 1}}, {"a.b": 2}, {"a": 3}]).columns
    assert set(columns) == {"a", "a.b", "a\\.b"}
    assert types_of(columns["a"]) == {"object": 1, "integer": 1}


def test_a_date_stays_a_string():
    assert column_of("2027-01-01").top()[0].value == "2027-01-01"


@pytest.mark.parametrize("parts", list(permutations([[], [{"v": 1.5}], [{"v": 2.5}]])))
def test_tiny_profiles_merge_in_any_order_after_storage(parts):
    column = merge(from_bytes(to_bytes(profile_of(part))) for part in parts).columns["v"]
    assert (column.moments.n, column.mean, column.quantile(1)) == (2, 2, 2.5)


def test_the_public_shape_of_a_column():
    profile = profile_of([{"price": 2}, {"price": 4.5}, {"price": "n/a"}, {"price": None}, {}])
    shown = column_to_json(profile.columns["price"])
    expected = {"present": 4, "missing": 1, "null": 1, "nan": 0, "inf": 0, "distinct": 3}
    expected |= {"min": 2, "max": 4.5, "mean": 3.25, "top": [{"value": "n/a", "count": 1}]}
    assert shown.items() >= expected.items()
    assert shown["stddev"] == pytest.approx(1.7678, abs=1e-4)
    assert (shown["quantiles"]["0.5"], shown["quantiles"]["0.99"]) == (2, 4.5)
