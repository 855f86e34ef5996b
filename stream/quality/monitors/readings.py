"""The little that monitors keep of an hour's profile, so that a week of them fits in memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from stream.decode.paths import enclosing_elements
from stream.kernels import Floats
from stream.profile.column import Column
from stream.profile.keys import OVERFLOW
from stream.profile.profile import Profile
from stream.profile.verdicts import Verdict, verdict_of
from stream.quality.distances import Category, category_counts, count_numbers
from stream.quality.identifiers import is_identifier

MAX_COLUMNS = 500
QUANTILES = 64
MAX_CATEGORIES = 50
_RANKS = (np.arange(QUANTILES) + 0.5) / QUANTILES


class Rate(NamedTuple):
    share: float
    size: int
    """Records at most, since the elements of one record's array are not independent."""


UNKNOWN = Rate(0.0, 0)


class Numbers(NamedTuple):
    size: int
    quantiles: Floats


class Categories(NamedTuple):
    size: int
    total: int
    counts: Mapping[Category, int]


Values = Numbers | Categories


class Field(NamedTuple):
    presence: Rate
    nulls: Rate
    types: Mapping[str, Rate]
    """Only those that occur, as shares of the values that are not null."""
    values: Values | None
    """None where they are redacted."""
    is_identifier: bool


@dataclass(frozen=True)
class Reading:
    verdict: Verdict
    fields: Mapping[str, Field]
    has_every_field: bool

    @property
    def incorrect(self) -> Rate:
        return Rate(self.verdict.share or 0.0, self.verdict.judged)

    def presence(self, path: str) -> Rate:
        return self.fields[path].presence if path in self.fields else Rate(0.0, self._lacking(path))

    def nulls(self, path: str) -> Rate:
        return self.fields[path].nulls if path in self.fields else Rate(1.0, self._lacking(path))

    def values(self, path: str) -> Values | None:
        return self.fields[path].values if path in self.fields else None

    def type_share(self, path: str, name: str) -> Rate:
        types = self.fields[path].types if path in self.fields else {}
        if not types:
            return UNKNOWN
        return types.get(name) or Rate(0.0, next(iter(types.values())).size)

    def _lacking(self, path: str) -> int:
        """How many records could have had a field that none has."""
        if not self.has_every_field:
            return 0
        elements = enclosing_elements(path)
        if elements is None:
            return self.verdict.records
        return self.fields[elements].presence.size if elements in self.fields else 0


def take_reading(profile: Profile) -> Reading:
    columns = profile.columns
    paths = sorted(columns.keys() - {OVERFLOW}, key=lambda path: (-columns[path].present, path))
    fields = {path: _field(path, columns[path], profile.records) for path in paths[:MAX_COLUMNS]}
    return Reading(verdict_of(profile), fields, has_every_field=len(fields) == len(columns))


def _field(path: str, column: Column, records: int) -> Field:
    types = {name: count for name, count in column.types.items() if count}
    typed = sum(types.values())
    chances = max(1, column.present + column.missing)
    return Field(
        Rate(column.present / chances, min(records, chances)),
        Rate(column.null_rate, min(records, chances)),
        {name: Rate(count / typed, min(records, typed)) for name, count in types.items()},
        None if column.redacted else _values(column, records),
        is_identifier(path, column),
    )


def _values(column: Column, records: int) -> Values | None:
    numbers = count_numbers(column)
    categories = column.counts.string + column.counts.true + column.counts.false
    if numbers > categories:
        return Numbers(min(records, numbers), column.quantiles(_RANKS))
    if not categories:
        return None
    repeated = (pair for pair in category_counts(column).items() if pair[1] > 1)
    return Categories(min(records, categories), categories, dict(islice(repeated, MAX_CATEGORIES)))
