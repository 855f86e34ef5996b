import json
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from stream.config.dataset import Dataset
from stream.config.loading import load_config
from stream.quality.rules import Rules
from stream.quality.suggestions import suggest_rules
from tests.support.profiles import batch_of, profile_of

ORDERS = [
    {
        "id": n,
        "price": n % 90 + 0.5 if n % 7 else None,
        "region": ["eu", "us"][n % 2],
        "day": "2027-01-01",
        "password": "hunter2",
        "lines": [{"sku": f"sku-{n}"}],
    }
    for n in range(200)
]


def broken_rules(dataset, records):
    found = Rules(dataset).broken(batch_of(records))
    return {rule.name for rule, rows in found.items() if rows.any()}


def test_suggestions_catch_faults_and_leave_room_for_growth():
    dataset = Dataset(rules=suggest_rules(profile_of(ORDERS), Dataset()))
    later = ORDERS[1] | {"id": 10**6, "price": 150, "day": "2027-01-02"}
    faulty = ORDERS[1] | {"id": None, "price": -1, "region": "mars", "lines": [{}]}
    assert broken_rules(dataset, [*ORDERS, later]) == set()
    assert broken_rules(dataset, [faulty]) == {
        "id-required",
        "price-valid",
        "region-valid",
        "lines-sku-required",
    }


def test_nothing_is_said_of_values_that_are_redacted_now_or_were_then():
    now = Dataset(privacy={"redact": ["region"], "drop": ["price"], "release": ["password"]})
    rules = suggest_rules(profile_of(ORDERS), now)
    assert rules["password-valid"] == {"field": "password", "type": "string"}
    assert rules["region-valid"] == {"field": "region", "type": "string"}
    assert "price-valid" not in rules


_SCALARS = st.sampled_from(
    [None, True, 0, -7, 2**70, 0.25, -1e300, math.nan, math.inf, "", "a", "é" * 300, "\ud83d"]
)
_KEYS = st.sampled_from(["a", "a.b", "a b", "", "[", "é", "${X}"])
_VALUES = st.recursive(
    _SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner),
    max_leaves=4,
)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(_KEYS, _VALUES), min_size=1, max_size=3), st.sampled_from([2, 99]))
def test_any_data_passes_its_own_suggestions(records, max_columns):
    profile = profile_of(records * 40, max_columns=max_columns)
    assert broken_rules(Dataset(rules=suggest_rules(profile, Dataset())), records) == set()


def test_the_yaml_for_a_file_is_a_config_that_the_file_passes(invoke, tmp_path):
    words = ["no", "1e3", "null", "a: b", "\x1b[31m", "😀", " ", "~", "12:30", "\x85"]
    records = [o | {"word": words[o["id"] % 10], "home": "${HOME}", "${X}": 1} for o in ORDERS]
    data, config = tmp_path / "my orders.jsonl", tmp_path / "rules.yaml"
    data.write_text("\n".join(map(json.dumps, records)))

    config.write_text(text := invoke("suggest", data).stdout)
    assert "hunter2" not in text and "\x1b" not in text
    assert set(load_config(config).datasets["my-orders"].rules["word-valid"].allowed) == set(words)
    assert invoke("profile", data, "-c", config, "--max-incorrect", 0).exit_code == 0


def test_the_rules_of_an_array_and_of_its_elements_are_named_apart():
    rules = suggest_rules(profile_of([{"tags": ["a"]}]), Dataset())

    assert [*rules] == [
        "tags-required",
        "tags-valid",
        "tags-element-required",
        "tags-element-valid",
    ]
