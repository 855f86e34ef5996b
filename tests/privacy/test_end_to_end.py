"""Follows private values through Kafka and a file to everything that the product keeps or sends."""

import json
import re
import struct
from contextlib import suppress

import zstandard

from stream.profile.whylogs import from_whylogs
from tests.support.profiles import NOW

PUBLIC = {"city": "Leeds-public", "age": 987_654_321}
PRIVATE = {
    "userEmail": "ann@example.com",
    "password": "hunter2-hunter2",
    "card_number": 4_111_111_111_111_111,
    "salary": 123_456.789,
    "diary": "dear-diary",
}
DAY_OF_RECORDS = NOW - 400 * 86_400
_READ = {
    b"string": ["GET"],
    b"hash": ["HGETALL"],
    b"list": ["LRANGE", 0, -1],
    b"set": ["SMEMBERS"],
    b"zset": ["ZRANGE", 0, -1],
}


def spellings(value):
    yield str(value).encode()
    if not isinstance(value, str):
        yield struct.pack("<d", value)
    if isinstance(value, int):
        yield struct.pack("<q", value)


def found_in(content, fields):
    return {name for name, value in fields.items() if any(s in content for s in spellings(value))}


def everything_in(client):
    """Each key and value, followed by whatever is compressed inside them."""
    parts = []
    for key in client.scan_iter():
        command, *arguments = _READ[client.type(key)]
        value = client.execute_command(command, key, *arguments)
        if isinstance(value, dict):
            value = [*value, *value.values()]
        parts += [key, *([value] if isinstance(value, bytes) else value)]
    for part in parts.copy():
        for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), part):
            with suppress(zstandard.ZstdError):
                inflater = zstandard.ZstdDecompressor().decompressobj()
                parts.append(inflater.decompress(part[frame.start() :]))
    return b"".join(parts)


def test_private_values_are_counted_and_are_in_no_store_upload_or_output(
    cli, kafka, valkey, flawed_whylabs
):
    record = {"ts": DAY_OF_RECORDS, "user": PUBLIC | PRIVATE}
    broken = json.dumps(record)[:-1]
    topic = kafka.topic()
    kafka.produce(topic, [record, record, broken.encode()])
    (cli.folder / "old.jsonl").write_text(f"{json.dumps(record)}\n{broken}\n")
    dataset = {
        "topics": [topic],
        "time_field": "ts",
        "privacy": {"redact": ["*.salary"], "drop": ["user.diary"]},
    }
    sink = {"type": "whylabs", "endpoint": flawed_whylabs.url, "api_key": flawed_whylabs.api_key}
    config = cli.config(
        {
            "kafka": kafka.settings(),
            "store": valkey.url,
            "datasets": {"users": dataset},
            "sinks": {"platform": sink},
        }
    )

    commands = [
        ["backfill", "old.jsonl"],
        ["consume", "--drain"],
        ["sink", "--drain"],
        ["show", "users", "--json"],
    ]
    results = [cli.run(*command, "-c", config) for command in commands]
    columns = json.loads(results[-1].stdout)["profiles"][0]["columns"]
    for name in set(PRIVATE) - {"diary"}:
        column = columns[f"user.{name}"]
        assert (column["redacted"], column["present"], column["distinct"]) == (True, 3, 1)
    uploads = [file for _, _, file in flawed_whylabs.received()]
    assert sum(from_whylogs(file).profile.records for file in uploads) == 3

    places = {
        "store": everything_in(valkey.client),
        "uploads": b"".join(uploads),
        "output and logs": "".join(result.stdout + result.stderr for result in results).encode(),
    }
    for place, content in places.items():
        assert found_in(content, PUBLIC) == set(PUBLIC), f"the search is blind to the {place}"
        assert found_in(content, PRIVATE) == set(), place
        assert b"diary" not in content, place
