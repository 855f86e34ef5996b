"""Endless streams of records to time."""

import gzip
import json
import random
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Stream = Callable[[], Iterator[Record | bytes]]

_WORDS = "alpha bravo charlie delta echo foxtrot golf hotel india juliett kilo lima".split()  # noqa: SIM905
_UNIQUE_SHARE = 0.2


def flat(segments: int = 10) -> Iterator[Record]:
    """20 fields in 400 bytes: 8 strings, one of them unique; 5 integers; 5 floats; 2 flags."""
    rng = random.Random(1)
    for number in count():
        yield {
            "id": f"{rng.getrandbits(64):016x}",
            "shop": f"shop-{rng.randrange(segments)}",
            "user": f"user-{rng.randrange(50_000)}",
            "sku": f"sku-{int(rng.paretovariate(0.5)) % 5000}",
            "country": rng.choice(["DE", "FR", "US", "JP", "BR", "IN"]),
            "status": rng.choice(["new", "paid", "sent", "returned"]),
            "channel": rng.choice(["web", "app", "store"]),
            "note": " ".join(rng.choices(_WORDS, k=2)),
            "sequence": number,
            "quantity": rng.randint(1, 9),
            "age": rng.randint(18, 90),
            "visits": int(rng.expovariate(0.01)),
            "account": rng.randrange(10**9),
            "price": round(rng.lognormvariate(3, 1), 2),
            "discount": round(rng.random(), 2),
            "weight": round(rng.gauss(500, 120), 3),
            "score": rng.random(),
            "latency": rng.expovariate(0.05),
            "gift": rng.random() < 0.1,
            "member": rng.random() < 0.6,
        }


def nested() -> Iterator[Record]:
    rng = random.Random(2)
    for record in flat():
        keys = list(record)
        yield {
            **{key: record[key] for key in keys[:2]},
            "customer": {
                "profile": {key: record[key] for key in keys[2:8]},
                "history": {key: record[key] for key in keys[8:13]},
            },
            "lines": [
                {"sku": record["sku"], "price": round(record["price"] * line, 2)}
                for line in range(rng.randrange(4))
            ],
            "measures": {key: record[key] for key in keys[13:]},
        }


def wide() -> Iterator[Record]:
    """500 fields."""
    records = flat()
    while True:
        yield {f"{key}{part}": value for part in range(25) for key, value in next(records).items()}


def dirty() -> Iterator[Record | bytes]:
    """One message in a hundred is cut short, or has a string for a number."""
    rng = random.Random(3)
    for record in flat():
        if rng.random() >= 0.01:
            yield record
        elif rng.random() < 0.5:
            yield json.dumps(record).encode()[: rng.randrange(300)]
        else:
            yield {**record, rng.choice(["price", "quantity", "age"]): "n/a"}


def recorded(path: Path, time_field: str) -> Iterator[Record]:
    """A real stream, repeated, with fresh ids and text in each copy."""
    records = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    values: dict[str, list[object]] = {}
    for record in records:
        _rewrite(record, "", lambda key, value: values.setdefault(key, []).append(value))
    unique = {key for key, seen in values.items() if len(set(seen)) > _UNIQUE_SHARE * len(seen) > 1}
    unique.discard(f".{time_field}")

    for number, record in enumerate(cycle(records)):
        copy = number // len(records)

        def freshen(key: str, value: Any, copy: int = copy) -> Any:
            if not copy or key not in unique or not value or isinstance(value, bool):
                return value
            return f"{copy:x}{value[1:]}" if isinstance(value, str) else value + copy * 7919

        yield _rewrite(record, "", freshen)


def flights() -> Iterator[Record]:
    """The nycflights13 flights (CC0, US Bureau of Transportation Statistics), repeated."""
    from tests.support.flights import flight_lines

    return map(json.loads, cycle(flight_lines()))


def _rewrite(value: Any, path: str, change: Callable[[str, Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _rewrite(item, f"{path}.{key}", change) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewrite(item, f"{path}[]", change) for item in value]
    return change(path, value)
