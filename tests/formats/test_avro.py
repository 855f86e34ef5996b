import base64
import io
import itertools
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from random import Random
from uuid import UUID

import fastavro
import pytest

from stream.decode.limits import MAX_ARRAY_LENGTH, MAX_DEPTH, MAX_MESSAGE_BYTES
from stream.errors import Refused
from tests.formats.decoding import damaged, decode, exactly, outcomes, profile, read
from tests.support.encoded import avro_bytes

SCALARS = {
    "null": lambda random: None,
    "boolean": lambda random: random.random() < 0.5,
    "int": lambda random: random.choice([0, -1, 2**31 - 1, -(2**31), random.randint(-999, 999)]),
    "long": lambda random: random.choice([2**63 - 1, -(2**63), random.getrandbits(50)]),
    "float": lambda random: random.choice([0.1, -0.0, 3.0, float("inf"), float("nan")]),
    "double": lambda random: random.choice([5e-324, 1e308, 2.0, float("nan"), random.random()]),
    "bytes": lambda random: random.randbytes(random.randint(0, 7)),
    "string": lambda random: "".join(random.choices('a"\\\n\0,{é😀', k=random.randint(0, 9))),
}


def record(name="Row", **fields):
    listed = [{"name": field, "type": type_} for field, type_ in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def array(items):
    return {"type": "array", "items": items}


def long(number):
    return avro_bytes("long", number)


@pytest.fixture
def file(tmp_path):
    def write(schema):
        path = tmp_path / "schema.avsc"
        path.write_text(json.dumps(schema))
        return path

    return write


def random_type(random, names, depth, kind=None):
    """A schema, and a function that makes values of it."""
    kinds = ["record", "array", "map", "union", "enum", "fixed"] * (depth > 0)
    kind, name = kind or random.choice([*SCALARS, *kinds]), next(names)
    if kind in SCALARS:
        return kind, SCALARS[kind]
    if kind == "enum":
        return {"type": kind, "name": name, "symbols": ["A", "B", "C"]}, lambda r: r.choice("ABC")
    if kind == "fixed":
        return {"type": kind, "name": name, "size": 3}, lambda r: r.randbytes(3)
    if kind == "record":
        count = random.randint(0, 6)
        fields = {f"f{at}": random_type(random, names, depth - 1) for at in range(count)}
        schema = record(name, **{field: type_ for field, (type_, _) in fields.items()})
        return schema, lambda r: {field: make(r) for field, (_, make) in fields.items()}
    inner, make = random_type(random, names, depth - 1)
    if kind == "array":
        return array(inner), lambda r: [make(r) for _ in range(r.randint(0, 3))]
    if kind == "map":
        schema = {"type": "map", "values": inner}
        return schema, lambda r: {SCALARS["string"](r): make(r) for _ in range(r.randint(0, 3))}
    if inner == "null" or isinstance(inner, list):
        return inner, make
    return ["null", inner], lambda r: r.choice([None, make(r)])


def random_messages(seed, count):
    random = Random(seed)
    schema, make = random_type(random, (f"T{n}" for n in itertools.count()), 4, "record")
    parsed = fastavro.parse_schema(schema)
    return schema, parsed, [avro_bytes(parsed, make(random)) for _ in range(count)]


def by_fastavro(schema, value):
    buffer = io.BytesIO(value)
    decoded = fastavro.schemaless_reader(buffer, schema)
    assert buffer.tell() == len(value)
    return json.dumps(decoded, sort_keys=True, default=lambda raw: base64.b64encode(raw).decode())


def test_messages_of_random_schemas_read_as_fastavro_reads_them(file):
    for seed in range(80):
        schema, parsed, values = random_messages(seed, 20)
        found = read(values, schema_file=file(schema))
        assert list(map(exactly, found)) == [by_fastavro(parsed, value) for value in values], seed


def test_a_damaged_message_is_skipped_or_read_as_fastavro_reads_it_and_harms_no_other(file):
    skipped = accepted = 0
    for seed in range(60):
        schema, parsed, values = random_messages(seed, 100)
        random = Random(seed)
        values[::2] = [damaged(value, random) for value in values[::2]]
        for row, found in enumerate(read(values, schema_file=file(schema))):
            if isinstance(found, dict):
                assert exactly(found) == by_fastavro(parsed, values[row]), (seed, row)
                accepted += row % 2 == 0
            else:
                assert row % 2 == 0
                skipped += 1
    assert skipped > 1000 and accepted > 100


MOMENT = datetime(2027, 1, 1, 10, 0, 0, 120000, UTC)
ID = "12345678-1234-5678-1234-567812345678"
FIXED = {"type": "fixed", "name": "F", "size": 16}


@pytest.mark.parametrize(
    ("type_", "logical", "value", "expected"),
    [
        ({"type": "int"}, "date", date(1969, 12, 31), "1969-12-31"),
        ({"type": "int"}, "time-millis", time(1, 2, 3, 4000), "01:02:03.004"),
        ({"type": "long"}, "time-micros", time(23, 0), "23:00:00"),
        ({"type": "long"}, "timestamp-millis", MOMENT, "2027-01-01T10:00:00.120Z"),
        ({"type": "long"}, "timestamp-micros", -1, "1969-12-31T23:59:59.999999Z"),
        ({"type": "long"}, "timestamp-nanos", 10**9 + 1, "1970-01-01T00:00:01.000000001Z"),
        ({"type": "long"}, "local-timestamp-millis", 0, "1970-01-01T00:00:00"),
        ({"type": "bytes", "precision": 4, "scale": 2}, "decimal", Decimal("-19.99"), -19.99),
        ({"type": "bytes", "precision": 30}, "decimal", Decimal(2**70 + 1), 2**70 + 1),
        (FIXED | {"precision": 9, "scale": 1}, "decimal", Decimal("2.0"), 2.0),
        ({"type": "string"}, "uuid", UUID(ID), ID),
        (FIXED, "uuid", UUID(ID).bytes, ID),
        ({"type": "long"}, "unheard-of", 5, 5),
        ({"type": "string"}, "date", "today", "today"),
    ],
)
def test_logical_types_become_what_they_mean(file, type_, logical, value, expected):
    schema = record(v=type_ | {"logicalType": logical})
    found = read([avro_bytes(schema, {"v": value})], schema_file=file(schema))
    assert exactly(found) == exactly([{"v": expected}])


def test_times_beyond_any_calendar_are_still_records(file):
    types = ["date", "time-micros", "timestamp-millis", "timestamp-nanos"]
    schema = record(**{f"f{n}": {"type": "long", "logicalType": t} for n, t in enumerate(types)})
    values = [long(number) * 4 for number in (2**63 - 1, -(2**63))]
    assert profile(values, schema_file=file(schema), time_field="f2").records == 2


def test_names_resolve_within_their_namespace(file):
    inner = record("Inner", a={"type": "enum", "name": "E", "symbols": ["X"]}, b="E")
    schema = record(
        "shop.Row", one=inner | {"namespace": "other"}, two="other.E", me=["null", "Row"]
    )
    row = {"one": {"a": "X", "b": "X"}, "two": "X", "me": None}
    rows = [row | {"me": row}]
    assert read([avro_bytes(schema, rows[0])], schema_file=file(schema)) == rows


def test_blocks_with_a_size_in_bytes_are_read(file):
    value = long(-2) + long(2) + long(1) + long(2) + long(1) + long(3) + long(0)
    assert read([value], schema_file=file(record(v=array("long")))) == [{"v": [1, 2, 3]}]


def test_a_batch_larger_than_the_buffer_keeps_every_row_in_place(file):
    schema = record(n="long", text="string")
    rows = [{"n": n, "text": "x" * 5000} for n in range(1000)]
    values = [avro_bytes(schema, row) for row in rows]
    values[700], rows[700] = b"\xff", "unparseable"
    assert read(values, schema_file=file(schema)) == rows


@pytest.mark.parametrize("items", ["null", record("Empty"), array("null")])
def test_a_few_bytes_cannot_claim_endless_items(file, items):
    bomb = long(2**62) + (long(900) + long(0)) * 3 * (items == array("null"))
    found = read([bomb] * 2000 + [long(0)], schema_file=file(record(v=array(items))))
    assert found == ["array_too_long"] * 2000 + [{"v": []}]


def test_an_array_may_reach_the_limit_but_not_pass_it(file):
    values = [long(n) + bytes(n) + long(0) for n in (MAX_ARRAY_LENGTH, MAX_ARRAY_LENGTH + 1)]
    batch = decode(values, schema_file=file(record(v=array("int"))))
    assert batch.column("v").sizes.tolist() == [MAX_ARRAY_LENGTH]
    assert batch.skipped["array_too_long"].tolist() == [1]


def test_a_recursive_record_may_reach_the_depth_limit_but_not_pass_it(file):
    values = [long(1) * (depth - 1) + long(0) for depth in (MAX_DEPTH, MAX_DEPTH + 1, 10**6)]
    found = read(values, schema_file=file(record(next=["null", "Row"])))
    assert isinstance(found[0], dict) and found[1:] == ["too_deep"] * 2
    assert read([b""], schema_file=file(record(next="Row"))) == ["too_deep"]


def test_a_schema_that_doubles_at_each_level_is_cut_short(file):
    schema = record("R0")
    for level in range(1, 50):
        schema = record(f"R{level}", a=schema, b=f"R{level - 1}")
    assert read([b""], schema_file=file(schema)) == ["too_large"]


def test_sizes_past_the_other_limits_are_skipped_by_name(file):
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 9}
    path = file(record(d=decimal, m={"type": "map", "values": "null"}))
    values = [
        long(5000) + b"\1" * 5000 + long(0),
        long(0) + long(1) + long(2000) + b"k" * 2000 + long(0),
        bytes(MAX_MESSAGE_BYTES + 1),
        None,
    ]
    expected = ["number_too_long", "key_too_long", "too_large", "tombstone"]
    assert outcomes(decode(values, schema_file=path)) == expected


def test_a_local_schema_can_read_framed_messages(file):
    settings = {"path": file(record(n="long")), "framed": True}
    found = read([b"\0\0\0\0\7" + long(3), long(3), b"", None], schema_file=settings)
    assert found == [{"n": 3}, "unparseable", "unparseable", "tombstone"]


@pytest.mark.parametrize(
    ("schema", "message"),
    [(record(v="Money"), "no type 'Money'"), ({"type": "record"}, "not an Avro schema")],
)
def test_a_faulty_schema_file_is_refused_with_the_cause(file, schema, message):
    with pytest.raises(Refused, match=message):
        read([], schema_file=file(schema))


def test_a_missing_schema_file_is_refused(tmp_path):
    with pytest.raises(Refused, match=r"cannot read the schema .*gone\.avsc"):
        read([], schema_file=tmp_path / "gone.avsc")
