import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream.decode.files.chunks import CHUNK_BYTES
from stream.errors import Refused
from tests.files.reading import as_topic, batches_in, written

RECORDS = [{"id": n, "user": {"city": f"c{n % 3}"}, "tags": ["a"] * (n % 4)} for n in range(50)]


def parquet(records, **options):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), file, **options)
    return file.getvalue()


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_a_file_gives_the_profile_of_a_topic_with_the_same_records(read, wrap):
    assert read("export", wrap(parquet(RECORDS, row_group_size=7))) == as_topic(RECORDS)


def test_large_rows_come_in_small_batches(tmp_path):
    content = parquet([{"text": str(n) * 2**18} for n in range(100)], compression="zstd")
    batches = list(batches_in(written(tmp_path, "a.parquet", content)))
    assert [row for batch in batches for row in batch.messages.offsets] == [*range(1, 101)]
    assert max(len(batch.text) for batch in batches) < 1.5 * CHUNK_BYTES


def test_a_file_that_is_cut_short_is_refused(read):
    with pytest.raises(Refused, match=r"cannot read .* as Parquet"):
        read("a.parquet", parquet(RECORDS)[:-30])
