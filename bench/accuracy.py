"""How far the sketches are from the truth, after many merges."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pyarrow

from bench.inputs import Workshop
from bench.verdict import Verdict
from stream import api
from stream.profile.profile import merge

_COLUMNS = 30
_MERGES = 100


def errors(workshop: Workshop, records: int) -> Iterator[Verdict]:
    rng = np.random.default_rng(1)
    draws = [rng.normal, rng.lognormal, lambda size: np.sort(rng.random(size))]
    columns = {f"c{n}": draws[n % len(draws)](size=records) for n in range(_COLUMNS)}
    parts = pyarrow.table(columns).to_batches(records // _MERGES)
    profiles = (api.profile(pyarrow.table(part)).total for part in parts)
    sketched = reduce(lambda total, part: merge([total, part]), profiles).columns

    ranks = np.linspace(0.01, 0.99, 99)
    rank_errors, distinct_errors = [], []
    for path, values in columns.items():
        true_ranks = np.searchsorted(np.sort(values), sketched[path].quantiles(ranks), "right")
        rank_errors.append(np.abs(true_ranks / records - ranks))
        distinct_errors.append(sketched[path].distinct / len(np.unique(values)) - 1)
    yield Verdict(
        "rank error, 99th percentile: %", 100 * np.quantile(rank_errors, 0.99), at_most=0.3
    )
    yield Verdict("rank error, worst: %", 100 * np.max(rank_errors))
    yield Verdict("distinct count, RMS error: %", 100 * np.mean(np.square(distinct_errors)) ** 0.5)
    yield Verdict("distinct count, worst error: %", 100 * np.abs(distinct_errors).max(), at_most=5)
