"""The JSON kernels, judged by the standard library's parser."""

import json
import os
import random
import re
import struct
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from stream.decode import limits
from stream.decode.cells import Kind
from stream.decode.paths import child_path, enclosing_elements, is_envelope, steps_of
from tests.support.profiles import batch_of

DOCUMENTS = [
    b'{"a":1,"b":[1,2.5e3,{"c":"x\\n\\u00e9\\ud83d\\ude00\\/"},[],{}],"a.b":null,"":{"":true}}',
    b' {\r\n\t"id" : -9223372036854775808 , "big":9223372036854775808,"f":-0.0,"n":NaN}\n',
    '{"é":"😀 and a string that is longer than two words","k":[[-Infinity,false],0]}'.encode(),
    b'{"a":{"x":[1,{"y":2}]},"b":0.1,"a":{"x":3},"b":"\\ud83d\\u0041","\\u0062":1E-2}',
]


def decoded(batch):
    """Each row's (path, value) pairs."""
    rows = defaultdict(list)
    for path in batch.columns:
        cells = batch.column(path)
        spelled = zip(*cells, batch.spellings(cells), strict=True)
        for row, kind, _, size, text in spelled:
            rows[row].append((path, f"{Kind(kind).name} {size if kind == Kind.ARRAY else text}"))
    return rows


def expected(value, path=None):
    def whole(text):
        return re.sub("[\ud800-\udfff]", "\ufffd", text)

    if isinstance(value, dict):
        yield path, "OBJECT [object]"
        for key, child in value.items():
            yield from expected(child, child_path(path, whole(key)))
    elif isinstance(value, list):
        yield path, f"ARRAY {len(value)}"
        for child in value:
            yield from expected(child, path + "[]")
    elif isinstance(value, str):
        yield path, f"STRING {whole(value)}"
    elif value is None or isinstance(value, bool):
        yield path, "NULL None" if value is None else f"{str(value).upper()} {json.dumps(value)}"
    elif isinstance(value, int):
        yield path, f"{'INTEGER' if -(2**63) <= value < 2**63 else 'HUGE_INTEGER'} {value}"
    else:
        yield path, f"FLOAT {json.dumps(value)}"


def assert_agrees_with_json(documents):
    batch = batch_of(documents)
    found = decoded(batch)
    reasons = {row: reason for reason, rows in batch.skipped.items() for row in rows}
    for row, document in enumerate(documents):
        try:
            value = json.loads(document.decode("utf-8-sig"))
        except ValueError:
            assert (reasons.get(row), found[row]) == ("unparseable", []), document
            continue
        if isinstance(value, dict):
            assert row not in reasons, document
            assert sorted(found[row]) == sorted(list(expected(value))[1:]), document
        else:
            assert (reasons.get(row), found[row]) == ("non_object", []), document


def test_valid_documents():
    assert_agrees_with_json([*DOCUMENTS, b"{}", b"[1]", b'"a"', b"1", b"\xef\xbb\xbf{}"])


def test_every_prefix_of_a_document():
    assert_agrees_with_json(
        [document[:end] for document in DOCUMENTS for end in range(len(document))]
    )


@pytest.mark.parametrize("seed", range(4))
def test_mutated_documents(seed):
    rng = random.Random(seed)
    alphabet = b'{}[]":,\\ \n\x00\x1f\x7f\xc3\xff0123456789.eE+-udabtn'

    def mutated():
        document = bytearray(rng.choice(DOCUMENTS))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(document))
            document[at : at + rng.randrange(3)] = rng.choices(alphabet, k=rng.randrange(3))
        return bytes(document)

    assert_agrees_with_json([mutated() for _ in range(5000)])


def test_a_key_that_resembles_the_one_expected_next():
    keys = [
        b"",
        b"a",
        b"ab",
        b'a\\"',
        b'a\\":1,\\"b',
        b"\\u0061",
        b"a\\\\",
        b"a\\",
        b"a\\n",
        b"a\n",
    ]
    keys += [b"k" * size + last for size in (7, 8, 15, 16) for last in (b"", b"x", b"y")]
    for usual in keys:
        for odd in [*keys, b'a":1,"b']:
            assert_agrees_with_json(
                [b'{"id":1,"%b":2}' % key for key in (usual, usual, odd, usual)]
            )


def test_numbers_of_every_length():
    digits = [(b"9081726354" * 3)[:size] for size in range(1, 26)]
    numbers = digits + [b"-%b.%b" % (whole, part) for whole in digits for part in digits]
    assert_agrees_with_json(
        [b'{"n":%b%b' % (n, end) for n in numbers for end in (b"}", b":}", b"/}")]
    )


def test_kernels_stay_within_their_arrays(tmp_path):
    """Tiny batches leave the least slack. Kernels are compiled afresh, with bounds checks, and
    with no optimizer to hide undefined behaviour."""
    script = """
from tests.support.profiles import profiles_of
for size in range(70):
    for piece in b"[", b'{"":', b"[0,", b'"\\\\u', b'{"a":[],', b"0":
        profiles_of([piece * size], [b'{"":' + piece * size])
    profiles_of([{"a": [*range(size * 30), "é" * size * 3, 1.5, 2**70]}] * 2, [{"a": []}])
(profile,) = profiles_of([{"a": [1, 22, 333]}, {"a": [4444, 5]}]).values()
assert profile.columns["a[]"].present == 5
"""
    checked = {"NUMBA_OPT": "0", "NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", script], env=os.environ | checked, cwd=root, check=True)


def test_floats_round_exactly_as_in_python():
    rng = random.Random(0)
    texts = [repr(rng.uniform(-1, 1) * 10 ** rng.randint(-25, 25)) for _ in range(50_000)]
    texts += [f"{rng.randrange(10**19)}e{rng.randint(-24, 3)}" for _ in range(50_000)]
    texts += [f"{2**52 + rng.randrange(999)}.5{'0' * rng.randrange(3)}" for _ in range(999)]
    texts += ["1e999", "-1e-999", "4.9e-324", "0e99999999999999999999", "0." + "0" * 30 + "1"]
    texts += ["18446744073709551616.0", "1" + "0" * 19 + ".0", "0.18446744073709551617"]
    floats = batch_of([b'{"v":[%b]}' % ",".join(texts).encode()]).column("v[]").floats
    assert floats.tobytes() == struct.pack(f"{len(texts)}d", *map(float, texts))


def test_more_paths_than_the_usual_table_holds():
    assert_agrees_with_json([b'{"k\\u00e9%d":"\\n"}' % n for n in range(20_000)])


@pytest.mark.parametrize(
    ("reason", "limit", "build"),
    [
        ("too_deep", limits.MAX_DEPTH, lambda n: b'{"a":' * n + b"1" + b"}" * n),
        ("array_too_long", limits.MAX_ARRAY_LENGTH, lambda n: b'{"a":[%b0]}' % (b"0," * (n - 1))),
        ("too_many_keys", limits.MAX_OBJECT_KEYS, lambda n: b'{%b"a":0}' % (b'"a":0,' * (n - 1))),
        ("key_too_long", limits.MAX_PATH_BYTES, lambda n: b'{"a":{"%b":1}}' % (b"k" * (n - 1))),
        ("number_too_long", limits.MAX_NUMBER_LENGTH, lambda n: b'{"a":%b}' % (b"9" * n)),
        ("too_large", limits.MAX_MESSAGE_BYTES, lambda n: b'{"a":"%b"}' % (b"x" * (n - 8))),
    ],
)
def test_a_message_past_a_limit_is_skipped_whole(reason, limit, build):
    batch = batch_of([build(limit), build(limit + 1), {"z": 1}])
    assert {why: rows.tolist() for why, rows in batch.skipped.items()} == {reason: [1]}
    assert set(batch.cells.rows.tolist()) == {0, 2}


@pytest.mark.parametrize(
    "keys", [["a", "b"], ["a.b", "[]"], ["", ""], ["\\", "[key]"], ["[key]", "\n"]]
)
def test_paths_spell_any_keys_reversibly(keys):
    elements = child_path(None, keys[0]) + "[]"
    path = child_path(elements, keys[1])
    assert steps_of(path) == [keys[0], None, keys[1]]
    assert enclosing_elements(path) == elements
    assert not is_envelope(path)
