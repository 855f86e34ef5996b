"""A damaged file is refused, or else gives a profile that can be stored, merged and shown."""

import base64
import contextlib
import json
import random
import struct
import tracemalloc

import datasketches
import msgspec
import pytest

from stream.config.serve import Serve
from stream.errors import Refused
from stream.profile.column_json import column_to_json
from stream.profile.keys import ProfileKey
from stream.profile.profile import merge
from stream.profile.stored import from_bytes, to_bytes
from stream.profile.whylogs import extras, from_whylogs, to_whylogs
from stream.profile.whylogs.layout import Reader, Writer
from stream.web.upload.archive import read_upload
from tests.support.profiles import NOW, profile_of
from tests.upload.calls import zip_of
from tests.whylogs_format.samples import AWKWARD, orders

SEEDS, ROUNDS = range(2), 300
INTEGERS = [0, 1, -1, 2, 15, 64, 255, 2**31 - 1, 2**32 - 1, 2**48, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 1e308, -1e308, float("inf"), float("-inf"), float("nan")]


@pytest.fixture(scope="module")
def healthy():
    return profile_of(AWKWARD, orders(1100))


def file_of(profile):
    return to_whylogs(ProfileKey(NOW, (("region", "eu"),)), profile)


def damaged(data, generator):
    data = bytearray(data)
    for _ in range(generator.randint(1, 3)):
        at = generator.randint(0, min(len(data), generator.choice([8, 48, len(data)])))
        patch = generator.choice(
            [
                generator.randbytes(1),
                b"\xff" * generator.randint(1, 10),
                struct.pack("<q", generator.choice(INTEGERS))[: generator.choice([1, 4, 8])],
                struct.pack("<d", generator.choice(FLOATS)),
            ]
        )
        data[at : at + generator.choice([len(patch)] * 8 + [0, len(data)])] = patch
    return bytes(data)


def altered(value, generator):
    if isinstance(value, bytes):
        return damaged(value, generator)
    if isinstance(value, list | dict) and value:
        copy = value.copy()
        key = generator.choice([*value] if isinstance(value, dict) else range(len(value)))
        copy[key] = altered(value[key], generator)
        return copy
    return generator.choice(FLOATS if isinstance(value, float) else INTEGERS)


def assembled(columns, payload=None):
    """A sound frame around any metrics and extras, so that the damage gets past it."""
    writer = Writer()
    for name, metrics in columns.items():
        writer.add(name, metrics)
    metadata = {extras.KEY: extras.encode(payload, writer.checksum())} if payload else {}
    return writer.finish(NOW * 1000, {}, metadata)


def damaged_frames(generator):
    data = file_of(profile_of(AWKWARD))
    return lambda: damaged(data, generator)


def damaged_zips(generator):
    data = zip_of(*[file_of(profile_of([{}]))] * 2)
    return lambda: b"PK" + damaged(data[2:], generator)


def damaged_metrics(generator):
    columns = dict(Reader(file_of(profile_of(orders(1100)))).columns())
    narrow = datasketches.hll_sketch(12, datasketches.tgt_hll_type.HLL_4)
    for number in range(2000):
        narrow.update(number)
    columns["id"]["cardinality/hll"] = narrow.serialize_compact()

    def make():
        name = generator.choice([*columns])
        return assembled({name: altered(altered(columns[name], generator), generator)})

    return make


def damaged_extras(generator):
    reader = Reader(file_of(profile_of(AWKWARD)))
    columns = dict(reader.columns())
    payload = msgspec.msgpack.decode(base64.b64decode(reader.metadata[extras.KEY].split()[2]))

    def make():
        mostly_columns = [*payload[:2], altered(payload[2], generator), *payload[3:]]
        change = altered(payload, generator) if generator.random() < 0.1 else mostly_columns
        return assembled(columns, change)

    return make


def use(profile, healthy):
    stored = from_bytes(to_bytes(profile))
    for result in stored, merge([stored, healthy.select(profile.paths), stored]):
        json.dumps(list(map(column_to_json, result.columns.values())), allow_nan=False)
        file_of(result)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("damage", [damaged_frames, damaged_zips, damaged_metrics, damaged_extras])
def test_damage_is_refused_or_harmless(damage, seed, healthy):
    make, accepted = damage(random.Random(seed)), 0

    for _ in range(ROUNDS):
        try:
            files = list(read_upload(make(), Serve()))
        except Refused:
            continue
        accepted += 1
        for file in files:
            use(file.profile, healthy)

    assert 0 < accepted < ROUNDS


def test_no_size_in_a_damaged_sketch_is_believed():
    make = damaged_metrics(random.Random(0))
    files = [make() for _ in range(ROUNDS)]
    from_whylogs(file_of(profile_of(AWKWARD)))  # loads the kernels

    tracemalloc.start()
    for file in files:
        with contextlib.suppress(Refused):
            from_whylogs(file)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 10 * 2**20


def test_columns_that_share_one_chunk_are_refused():
    writer = Writer()
    writer.add("a", {"counts/n": 1})
    writer._header.columns["b"].offsets.append(0)

    with pytest.raises(Refused, match="overlap"):
        from_whylogs(writer.finish(0, {}, {}))


@pytest.mark.parametrize(
    "limit",
    [
        "layout.MAX_COLUMNS",
        "layout.MAX_HEADER_BYTES",
        "layout.MAX_CHUNK_BYTES",
        "layout.MAX_SEGMENT_BYTES",
        "layout.MAX_TAGS",
        "layout.MAX_METADATA_ENTRIES",
        "metrics.MAX_FREQUENT_ITEMS",
    ],
)
def test_a_file_past_a_limit_is_refused(limit, healthy, monkeypatch):
    monkeypatch.setattr(f"stream.profile.whylogs.{limit}", 0)

    with pytest.raises(Refused, match=r"(more than|over) 0 "):
        from_whylogs(file_of(healthy))
