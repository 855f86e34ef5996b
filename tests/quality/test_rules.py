import json
import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.config.dataset import Dataset
from stream.config.loading import validate
from stream.config.root import Config
from stream.config.rules import Rule
from stream.errors import Refused
from stream.profile.profile import merge
from stream.profile.profiler import Profiler
from stream.profile.verdicts import Verdict, rule_verdicts, verdict_of, violations
from stream.quality.inspectors import inspectors_for
from stream.quality.rules import Rules
from tests.support.profiles import NOW, batch_of

HUGE = 2**64 + 1


def outcomes(rule, records):
    (broken,) = Rules(Dataset(rules={"r": rule})).broken(batch_of(records)).values()
    return broken.tolist()


def assert_sorts(rule, good, bad):
    """Together, and each in a batch of its own."""
    expected = [False] * len(good) + [True] * len(bad)
    assert outcomes(rule, good + bad) == expected
    assert [outcomes(rule, [record])[0] for record in good + bad] == expected


def judged(records, **settings):
    dataset = Dataset(**settings)
    profiler = Profiler(dataset, clock=lambda: NOW, inspectors=inspectors_for(dataset))
    profiler.add(batch_of(records))
    return {key.segment: profile for key, profile in profiler.drain().items()}


@pytest.mark.parametrize(
    ("checks", "good", "bad"),
    [
        ({"type": "integer"}, [1, HUGE], [1.0, "1", True, [1]]),
        ({"type": "number"}, [1, 1.5, math.nan], ["1", False, {}]),
        ({"type": ["boolean", "object"]}, [True, False, {"a": 1}], [0, []]),
        ({"min": 0, "max": 10}, [0, 10, 9.5, -0.0], [-1, 10.5, "5", True, math.nan, HUGE]),
        ({"min": 0.5}, [1, 0.5, math.inf, HUGE], [0, -math.inf, -HUGE]),
        ({"max": 2**53}, [2**53], [2**53 + 1]),
        ({"min": HUGE}, [HUGE, 1e30], [HUGE - 1, 2**63 - 1]),
        ({"max": -HUGE}, [-HUGE], [-(2**63)]),
        ({"allowed": ["eu", "", None]}, ["eu", ""], ["EU", "eu ", 1, ["eu"]]),
        ({"allowed": [1, 2.5, HUGE]}, [1, 1.0, 2.5, HUGE], ["1", True, 2, HUGE + 1, math.nan]),
        ({"allowed": [True]}, [True], [False, 1, "true"]),
        ({"pattern": "[A-Z]{2}|é."}, ["AB", "é😀"], ["ABC", "xAB", "AB\n", "", 12]),
        ({"pattern": "(a+)+"}, ["a" * 5000], ["a" * 5000 + "!"]),
        ({"min_length": 2, "max_length": 3}, ["ab", "😀😀😀", [1, 2]], ["😀", "abcd", [], 12, {}]),
        ({"max_length": 0}, ["", []], ["a"]),
    ],
)
def test_null_and_missing_pass_a_check_and_a_wrong_type_fails(checks, good, bad):
    good = [{}, *({"v": value} for value in [None, *good])]
    assert_sorts({"field": "v", **checks}, good, [{"v": value} for value in bad])


def test_required_fails_only_null_and_missing():
    good = [{"a": {"b": value}} for value in (0, "", False, [], math.nan)]
    bad = [{}, {"a": None}, {"a": {"b": None}}, {"a": 1}, {"a.b": 1}]
    assert_sorts({"field": "a.b", "required": True}, good, bad)


def test_one_bad_element_breaks_a_rule_under_an_array():
    good = [{}, {"lines": []}, {"lines": [{"qty": 1}, {"qty": 2}]}]
    bad = [{"lines": [{"qty": 1}, other]} for other in ({}, {"qty": None}, {"qty": 0}, 7, None)]
    assert_sorts({"field": "lines[].qty", "required": True, "min": 1}, good, bad)


def test_a_pattern_judges_unique_and_repeated_values_alike():
    for values in [f"id-{n}" for n in range(600)], [f"id-{n % 20}" for n in range(600)]:
        found = outcomes({"field": "v", "pattern": r"id-\d*[^7]"}, [{"v": v} for v in values])
        assert found == [value.endswith("7") for value in values]


@pytest.mark.parametrize(
    ("condition", "good", "bad"),
    [
        (
            "a <= b",
            [(1, 2), (1, 1.5), ("2027-01", "2027-02"), (None, 1), ("x", None), (1, HUGE)],
            [(2, 1), (2**60 + 1, 2**60), ("1", 2), (True, 2), ([], []), ({}, {}), (math.nan, 1)],
        ),
        (
            "a <> 'shipped' OR b IS NOT NULL",
            [("new", None), ("shipped", 5), ("shipped", {}), (None, None)],
            [("shipped", None), (1, 1)],
        ),
        ("a > 0 AND b > 0", [(1, None), (None, None)], [(-1, None)]),
        ("a / b < 2", [(3, 2), (-1, 0)], [(1, 0), (0, 0), (5, 2)]),
        ("a * a - b > 0", [(2**62, 1)], [(1, 1), ("1", 0)]),
        ("abs(a - b) < 0.01", [(0.1 + 0.2, 0.3)], [(-1, 1)]),
        ("floor(a) = ceil(b)", [(2.5, 1.5)], [(1.5, 1.5)]),
        ("length(a) = b", [([1, 2], 2), ("é😀", 2)], [([], 1), (12, 2)]),
        ("a IN ('x', 'y') AND b NOT IN (1, -2)", [("y", 3)], [("z", 3), ("x", -2.0)]),
        ("a NOT BETWEEN 1 AND b", [(0, 5), (6, 5)], [(1, 5), (5, 5)]),
        ("lower(trim(a)) = b", [(" AB ", "ab")], [("ab", "AB")]),
        ("a LIKE 'x%' AND b NOT LIKE '_y'", [("xa", "y")], [("ax", "y"), ("x", "ay"), (1, "y")]),
        ("regexp_like(a, '[0-9]') OR b", [("a1", False), ("a", True)], [("a", False), ("a", 1)]),
        ("coalesce(a, b, 0) > 0", [(1, -1), (None, 1)], [(None, None), (-1, 1)]),
        ("coalesce(a IN (1, 2), false)", [(1, None)], [(None, None), (3, None)]),
        ("coalesce(NOT a, b)", [(None, True), (False, 5)], [(None, False), (True, True)]),
        ("coalesce(a > 1 OR b > 1, NULL, false)", [(2, None)], [(0, None), (None, None)]),
        ("a = -9007199254740993", [(-(2**53) - 1, None)], [(-(2**53), None)]),
        ("a > -99999999999999999999 AND b < - -2", [(0, 1)], [(-1e21, 1), (0, 2)]),
        ("(a IS NULL) = (b IS NULL)", [(None, None), (1, "x")], [(None, 1)]),
    ],
)
def test_a_condition_is_broken_where_it_is_false_or_mistyped(condition, good, bad):
    def records(pairs):
        nulls = [{"a": a, "b": b} for a, b in pairs]
        return nulls + [{k: v for k, v in each.items() if v is not None} for each in nulls]

    assert_sorts({"condition": condition}, records(good), records(bad))


def test_a_condition_takes_an_empty_batch():
    assert outcomes({"condition": "a > 1"}, []) == []


def test_a_condition_names_nested_and_awkward_fields():
    good, bad = ({"a": {"B": 1}, "x.y": 2, "from": {"unit price": n}} for n in (3, 4))
    assert_sorts({"condition": 'a.B + "x.y" = "from"."unit price"'}, [good], [bad])


_VALUES = st.sampled_from([None, True, False, 0, 3, 2**62, HUGE, 0.5, math.nan, "", "x", [1], {}])
_CONDITIONS = ["a * b > c", "a = b OR NOT c", "coalesce(a, b) < length(c)", "upper(a) IN (b, c)"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.dictionaries(st.sampled_from("abc"), _VALUES), min_size=1, max_size=12),
    st.sampled_from(_CONDITIONS),
)
def test_a_records_outcome_does_not_depend_on_its_batch(records, condition):
    rule = {"condition": condition}
    assert outcomes(rule, records) == [outcomes(rule, [record])[0] for record in records]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"field": "a"}, "bad: expected something to check"),
        ({"min": 1}, "bad: expected `field` or `condition`"),
        ({"field": "a", "minimum": 1}, "bad.minimum: unknown key"),
        ({"field": "a", "min": 2, "max": 1}, "bad: min is above max"),
        ({"field": "a", "type": "int"}, "bad.type"),
        ({"field": "a", "allowed": "eu"}, "bad.allowed: expected a list"),
        ({"field": "a", "condition": "a > 1"}, "bad: a condition names its own fields"),
        ({"field": "lines[0].p", "min": 1}, r"bad.field: expected `\[\]`"),
        ({"field": "[key]", "required": True}, "bad.field: expected a field of the record"),
        ({"field": "a", "pattern": "(?=a)"}, "bad.pattern: .*RE2"),
        ({"field": "a", "pattern": "a)|(b"}, "bad.pattern"),
        ({"condition": "a >"}, "bad.condition: cannot read"),
        ({"condition": "a > 1; b > 1"}, "bad.condition"),
        ({"condition": "a + 1"}, "bad.condition: expected something true or false"),
        ({"condition": "a > random()"}, "bad.condition: .* is not offered"),
        ({"condition": "a = read_text('notes.txt')"}, "bad.condition: .* is not offered"),
        ({"condition": "a IN (SELECT 1)"}, "bad.condition: .* is not offered"),
        ({"condition": "regexp_like(a, '(')"}, "bad.condition: .*RE2"),
        ({"condition": "a" + " + a" * 200 + " > 0"}, "bad.condition: is nested"),
    ],
)
def test_a_bad_rule_is_refused_with_its_key(rule, message):
    with pytest.raises(Refused, match=rf"datasets\.orders\.rules\.{message}"):
        config = validate(Config, {"datasets": {"orders": {"rules": {"bad": rule}}}}, "config")
        inspectors_for(config.datasets["orders"], "orders")


RULES = {
    "has-price": {"field": "price", "required": True},
    "has-id": {"field": "id", "required": True},
    "cheap": {"field": "price", "max": 10},
}


def test_a_record_is_incorrect_once_and_so_is_garbage_but_not_a_tombstone():
    (profile,) = judged([{}, {"id": 1, "price": 1}, b"{", b"7", None], rules=RULES).values()
    assert verdict_of(profile) == Verdict(records=2, broken=1, undecodable=2)
    assert (verdict_of(profile).incorrect, verdict_of(profile).share) == (3, 0.75)
    assert violations(profile) == {"has-price": 1, "has-id": 1, "cheap": 0}


def test_counts_and_examples_are_kept_per_segment():
    records = [{"id": 1, "shop": shop, "price": p} for shop, p in [("a", 1), ("b", 11), ("b", 12)]]
    profiles = judged(records, rules=RULES, segments=["shop"])
    a, b = profiles[("shop", "a"),], profiles[("shop", "b"),]
    assert (violations(a)["cheap"], violations(b)["cheap"]) == (0, 2)
    examples = b.examples[f"broke/cheap@{Rule(**RULES['cheap']).version}"]
    assert [position.offset for position in examples] == [1, 2]


def test_an_edited_rule_keeps_its_counts_apart():
    before = judged([{"p": 7}] * 3, rules={"cheap": {"field": "p", "max": 5}})
    after = judged([{"p": 7}, {"p": 9}], rules={"cheap": {"field": "p", "max": 8}})
    both = merge([*before.values(), *after.values()])
    assert Counter(rule_verdicts(both).values()) == Counter([Verdict(3, 3), Verdict(2, 1)])
    assert [name.partition("@")[:2] for name in violations(both)] == [("cheap", "@")] * 2


def test_a_version_ignores_order_and_stays_the_same_in_every_release():
    one = Rule(field="a", allowed=["x", 1], required=False)
    assert one.version == Rule.model_validate(json.loads('{"allowed":[1,"x"],"field":"a"}')).version
    assert one.version != Rule(field="a", allowed=["x", "1"]).version
    assert one.version == "ljswpz77"
