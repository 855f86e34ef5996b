import base64
import json
from pathlib import Path
from random import Random

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessages

from stream.decode.limits import MAX_ARRAY_LENGTH, MAX_DEPTH
from stream.errors import Refused
from tests.formats.decoding import damaged, exactly, read

RANGES = {
    Field.CPPTYPE_INT32: (-(2**31), 2**31 - 1),
    Field.CPPTYPE_INT64: (-(2**63), 2**63 - 1),
    Field.CPPTYPE_UINT32: (0, 2**32 - 1),
    Field.CPPTYPE_UINT64: (0, 2**64 - 1),
    Field.CPPTYPE_ENUM: (-1, 3),
}


def schema(shop, message="Everything"):
    return {"path": shop.compiled, "message": message}


def is_map(field):
    return field.message_type and field.message_type.GetOptions().map_entry


def random_value(field, random, depth):
    if field.message_type:
        return random_fields(field.message_type, random, depth - 1)
    if field.cpp_type in RANGES:
        return random.choice([0, *RANGES[field.cpp_type], random.randint(*RANGES[field.cpp_type])])
    if field.type == Field.TYPE_BOOL:
        return random.random() < 0.5
    if field.type == Field.TYPE_BYTES:
        return random.randbytes(random.randint(0, 5))
    if field.type == Field.TYPE_STRING:
        return "".join(random.choices('a"\\\n,[é😀', k=random.randint(0, 4)))
    return random.choice([0.0, -0.0, 2.0, random.random(), float("nan"), float("-inf")])


def random_fields(descriptor, random, depth):
    values = {}
    for field in descriptor.fields:
        if depth < 0 or random.random() < 0.6:
            continue
        times = range(random.randint(0, 3))
        if is_map(field):
            parts = field.message_type.fields
            values[field.name] = dict(
                [random_value(p, random, depth) for p in parts] for _ in times
            )
        elif field.is_repeated:
            values[field.name] = [random_value(field, random, depth) for _ in times]
        else:
            values[field.name] = random_value(field, random, depth)
    return values


def random_messages(shop, random, count):
    made = (random_fields(shop.Everything.DESCRIPTOR, random, 2) for _ in range(count))
    return [shop.Everything(**fields).SerializeToString(deterministic=True) for fields in made]


def plain(field, value):
    if field.message_type:
        return as_record(value)
    if field.enum_type:
        names = [symbol.name for symbol in field.enum_type.values if symbol.number == value]
        return names[0] if names else value
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def as_record(message):
    record = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if is_map(field):
            inner = field.message_type.fields_by_name["value"]
            record[field.name] = {
                key if isinstance(key, str) else json.dumps(key): plain(inner, item)
                for key, item in value.items()
            }
        elif field.is_repeated:
            record[field.name] = [plain(field, item) for item in value]
        elif not field.has_presence or message.HasField(field.name):
            record[field.name] = plain(field, value)
    return record


def by_protobuf(shop, value):
    return exactly(as_record(shop.Everything.FromString(value)))


def sized(tag, content):
    size, encoded = len(content), bytearray()
    while size >= 0x80:
        encoded.append(size & 0x7F | 0x80)
        size >>= 7
    return tag + bytes([*encoded, size]) + content


def test_random_messages_read_as_protobuf_reads_them(shop):
    values = [b"", *random_messages(shop, Random(1), 400)]
    found = read(values, schema_file=schema(shop))
    assert list(map(exactly, found)) == [by_protobuf(shop, value) for value in values]


def test_messages_laid_end_to_end_merge_as_protobuf_merges_them(shop):
    parts = random_messages(shop, Random(2), 600)
    values = [b"".join(parts[at : at + 3]) for at in range(0, len(parts), 3)]
    found = read(values, schema_file=schema(shop))
    assert list(map(exactly, found)) == [by_protobuf(shop, value) for value in values]


@pytest.fixture
def rewritten(shop):
    """Has protobuf write a message again, without stray fields and values that were replaced.

    Its own parser drops a map's entry that has a stray field, and refuses text that is not UTF-8
    even where a later value replaces it. So this one has lists for maps, and bytes for text.
    """
    files = FileDescriptorSet.FromString(Path(shop.compiled).read_bytes()).file
    messages = [message for file in files for message in file.message_type]
    for message in messages:
        messages += message.nested_type
        message.ClearField("options")
        for field in message.field:
            field.type = Field.TYPE_BYTES if field.type == Field.TYPE_STRING else field.type
    lenient = GetMessages(files)["shop.Everything"]

    def rewrite(value):
        message = lenient.FromString(value)
        message.DiscardUnknownFields()
        return message.SerializeToString()

    return rewrite


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_damaged_messages_are_skipped_where_protobuf_refuses_them(shop, rewritten, seed):
    def expected(value):
        try:
            return by_protobuf(shop, rewritten(value))
        except DecodeError:
            return exactly("unparseable")

    random = Random(seed)
    values = [damaged(value, random) for value in random_messages(shop, random, 300) * 10]
    found = read(values, schema_file=schema(shop))
    assert list(map(exactly, found)) == list(map(expected, values))
    assert 0.2 < found.count("unparseable") / len(values) < 0.9


def test_a_stray_field_in_a_maps_entry_and_bad_text_that_is_replaced_do_no_harm(shop):
    stray = sized(b"\xca\x01", b"\x08\x02" + sized(b"\x12", b"a") + b"\x18\x01")
    replaced = sized(b"\x72", b"\xff") + sized(b"\x72", b"b")
    (found,) = read([stray + replaced], schema_file=schema(shop))
    assert (found["by_number"], found["text"]) == ({"1": "a"}, "b")


def test_unknown_fields_are_passed_over_and_unset_ones_have_defaults_or_are_missing(shop):
    (found,) = read([b"\xf8\x07\x05" + b"\x10\x07"], schema_file=schema(shop))
    assert (found["i32"], found["text"], found["size"], found["lines"]) == (7, "", "NONE", [])
    assert not {"maybe", "line", "word", "chosen"} & found.keys()


def test_well_known_types_become_what_they_mean(shop):
    extra = {"a": [1.5, None, {"b": True}, []], "c": "x", "d": {}}
    message = shop.WellKnown(count={}, names=[{"value": "a"}, {}], extra=extra, anything={})
    message.at.FromJsonString("2027-01-01T10:00:00.120Z")
    message.took.FromJsonString("-1.5s")
    found = read([message.SerializeToString(), b""], schema_file=schema(shop, "shop.WellKnown"))
    expected = {"at": "2027-01-01T10:00:00.120Z", "took": -1.5, "count": 0, "names": ["a", ""]}
    assert exactly(found) == exactly([expected | {"extra": extra, "anything": None}, {"names": []}])


def test_nesting_may_reach_the_limit_but_not_pass_it(shop):
    next_tag = shop.Everything(next={}).SerializeToString()[:-1]
    nested = [b""]
    for _ in range(3000):
        nested.append(sized(next_tag, nested[-1]))
    # The innermost message's empty lists are one level more.
    found = read(
        [nested[MAX_DEPTH - 2], nested[MAX_DEPTH - 1], nested[-1]], schema_file=schema(shop)
    )
    assert isinstance(found[0], dict) and found[1:] == ["too_deep"] * 2


def test_lists_and_defaults_cannot_expand_without_bound(shop, tmp_path):
    too_long = sized(b"\xb2\x01", bytes(MAX_ARRAY_LENGTH + 1))
    assert read([too_long], schema_file=schema(shop)) == ["array_too_long"]

    fields = " ".join(f"int32 field_{number} = {number};" for number in range(2, 500))
    path = tmp_path / "wide.proto"
    path.write_text(f'syntax = "proto3"; message Wide {{ repeated Wide all = 1; {fields} }}')
    small, large = read([b"\x0a\x00" * 3, b"\x0a\x00" * 5000], schema_file=path)
    assert len(small["all"]) == 3 and large == "too_large"


def test_a_proto_file_is_compiled_and_can_read_framed_messages(shop):
    settings = {"path": shop.source, "message": "Everything.Line", "framed": True}
    found = read([b"\0\0\0\0\1" + b"\x04\x00\x00" + b"\x08\x05"], schema_file=settings)
    assert found == [{"count": 5, "name": "", "marks": []}]


def test_a_file_of_several_messages_asks_which(shop):
    with pytest.raises(Refused, match="set `message` to one of: Everything, WellKnown"):
        read([], schema_file=shop.compiled)


def test_a_proto_file_with_a_mistake_is_refused_with_its_line(tmp_path):
    path = tmp_path / "bad.proto"
    path.write_text('syntax = "proto3";\nmessage A { Money price = 1; }')
    with pytest.raises(Refused, match=r'bad\.proto:2:.*"Money" is not defined'):
        read([], schema_file=path)
