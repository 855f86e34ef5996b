"""The answer does not depend on batching, order, or how partial profiles are merged."""

import math
import random
import statistics
from collections import Counter, defaultdict
from itertools import chain

import pytest

from stream.clock import HOUR
from stream.config.dataset import Dataset
from stream.profile.column_json import column_to_json
from stream.profile.profile import merge
from stream.profile.profiler import Profiler
from stream.profile.stored import from_bytes, to_bytes
from tests.support.profiles import NOW, batch_of, profile_of, profiles_of

SETTINGS = {"segments": ["shop"], "time_field": "ts"}
TYPE_NAMES = {
    int: "integer",
    float: "float",
    str: "string",
    bool: "boolean",
    list: "array",
    dict: "object",
}


def random_value(rng, depth=0):
    scalars = [None, True, False, rng.randrange(-5, 50), 2**64 + rng.randrange(9), math.nan]
    scalars += [rng.gauss(0, 100), -math.inf, "", "é" * rng.randrange(200), f"s{rng.randrange(30)}"]
    choice = rng.randrange(len(scalars) + (2 if depth < 2 else 0))
    if choice < len(scalars):
        return scalars[choice]
    if choice == len(scalars):
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return {key: random_value(rng, depth + 1) for key in rng.sample("xyz", 2)}


def random_messages(rng):
    def record():
        fields = {key: random_value(rng) for key in rng.sample("abcd", rng.randrange(5))}
        return {**fields, "shop": rng.choice(["a", 1, None]), "ts": NOW - rng.randrange(3 * HOUR)}

    return [
        rng.choice([None, b"{", b"[]"]) if rng.random() < 0.05 else record() for _ in range(400)
    ]


def cut(items, rng):
    cuts = sorted(rng.randrange(len(items) + 1) for _ in range(rng.randrange(8)))
    return [items[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def figures(profile):
    columns = {path: column_to_json(column) for path, column in profile.columns.items()}
    rounded = [columns[path].pop(name) for path in sorted(columns) for name in ("mean", "stddev")]
    rounded = [math.nan if figure is None else figure for figure in rounded]
    return (profile.records, dict(profile.tallies), columns), rounded


@pytest.mark.parametrize("seed", range(20))
def test_any_split_among_consumers_and_any_merge_order_give_the_same_profiles(seed):
    rng = random.Random(seed)
    messages = random_messages(rng)
    whole = profiles_of(messages, **SETTINGS)

    rng.shuffle(messages)
    parts = defaultdict(list)
    for share in cut(messages, rng):
        for key, profile in profiles_of(*cut(share, rng), **SETTINGS).items():
            parts[key].append(from_bytes(to_bytes(profile)))

    assert parts.keys() == whole.keys()
    for key, profiles in parts.items():
        rng.shuffle(profiles)
        exact, rounded = figures(merge(map(merge, cut(profiles, rng))))
        expected_exact, expected_rounded = figures(whole[key])
        assert exact == expected_exact
        assert rounded == pytest.approx(expected_rounded, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("seed", range(4))
def test_cells_count_alike_whether_they_wait_or_are_sketched_at_once(seed):
    rng = random.Random(seed)

    def records(count, shops, note="é"):
        return [
            {"shop": rng.randrange(shops), "n": rng.randrange(99), "note": note * rng.randrange(9)}
            for _ in range(count)
        ]

    thin = [records(rng.randrange(900), 3) for _ in range(40)]
    batches = [*thin, records(5000, 1), records(300, 50), records(50, 9, note="x" * 999)]
    rng.shuffle(batches)
    by_shop = defaultdict(list)
    for record in chain(*batches):
        by_shop[str(record["shop"])].append(record)

    profiles = profiles_of(*batches, segments=["shop"])
    assert len(profiles) == len(by_shop)
    for key, profile in profiles.items():
        sent = by_shop[key.segment[0][1]]
        assert profile.records == len(sent)
        assert profile.columns["n"].mean == pytest.approx(statistics.fmean(r["n"] for r in sent))
        notes = {at["value"]: at["count"] for at in column_to_json(profile.columns["note"])["top"]}
        expected = Counter(record["note"][:128] for record in sent)
        assert all(expected[note] == count for note, count in notes.items() if "x" not in note)
        assert profile.columns["note"].distinct == len({record["note"] for record in sent})


def test_cells_do_not_wait_without_end():
    profiler, batch = Profiler(Dataset(), clock=lambda: NOW), batch_of([{"flag": True}] * 100)
    for _ in range(1000):
        profiler.add(batch)
    assert profiler.nbytes < 100_000  # a byte for each


def flatten(value, path, into):
    into[path].append(value)
    if isinstance(value, dict):
        for key, child in value.items():
            flatten(child, f"{path}.{key}", into)
    elif isinstance(value, list):
        for child in value:
            flatten(child, f"{path}[]", into)


@pytest.mark.parametrize("seed", range(10))
def test_figures_equal_a_plain_count(seed):
    rng = random.Random(seed)
    messages = random_messages(rng)
    records = [message for message in messages if isinstance(message, dict)]
    by_path = defaultdict(list)
    for record in records:
        for key, value in record.items():
            flatten(value, key, by_path)

    profile = profile_of(*cut(messages, rng), **SETTINGS)
    assert profile.records + sum(profile.tallies.values()) == len(messages)
    assert (profile.records, profile.columns.keys()) == (len(records), by_path.keys())
    for path, values in by_path.items():
        column = profile.columns[path]
        numbers = [v for v in values if type(v) in (int, float) and math.isfinite(v)]
        others = [v for v in values if type(v) in (str, bool)]
        assert +Counter(column.types) == Counter(
            TYPE_NAMES[type(v)] for v in values if v is not None
        )
        assert (column.present, column.null) == (len(values), values.count(None))
        assert (column.min, column.max) == (min(numbers, default=None), max(numbers, default=None))
        assert column.distinct == len({(type(v), v) for v in numbers + others})
        if len(numbers) > 1:
            assert column.mean == pytest.approx(statistics.fmean(numbers))
            assert column.stddev == pytest.approx(statistics.stdev(map(float, numbers)))
            assert column.quantile(0.5) == float(statistics.median_low(numbers))
