import gzip
import json
import random
from contextlib import suppress

import pytest

from stream.errors import Refused
from tests.files.test_csv_files import RECORDS, table
from tests.files.test_parquet_files import RECORDS as NESTED
from tests.files.test_parquet_files import parquet

SAMPLES = {
    "a.csv": table().encode(),
    "utf-16.csv": table().encode("utf-16"),
    "a.csv.gz": gzip.compress(table().encode()),
    "a.json": json.dumps(RECORDS, indent=1).encode(),
    "utf-16.json": json.dumps(RECORDS).encode("utf-16"),
    "a.parquet": parquet(NESTED[:8], compression="none"),
}
_TROUBLE = b'",;\t\n\r\\[]{}\x00\xff\xd8-+.e 0'


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_profiled_or_refused_and_never_crashes(read, name):
    chance, profiled = random.Random(1), 0
    for _ in range(100):
        content = bytearray(SAMPLES[name])
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(content))
            content[at : at + chance.choice([0, 1, 1, 1, 30])] = [chance.choice(_TROUBLE)]
        with suppress(Refused):
            profiled += read(name, bytes(content))["records"] > 0
    assert profiled
