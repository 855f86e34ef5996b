import bz2
import gzip
import json
import lzma
import tracemalloc

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.decode.files.chunks import CHUNK_RECORDS
from stream.decode.files.json_documents import as_lines
from stream.decode.files.source import find_files
from stream.decode.limits import MAX_MESSAGE_BYTES
from stream.errors import Refused
from tests.files.reading import as_topic, batches_in, summary, written

RECORDS = [
    {"id": 1, "name": 'Zoë "]}," \\', "lines": [{"p": 2}, {"p": 6.0}]},
    {"id": 2**70, "name": "a\u2028b\n", "lines": []},
    {},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstandard.compress,
}
FORMS = {
    "lines": LINES,
    "no last line end": LINES.rstrip(),
    "crlf": LINES.replace("\n", "\r\n"),
    "cr": LINES.replace("\n", "\r"),
    "blank lines": "\n" + LINES.replace("\n", "\n  \n\n"),
    "byte-order mark": LINES.encode("utf-8-sig"),
    "utf-16": LINES.encode("utf-16"),
    "array": json.dumps(RECORDS),
    "array in utf-16": json.dumps(RECORDS).encode("utf-16"),
    "array with a byte-order mark": json.dumps(RECORDS).encode("utf-8-sig"),
    "indented array": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "an array a line": f"{json.dumps(RECORDS[:2])}\n{json.dumps(RECORDS[2:])}\n",
    **{name: compress(LINES.encode()) for name, compress in COMPRESSORS.items()},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_gives_the_profile_of_a_topic_with_the_same_records(read, form):
    assert read("export", FORMS[form]) == as_topic(RECORDS)


def test_a_bad_line_is_skipped_under_its_number_and_harms_no_other(tmp_path):
    content = b'{"a":1}\n\n{"a":1}{"a":2}\nnull\n{"a":"\xff"}\n{"a":3}\n{"a":'
    batches = list(batches_in(written(tmp_path, "a.jsonl", content)))
    assert summary(batches)["records"] == 2
    assert sorted(
        (int(line), reason)
        for batch in batches
        for reason, rows in batch.skipped.items()
        for line in batch.messages.offsets[rows]
    ) == [(3, "unparseable"), (4, "non_object"), (5, "unparseable"), (7, "unparseable")]


def test_an_indented_object_may_have_its_first_key_beside_the_brace(read):
    found = read("a.json", '{"a": 1,\n "b": 2}\n{"a": 3,\n "b": 4}\n')
    assert found == as_topic([{"a": 1, "b": 2}, {"a": 3, "b": 4}])


def test_a_bad_element_of_an_array_harms_no_other(read):
    found = read("a.json", '[{"a":1}, 5, [{"a":9}], {"a":oops}, {"a":"x\ny"}, {"a":2}]')
    assert (found["records"], found["skipped"]) == (2, {"non_object": 2, "unparseable": 2})


@pytest.mark.parametrize("text", ['[{"a":1},{"a":2}', '[{"a":1},{"a":"x},{"a":3}]'])
def test_an_array_that_does_not_close_is_refused_at_its_record(read, text):
    with pytest.raises(Refused, match="from record 2 on"):
        read("a.json", text)


_VALUES = st.recursive(
    st.none() | st.integers() | st.text('[]{}",\\\n a'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('"}\\a'), inner),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(st.lists(_VALUES, max_size=5), st.sampled_from([None, 1]), st.integers(1, 9))
def test_an_array_splits_into_its_elements_wherever_reads_end(elements, indent, size):
    text = json.dumps(elements, indent=indent).encode()
    blocks = (text[at : at + size] for at in range(0, len(text), size))
    lines = b"".join(as_lines(blocks, "a")).split(b"\n")
    assert [json.loads(line) for line in lines if line.strip()] == elements


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_file_that_is_cut_short_is_refused(read, suffix):
    lines = b"".join(b'{"n":%d}\n' % number for number in range(40_000))
    with pytest.raises(Refused, match="cannot read"):
        read(f"a.jsonl.{suffix}", COMPRESSORS[suffix](lines)[:-20])


def test_a_long_file_comes_in_bounded_batches_with_every_line_once(tmp_path):
    count = 5 * CHUNK_RECORDS
    path = written(tmp_path, "a.jsonl", (json.dumps({"text": "é" * 30}) + "\n") * count)
    batches = list(batches_in(path))
    assert max(map(len, batches)) == CHUNK_RECORDS
    assert [line for batch in batches for line in batch.messages.offsets] == [*range(1, count + 1)]
    assert summary(batches)["records"] == count


def test_an_endless_line_is_skipped_in_bounded_memory(tmp_path):
    length = 20 * MAX_MESSAGE_BYTES
    filler = gzip.compress(b"x" * MAX_MESSAGE_BYTES, 1) * 20
    content = gzip.compress(b'{"a":"') + filler + gzip.compress(b'"}\n{"a":1}\n')
    as_topic([{"a": 1}])  # loads the kernels
    tracemalloc.start()
    try:
        found = summary(batches_in(written(tmp_path, "a.jsonl.gz", content)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found["records"], found["skipped"]) == (1, {"too_large": 1})
    assert peak < length / 3


def test_globs_and_folders_find_each_file_once(tmp_path):
    (tmp_path / "day [1]").mkdir()
    files = [written(tmp_path, name, "") for name in ("a.jsonl", "day [1]/b.jsonl")]
    written(tmp_path, "day [1]/_SUCCESS", "")
    patterns = [files[0], tmp_path / "day [1]", tmp_path / "**/*.jsonl"]
    assert find_files(list(map(str, patterns))) == list(map(str, files))
    with pytest.raises(Refused, match=r"no file matches .*\*\.csv"):
        find_files([str(tmp_path / "*.csv")])


def test_a_workbook_is_refused_by_name(read):
    with pytest.raises(Refused, match="Excel workbook"):
        read("a.csv", b"PK\x03\x04\x14\x00")
