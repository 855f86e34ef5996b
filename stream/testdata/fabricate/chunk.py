"""Some fabricated records, still in columns, so that Parquet need not take them apart again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from stream.kernels import Ints
from stream.testdata.fabricate.texts import TEXT, Texts, objects


class Part(NamedTuple):
    """One segment's records."""

    members: Mapping[str, Texts]
    rows: int

    def column(self, key: str) -> Texts:
        return self.members[key] if key in self.members else pa.nulls(self.rows, TEXT)


@dataclass(frozen=True)
class Chunk:
    parts: Sequence[Part]
    order: Ints
    """Shuffles the parts' rows together."""

    def __len__(self) -> int:
        return len(self.order)

    def __iter__(self) -> Iterator[bytes]:
        """Each record as a JSON object."""
        records = self._shuffled([objects(*part) for part in self.parts])
        lines: list[bytes] = records.to_numpy(zero_copy_only=False).tolist()
        return iter(lines)

    def columns(self) -> dict[str, Texts]:
        """The top-level fields, in the order in which the records first have them."""
        keys = dict.fromkeys(key for part in self.parts for key in part.members)
        columns = {key: self._shuffled([part.column(key) for part in self.parts]) for key in keys}
        first_rows = {key: pc.index(columns[key].is_valid(), True).as_py() for key in keys}
        in_order = sorted(keys, key=first_rows.__getitem__)
        return {key: columns[key] for key in in_order if first_rows[key] >= 0}

    def _shuffled(self, pieces: Sequence[Texts]) -> Texts:
        return pa.concat_arrays(pieces).take(self.order)
