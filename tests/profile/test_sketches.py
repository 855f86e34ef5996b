"""Sketches stay within their stated error, and agree with Apache DataSketches."""

from collections import Counter
from functools import reduce

import datasketches
import numpy as np
import pytest

from stream.profile.portable import export_column
from stream.profile.profile import merge
from tests.support.profiles import profile_of

RANK_ERROR = datasketches.kll_doubles_sketch.get_normalized_rank_error(1024, False)
DISTINCT_ERROR = 3 * 1.04 / 64


def column_of(values, pieces):
    """Merged one piece at a time, which is the hardest order for a sketch."""
    parts = (
        profile_of([{"v": v} for v in part.tolist()]) for part in np.array_split(values, pieces)
    )
    return reduce(lambda total, part: merge([total, part]), parts).columns["v"]


@pytest.mark.parametrize("pieces", [1, 7, 200])
@pytest.mark.parametrize("in_order", [False, True])
def test_quantiles_are_within_the_rank_error(pieces, in_order):
    values = np.random.default_rng(pieces).lognormal(size=60_000)
    column = column_of(np.sort(values) if in_order else values, pieces)
    ranks = np.linspace(0.01, 0.99, 99)
    true_ranks = np.searchsorted(np.sort(values), column.quantiles(ranks)) / len(values)
    assert np.abs(true_ranks - ranks).max() < RANK_ERROR
    assert len(column.runs.numbers) < 3 * 1024

    sketch = datasketches.kll_doubles_sketch.deserialize(export_column(column).kll)
    assert (sketch.n, sketch.get_max_value()) == (len(values), values.max())
    assert sketch.get_quantile(0.5, inclusive=True) == column.quantile(0.5)


@pytest.mark.parametrize("count", [1, 8, 300, 1000, 1100, 30_000])
@pytest.mark.parametrize("spell", [int, lambda n: n / 7, lambda n: "é" * (n % 23) + str(n)])
def test_distinct_values_hash_as_in_datasketches(count, spell):
    values = [spell(n) for n in range(count)]
    column = column_of(np.array(values * 2, object), 5)
    assert column.distinct == pytest.approx(count, rel=0 if count <= 1000 else DISTINCT_ERROR)

    union = datasketches.hll_union(12)
    union.update(datasketches.hll_sketch.deserialize(export_column(column).hll))
    for value in values:
        union.update(value)
    assert union.get_estimate() == pytest.approx(count, rel=DISTINCT_ERROR)


@pytest.mark.parametrize("pieces", [1, 40])
def test_frequent_values_bracket_their_true_counts(pieces):
    values = np.random.default_rng(3).zipf(1.2, 50_000).astype(str)
    truth, column = Counter(values.tolist()), column_of(values, pieces)
    assert 0 < column.counts.top_error <= len(values) / 768
    assert all(top.at_least <= truth[top.value] <= top.at_most for top in column.frequent)
    assert [top.value for top in column.top(5)] == [value for value, _ in truth.most_common(5)]


def test_unique_ids_have_no_top_values():
    assert column_of(np.arange(5000).astype(str), 8).top() == []
