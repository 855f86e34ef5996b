import base64
import json
from random import Random

import pytest

from tests.formats.decoding import damaged, decode, exactly, profile, profiles, read
from tests.support.encoded import avro_bytes
from tests.support.profiles import NOW

UNAVAILABLE = "__debezium_unavailable_value"
VARIABLE = "io.debezium.data.VariableScaleDecimal"


def change(op, before=None, after=None, table="orders"):
    source = {"connector": "postgresql", "table": table, "ts_ms": (NOW - 3600) * 1000}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1}


def decimal(field, scale):
    name = "org.apache.kafka.connect.data.Decimal"
    return {"type": "bytes", "name": name, "parameters": {"scale": str(scale)}, "field": field}


def wrapped(payload, *fields):
    images = [{"type": "struct", "fields": fields, "field": name} for name in ("before", "after")]
    return {"schema": {"type": "struct", "fields": images}, "payload": payload}


EVENTS = [
    change("r", after={"id": 1}),
    change("d", before={"id": 2, "tags": ["a"]}),
    {"id": 3},
    change("u", before={"id": 99, "old": 1}, after={"id": 4}),
    change("c", after={"id": 5, "after": {"op": "x"}}),
    {"source": {"connector": "postgresql"}, "op": "t"},
]


@pytest.mark.parametrize("wrap", [lambda event: event, wrapped])
def test_the_row_is_profiled_and_operations_are_counted(wrap):
    values = list(map(wrap, EVENTS))
    found = profile(values)
    assert set(found.columns) == {"id", "tags", "tags[]", "after", "after.op"}
    assert (found.records, found.columns["id"].missing, found.columns["id"].max) == (5, 0, 5)
    assert found.tallies == {
        **{f"operation/{name}": 1 for name in ("read", "delete", "update", "create", "truncate")},
        "skipped/no_row": 1,
    }
    ids = decode(values).column("id")
    assert (ids.rows.tolist(), ids.values.tolist()) == ([0, 1, 2, 3, 4], [1, 2, 3, 4, 5])
    assert read(values)[1:4] == [{"id": 2, "tags": ["a"]}, {"id": 3}, {"id": 4}]


def test_a_delete_with_no_row_is_counted_and_raises_no_null_rate():
    found = profile([change("c", after={"id": 1}), {"op": "d", "before": None, "after": None}])
    assert found.tallies["operation/delete"] == 1
    assert (found.records, found.columns["id"].null_rate) == (1, 0)


@pytest.mark.parametrize("tombstone", [None, {"schema": None, "payload": None}, wrapped(None)])
def test_the_tombstone_after_a_delete_is_one_in_any_wrapper(tombstone):
    assert read([tombstone]) == ["tombstone"]


@pytest.mark.parametrize(
    "record",
    [
        {"op": "u", "before": {"a": 1}, "after": {"a": 2}, "user": "x"},
        {"op": "update", "after": {"a": 2}},
        {"op": "c", "before": 1, "after": {"a": 2}},
        {"op": "c", "source": "web"},
        {"schema": "v2", "payload": {"a": 1}},
        {"schema": {"type": "x"}, "payload": {"a": 1}, "id": 1},
    ],
)
def test_a_record_that_only_resembles_a_wrapper_is_left_whole(record):
    assert read([record, change("c", after={"a": 1})]) == [record, {"a": 1}]


def test_unwrapping_can_be_turned_off():
    assert read(EVENTS[:1], unwrap=False) == EVENTS[:1]


def test_the_envelope_can_segment_and_give_the_time():
    values = [change("c", after={"id": 1}), change("d", before={"id": 1}, table="lines")]
    fields = ["[change].op", "[change].source.table"]
    found = profiles(values, segments=fields, time_field="[change].source.ts_ms")
    assert {(key.start, *dict(key.segment).values()) for key in found} == {
        (NOW - 3600, "c", "orders"),
        (NOW - 3600, "d", "lines"),
    }


def test_decimals_follow_the_scale_in_their_own_message():
    values = [wrapped(change("c", after={"price": "B88="}), decimal("price", n)) for n in (2, 0)]
    price = profile(values).columns["price"]
    assert (price.min, price.max, price.types["integer"]) == (19.99, 1999, 1)


def test_decimals_are_found_wherever_they_are_and_other_values_are_left():
    row = {"list": ["+DE=", None], "any": {"scale": 3, "value": "B88="}, "text": "B88=", "n": 1.5}
    fields = [
        {"type": "array", "items": decimal(None, 2), "field": "list"},
        {"type": "struct", "name": VARIABLE, "fields": [], "field": "any"},
        decimal("n", 2),
        decimal("bad", 2),
    ]
    found = read([wrapped(change("d", before=row | {"bad": "?"}), *fields)])
    assert exactly(found) == exactly([row | {"list": [-19.99, None], "any": 1.999, "bad": "?"}])


def test_an_unavailable_value_is_counted_as_such_and_is_never_a_top_value():
    bios = [UNAVAILABLE, base64.b64encode(UNAVAILABLE.encode()).decode(), UNAVAILABLE.upper()]
    bio = profile([change("u", after={"bio": text}) for text in bios]).columns["bio"]
    assert (bio.counts.unavailable, bio.types["string"], bio.null_rate) == (2, 1, 0)
    assert bio.distinct == 1
    assert UNAVAILABLE.encode() not in bio.runs.top_text.tobytes()


def test_change_events_in_avro_read_alike(registry):
    def record(name, **fields):
        listed = [{"name": field, "type": type_} for field, type_ in fields.items()]
        return {"type": "record", "name": name, "fields": listed}

    price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    row = record(
        "Value", price=price, rate=record(VARIABLE, scale="int", value="bytes"), bio="string"
    )
    schema = record("Envelope", before=["null", row], after=["null", "Value"], op="string")
    after = {"price": b"\x07\xcf", "rate": {"scale": 1, "value": b"\x19"}, "bio": UNAVAILABLE}
    frame = registry.register(schema)
    events = [change("u", after=after), change("d")]
    values = [frame + avro_bytes(schema, event) for event in events]
    found = profile(values, schema_registry=registry.url)
    assert (found.columns["price"].max, found.columns["rate"].max) == (19.99, 2.5)
    assert found.columns["bio"].counts.unavailable == 1
    assert found.tallies == {"operation/update": 1, "operation/delete": 1, "skipped/no_row": 1}


def test_damaged_events_never_fail_a_batch():
    random, row = Random(5), {"price": "B88=", "any": {"scale": 1, "value": "AQ=="}}
    event = wrapped(change("c", after=row), decimal("price", 2), {"name": VARIABLE, "field": "any"})
    text = json.dumps(event).encode()
    swaps = [b"null", b"[]", b"{}", b"1e999", b'"9e9"', b"[{}]", b"9" * 30, b'"\\ud83d"', b"true"]
    targets = [b'"2"', b'"B88="', b'"price"', b'"c"', b"1", b'"struct"', b'"after"', b'"AQ=="']
    values = [damaged(text, random) for _ in range(2000)]
    values += [text.replace(target, swap) for target in targets for swap in swaps]
    found = profile(values)
    skipped = sum(found.tallies_under("skipped/").values())
    assert found.records + skipped == len(values) and min(found.records, skipped) > 50


@pytest.mark.parametrize("removed", [None, "source", "ts_ms"])
def test_an_event_with_further_fields_is_unwrapped_so_that_patterns_reach_its_row(removed):
    event = change("c", after={"id": 1, "salary": 9}) | {"tenant": "a"}
    event.pop(removed, None)
    found = profiles([event], privacy={"drop": ["salary"]}, segments=["[change].tenant"])
    assert [(key.segment, [*found[key].columns]) for key in found] == [
        ((("[change].tenant", "a"),), ["id"])
    ]


@pytest.mark.parametrize(("mark", "score"), [("\ufeff", 1.5), ("", float("nan"))])
def test_a_wrapper_with_a_byte_order_mark_or_nan_is_unwrapped(mark, score):
    event = wrapped(change("c", after={"score": score, "price": "B88="}), decimal("price", 2))
    found = read([(mark + json.dumps(event)).encode()])
    assert exactly(found) == exactly([{"score": score, "price": 19.99}])


@pytest.mark.parametrize("wrap", [lambda event: event, wrapped])
def test_a_mongodb_document_is_profiled_as_a_row(wrap):
    row = {"_id": {"$oid": "5f"}, "password": "hunter2"}
    mongodb = {"source": {"connector": "mongodb"}, "updateDescription": None}
    damaged_event = change("c", after='{"_id": ') | mongodb
    events = [change("u", after=json.dumps(row)), change("d", before=json.dumps(row))]
    values = [wrap(event | mongodb) for event in [*events, damaged_event]]
    assert read(values) == [row, row, damaged_event]
    assert profile(values).columns["password"].redacted
