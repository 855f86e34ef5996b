"""Records that reach every corner of the format, and a way to compare profiles in full."""

import random

from stream.profile.column_json import column_to_json

URL = "https://example.test/" + "é" * 200

AWKWARD = [
    {"mixed": 3, "flag": True, "big": 2**64 + 1, "url": URL + "a", "lines": [{"p": 2}, {"p": 6}]},
    {"mixed": "3", "flag": 1, "big": -(2**70), "url": URL + "b", "lines": [], "a.b": None},
    {"mixed": 2.5, "flag": False, "big": 5, "url": "", "real": float("nan"), "far": 1e308},
    {"mixed": True, "real": float("inf"), "exact": 2**63 - 1, "far": -1e308, "a": {"b": "x"}},
    {"mixed": None, "real": 4.0, "exact": 2**63 - 2, "yes": True},
    {},
    b"not JSON",
    None,
]


def orders(count, seed=1):
    generator = random.Random(seed)
    return [
        {
            "id": number,
            "price": round(generator.lognormvariate(3, 1), 2) if number % 10 else None,
            "shop": f"shop-{int(generator.paretovariate(0.7))}",
            "paid": generator.random() < 0.8,
        }
        for number in range(count)
    ]


def everything_in(profile):
    columns = {
        path: (column_to_json(column), column.frequent, column.distinct_is_exact)
        for path, column in profile.columns.items()
    }
    return profile.records, profile.paths, columns, profile.tallies, profile.examples
