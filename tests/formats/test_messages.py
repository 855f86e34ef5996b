"""What a topic with no settings may hold."""

import gzip
import json
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pytest
from structlog.testing import capture_logs

from stream.config.dataset import Dataset
from stream.decode.formats import decoder_for
from stream.decode.guess import diagnose, diagnose_batch, guess_format
from stream.decode.records import decode_records
from tests.formats.decoding import decode, exactly, messages_of, outcomes, profile, profiles, read
from tests.support.profiles import NOW

FRAME = b"\0\0\0\0\x09"


def test_messages_that_are_no_records_are_told_apart_and_harm_no_other():
    found = read([None, b"", b"null", b"{}", b'{"a":1}'])
    assert found == ["tombstone", "unparseable", "non_object", {}, {"a": 1}]


def test_indented_json_and_a_byte_order_mark_are_one_record_each():
    assert read([b'{\n  "a": 1\n}\n', b'\xef\xbb\xbf{"a":2}']) == [{"a": 1}, {"a": 2}]


def test_two_documents_in_one_message_leave_its_neighbours_their_times_and_offsets():
    values = [{"t": NOW - 7200}, b'{"a":1}{"a":2}', {"t": NOW - 3600}]
    found = {key.start: part for key, part in profiles(values, time_field="t").items()}
    assert [found[NOW - back].columns["t"].max for back in (7200, 3600)] == [NOW - 7200, NOW - 3600]
    assert found[NOW].tallies["skipped/unparseable"] == 1
    assert [position.offset for position in found[NOW].examples["skipped/unparseable"]] == [1]


def test_framed_json_needs_no_registry():
    found = read([FRAME + b'{"a":1}', b'{"a":2}', FRAME, b"\0", None])
    assert found == [{"a": 1}, {"a": 2}, "unparseable", "unparseable", "tombstone"]


def test_keys_and_headers_are_neither_read_nor_profiled_unless_named():
    decoder = decoder_for(Dataset(segments=["key"]))
    assert not decoder.needs_keys and not decoder.needs_headers
    (found,) = profiles([{"a": 1}] * 3, keys=[b"text", b"\xff\0", None]).values()
    assert (found.records, list(found.columns), found.tallies) == (3, ["a"], {})


def segments(values, field, **around):
    found = profiles(values, segments=[field], **around)
    assert all(list(part.columns) == ["a"] for part in found.values() if part.records)
    return {key.segment[0][1]: part.records for key, part in found.items() if part.records}


def test_the_whole_key_can_segment():
    keys = [b"eu", b"eu", "é".encode(), b"\xff\0", b"\0\0\0\7", None, b"skipped"]
    found = segments([{"a": 1}] * 6 + [b"?"], "[key]", keys=keys)
    assert found == {"eu": 2, "é": 1, "/wA=": 1, "AAAABw==": 1, None: 1}


def test_a_field_of_the_key_can_segment_however_the_key_is_wrapped():
    key = b'{"shop": {"id": 7}}'
    wrapped = b'{"schema": {"type": "struct"}, "payload": %b}' % key
    keys = [key, FRAME + key, wrapped, b"text", None]
    assert segments([{"a": 1}] * 5, "[key].shop.id", keys=keys) == {"7": 3, None: 2}


@pytest.mark.parametrize(
    "schema", [b"[" * 100_000 + b"]" * 100_000, b'"\xff"', b"1" * 5000], ids=["deep", "bad", "long"]
)
def test_a_wrapped_key_that_cannot_be_read_has_no_fields(schema):
    key = b'{"schema": %b, "payload": {"id": 7}}' % schema
    assert segments([{"a": 1}] * 2, "[key].id", keys=[key, b'{"id": 8}']) == {None: 1, "8": 1}


def test_a_framed_key_that_nests_without_end_is_still_a_key():
    found = segments([{"a": 1}] * 2, "[key]", keys=[FRAME + b" " + b"[" * 100_000, b"eu"])
    assert list(found.values()) == [1, 1] and "eu" in found


def test_a_header_can_segment_and_the_last_of_a_name_counts():
    headers = [[("app.id", b"old"), ("app.id", b"web")], [("app.id", None)], [("x", b"y")], None]
    assert segments([{"a": 1}] * 4, "[header].app.id", headers=headers) == {"web": 1, None: 3}


def test_the_time_can_come_from_a_header():
    headers = [[("ce_time", b"2026-12-31T08:30:00Z")], [("ce_time", b"%d" % (NOW - 3600))]]
    found = profiles([{}, {}], headers=headers, time_field="[header].ce_time")
    assert sorted(key.start for key in found) == [NOW - 26 * 3600, NOW - 3600]


@pytest.mark.parametrize("field", ["[header].authorization", "[key].email"])
def test_a_secret_in_the_envelope_cannot_segment(field):
    with pytest.raises(ValueError, match="secret or personal"):
        Dataset(segments=[field])


@pytest.mark.parametrize(
    ("value", "guess"),
    [
        (FRAME + b"\x02\x06abc", "registry_avro"),
        (FRAME + b"\x00\x06abc", "registry_avro"),
        (FRAME + b"\x00\x08\x01\x12\x03abc", "registry_protobuf"),
        (FRAME + b'{"a":', "json"),
        (b"\x08\x01\x12\x03abc", "protobuf"),
        (b"\x02\x06abc\x00", "binary"),
        (b"Obj\x01\x04", "avro_container"),
        (gzip.compress(b"{}"), "compressed"),
        (b"\n<order/>", "xml"),
        (b"[1, 2]", "json"),
        ("1,Zoë,3\r\n".encode(), "text"),
    ],
)
def test_the_format_of_an_undecodable_message_is_guessed(value, guess):
    assert guess_format(value) == guess


def test_a_topic_that_mostly_cannot_be_decoded_is_logged_and_tallied_with_its_format():
    with capture_logs() as logs:
        found = profile([FRAME + b"\x02\x06abc"] * 3 + [b"?", {}, None])
    diagnosis = diagnose(found.records, found.tallies_under("skipped/"), found.tallies)
    assert diagnosis.startswith("4 of 5 messages cannot be decoded. They look like Avro from a")
    assert [entry["reason"] for entry in logs] == [diagnosis]


def test_a_few_bad_messages_and_any_number_of_tombstones_raise_no_alarm():
    assert diagnose_batch(decode([b"?", {}, {}, *[None] * 9])) is None


def test_one_bad_message_alone_in_its_batch_is_not_logged_as_most():
    decoder = decoder_for(Dataset())
    with capture_logs() as logs:
        for values in [{}] * 5, [b"?"]:
            decoder.decode(messages_of(values))
    assert logs == []


def test_a_topic_past_a_limit_is_told_which():
    assert diagnose_batch(decode([b'{"a":' * 99])).endswith("past a limit: too_deep")


@pytest.mark.parametrize("awkward", [{}, {"nan": float("nan"), "none": None}])
def test_python_values_are_spelled_as_a_producer_would_spell_them(awkward):
    pairs = {
        "huge": (2**70 + 1, 2**70 + 1),
        "moment": (datetime(2027, 1, 1, 10, tzinfo=UTC), "2027-01-01T10:00:00Z"),
        "day": (date(2027, 1, 1), "2027-01-01"),
        "price": (Decimal("19.990"), 19.99),
        "whole": (Decimal(5), 5),
        "id": (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        "raw": (b"\xff", "/w=="),
        "numpy": ((np.int8(1), np.float32(2), np.True_, np.arange(2)), [1, 2.0, True, [0, 1]]),
        "numpy_time": (np.datetime64(1, "ns"), "1970-01-01T00:00:00.000000001"),
    }
    sent, expected = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    assert exactly(outcomes(decode_records([sent | awkward]))) == exactly([expected | awkward])


def test_a_python_record_that_cannot_be_spelled_is_skipped_alone():
    endless = {}
    endless["again"] = endless
    found = outcomes(decode_records([{"a": object()}, endless, [1], {"s": "\ud83d"}]))
    assert found == ["unparseable", "too_deep", "non_object", {"s": "\ud83d"}]


TYPES = {bool: "boolean", int: "integer", float: "float", str: "string"}
TYPES |= {list: "array", dict: "object", type(None): "null"}


def count_values(value, path, counts):
    counts[path, TYPES[type(value)]] += 1
    for element in value if isinstance(value, list) else ():
        count_values(element, path + "[]", counts)
    for key, member in value.items() if isinstance(value, dict) else ():
        count_values(member, path + "." + key.replace(".", "\\."), counts)


def row_of(event):
    """Decimals become the type of number that their scale gives."""
    change = event.get("payload", event)
    row = change["after"] or change["before"]
    for image in (event.get("schema") or {}).get("fields", [])[:1]:
        for field in image["fields"]:
            scale = field.get("parameters", {}).get("scale")
            if scale and isinstance(row.get(field["field"]), str):
                row[field["field"]] = 0 if scale == "0" else 0.0
    return row


@pytest.mark.parametrize(
    "name", ["wikipedia-edits.jsonl.gz", "github-events.jsonl.gz", "debezium-mysql.jsonl"]
)
def test_real_streams_agree_with_a_plain_count_path_by_path(name):
    source = Path(__file__).parents[3] / "shared" / "data" / name
    if not source.exists():
        pytest.skip(f"needs {source}")
    content = gzip.decompress(source.read_bytes()) if name.endswith(".gz") else source.read_bytes()
    lines, expected = content.splitlines(), Counter()
    for event in map(json.loads, lines):
        count_values(row_of(event) if name.startswith("debezium") else event, "", expected)
    found = profile(lines)
    counted = Counter({("", "object"): found.records})
    for path, column in found.columns.items():
        for type_, count in {**column.types, "null": column.null}.items():
            counted["." + path, type_] = count
        if "[]" not in path:
            assert column.present + column.missing == len(lines)
    assert +counted == expected
