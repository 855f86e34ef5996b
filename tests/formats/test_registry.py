import base64
import json
import sys
from random import Random

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.type import date_pb2

from stream.config.dataset import Dataset
from stream.decode.formats import decoder_for
from stream.decode.registry import MAX_MISSES_A_SECOND, Registry
from stream.errors import Refused, Unavailable
from tests.formats.decoding import damaged, messages_of, outcomes, profiles, read
from tests.support.encoded import as_avro, as_protobuf, avro_bytes
from tests.support.waiting import free_port

VALUE = SerializationContext("orders", MessageField.VALUE)
ID = {"name": "id", "type": "long"}


@pytest.fixture
def client(registry):
    return SchemaRegistryClient({"url": registry.url})


def order(*fields):
    return json.dumps({"type": "record", "name": "Order", "fields": fields})


def protobuf_bytes(client, message):
    return ProtobufSerializer(type(message), client)(message, VALUE)


def test_formats_and_versions_from_confluents_serializers_mix_in_one_batch(registry, client, shop):
    first = AvroSerializer(client, order(ID))
    second = AvroSerializer(client, order(ID, {"name": "note", "type": ["null", "string"]}))
    as_json = JSONSerializer('{"title": "Order", "type": "object"}', client)
    values = [
        first({"id": 1}, VALUE),
        second({"id": 2, "note": "é"}, VALUE),
        as_json({"id": 3}, VALUE),
        None,
        first({"id": 4}, VALUE),
        b'{"id": 5}',
        protobuf_bytes(client, shop.WellKnown(count={"value": 6})),
        protobuf_bytes(client, shop.Everything.Line(count=7)),
        protobuf_bytes(client, shop.Everything(i32=8)),
    ]
    *found, last = read(values, schema_registry=registry.url)
    assert found == [
        {"id": 1},
        {"id": 2, "note": "é"},
        {"id": 3},
        "tombstone",
        {"id": 4},
        {"id": 5},
        {"count": 6, "names": []},
        {"count": 7, "name": "", "marks": []},
    ]
    assert last["i32"] == 8


def test_avro_references_are_followed_through_every_level(registry, client):
    registry.register({"type": "enum", "name": "a.Unit", "symbols": ["EUR"]}, subject="unit")
    money = {"type": "record", "name": "a.Money", "fields": [{"name": "unit", "type": "a.Unit"}]}
    unit = {"name": "a.Unit", "subject": "unit", "version": 1}
    registry.register(money, subject="a/money", references=[unit])
    text = order({"name": "price", "type": "a.Money"})
    schema = Schema(text, "AVRO", [SchemaReference("a.Money", "a/money", 1)])
    row = {"price": {"unit": "EUR"}}
    assert read([AvroSerializer(client, schema)(row, VALUE)], schema_registry=registry.url) == [row]


def test_protobuf_imports_come_from_references_or_are_standard(registry, client):
    def file(name, message, imports, **fields):
        made = descriptor_pb2.FileDescriptorProto(name=name, syntax="proto3", dependency=imports)
        added = made.message_type.add(name=message).field
        for number, (field, type_name) in enumerate(fields.items(), 1):
            added.add(name=field, number=number, type_name=type_name, type="TYPE_MESSAGE", label=1)
        return made

    standard = [
        descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        for module in (decimal_pb2, date_pb2)
    ]
    files = [
        *standard,
        file("money.proto", "Money", [standard[0].name], amount=".confluent.type.Decimal"),
        file("o.proto", "O", ["money.proto", standard[1].name], m=".Money", d=".google.type.Date"),
    ]
    message = message_factory.GetMessages(files, descriptor_pool.DescriptorPool())["O"]
    sent = message(m={"amount": {"value": b"\x07\xcf", "scale": 2}}, d={"year": 2027})
    found = read([protobuf_bytes(client, sent)], schema_registry=registry.url)
    assert found == [{"m": {"amount": 19.99}, "d": {"year": 2027, "month": 0, "day": 0}}]


def test_message_indexes_that_lead_nowhere_are_unparseable(registry):
    frame = as_protobuf([{"n": 1}], registry).values[0][:5]
    indexes = [b"", b"\x02\x02", b"\x02\x01", b"\x04\x00\x00", b"\x01", b"\xff" * 40, b"\x02\x00"]
    found = read([frame + index for index in indexes], schema_registry=registry.url)
    assert found == ["unparseable"] * 6 + [{"n": 0}]


def test_damaged_frames_never_fail_a_batch(registry):
    rows, random = [{"n": 1, "s": "abc"}], Random(4)
    good = as_avro(rows, registry).values + as_protobuf(rows, registry).values
    values = [damaged(value, random) for value in good * 100]
    assert read(values + good, schema_registry=registry.url)[-2:] == rows * 2


@pytest.mark.parametrize(
    ("settings", "header"),
    [
        ({"basic.auth.user.info": "me:s3cret"}, "Basic " + base64.b64encode(b"me:s3cret").decode()),
        (
            {
                "bearer.auth.credentials.source": "STATIC_TOKEN",
                "bearer.auth.token": "s3cret",
                "bearer.auth.logical.cluster": "cluster",
                "bearer.auth.identity.pool.id": "pool",
            },
            "Bearer s3cret",
        ),
    ],
)
def test_credentials_are_sent_and_never_shown(registry, settings, header):
    values = as_avro([{"n": 1}], registry).values
    registry.authorization = header
    settings = {"url": registry.url, **settings}
    assert read(values, schema_registry=settings) == [{"n": 1}]
    assert "s3cret" not in repr(Dataset(schema_registry=settings))


def test_refused_credentials_pause_and_stay_out_of_the_message(registry):
    values = as_avro([{"n": 1}], registry).values
    registry.authorization = "Basic other"
    with pytest.raises(Unavailable, match="Unauthorized") as raised:
        read(values, schema_registry=registry.url.replace("://", "://me:s3cret@"))
    assert "s3cret" not in str(raised.value) and registry.url in str(raised.value)


@pytest.mark.parametrize(
    "failure",
    [
        (503, b"upstream is down"),
        (500, {"error_code": 50001, "message": "Error in the backend data store"}),
        (403, {"error_code": 40301, "message": "Forbidden"}),
        (404, b"<html>no such page</html>"),
        (404, {"error_code": 404, "message": "HTTP 404 Not Found"}),
        (200, b"<html>sign in</html>"),
        (200, {}),
    ],
)
def test_a_failing_registry_skips_nothing_and_the_batch_is_read_once_it_is_back(registry, failure):
    messages = messages_of(as_avro([{"n": 1}], registry).values)
    decoder = decoder_for(Dataset(schema_registry=registry.url))
    registry.failure = failure
    with pytest.raises(Unavailable, match="cannot read schema 1"):
        decoder.decode(messages)
    registry.failure = None
    assert outcomes(decoder.decode(messages)) == [{"n": 1}]
    registry.failure = failure
    assert outcomes(decoder.decode(messages)) == [{"n": 1}]


def test_a_registry_that_is_not_listening_pauses():
    with pytest.raises(Unavailable):
        read([b"\0\0\0\0\1\2"], schema_registry=f"http://127.0.0.1:{free_port()}")


def test_a_missing_reference_pauses(registry):
    gone = {"name": "Money", "subject": "gone", "version": 1}
    frame = registry.register(order({"name": "m", "type": "Money"}), references=[gone])
    with pytest.raises(Unavailable):
        read([frame + b"\0"], schema_registry=registry.url)


def test_an_id_that_does_not_exist_is_skipped_until_it_is_registered(registry):
    messages = messages_of([b"\0\0\0\0\1\2"] * 50)
    decoder = decoder_for(Dataset(schema_registry=registry.url))
    assert outcomes(decoder.decode(messages)) == ["unknown_schema"] * 50
    assert len(registry.requests) == 1
    registry.register(order(ID))
    assert outcomes(decoder.decode(messages)) == [{"id": 1}] * 50


def test_garbage_ids_are_asked_about_at_a_bounded_rate_and_once_each(registry):
    registry.register(order(ID))
    now, ids = [0], [*range(1000, 1000 + MAX_MISSES_A_SECOND + 20), 1, 0, 2**32 - 1]
    schemas = Registry(Dataset(schema_registry=registry.url).schema_registry, lambda: now[0])
    for _ in range(3):
        with pytest.raises(Unavailable, match="slowed"):
            schemas.schemas(ids)
    assert len(registry.requests) == MAX_MISSES_A_SECOND
    now[0] += 1
    assert schemas.schemas(ids)[1]([b"\2"], 0) == [b'{"id":1}']
    assert len(registry.requests) == len(ids) - 2


def test_keys_are_read_through_the_registry_too(registry):
    keys = [
        registry.register(order(ID), subject="a") + avro_bytes("long", 7),
        registry.register('"string"', subject="b") + avro_bytes("string", "eu"),
    ]
    found = profiles([{}, {}], keys, segments=["[key]", "[key].id"], schema_registry=registry.url)
    assert {key.segment for key in found} == {
        (("[key]", '{"id":7}'), ("[key].id", "7")),
        (("[key]", "eu"), ("[key].id", None)),
    }


def test_an_unknown_setting_is_refused_by_name():
    with pytest.raises(Refused, match=r"schema_registry: .*basic\.auth"):
        read([], schema_registry={"url": "http://127.0.0.1:1", "basic.auth": "x"})


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka.schema_registry", None)
    with pytest.raises(Refused, match=r"install .*\[registry\]"):
        read([], schema_registry="http://127.0.0.1:1")
