"""What is timed, and the targets."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from bench import streams

MILLION = 1_000_000
RECORDED = Path(__file__).parents[2] / "shared" / "data"

TEN_RULES = {
    "has-price": {"field": "price", "required": True},
    "price-range": {"field": "price", "min": 0, "max": 1000},
    "whole-quantity": {"field": "quantity", "type": "integer"},
    "adult": {"field": "age", "min": 18},
    "has-user": {"field": "user", "required": True},
    "known-status": {"field": "status", "allowed": ["new", "paid", "sent", "returned"]},
    "sku-form": {"field": "sku", "pattern": r"sku-\d+"},
    "short-note": {"field": "note", "max_length": 40},
    "weight-range": {"field": "weight", "min": 100, "max": 900},
    "discount-fits": {"condition": "discount <= price"},
}


@dataclass(frozen=True)
class Case:
    name: str
    stream: streams.Stream
    work: str = "messages"
    records: int = MILLION
    """The large size. Streams of large records have fewer, for whylogs's sake."""
    dataset: dict[str, Any] = field(default_factory=dict)
    suffix: str = ""
    nested: bool = False
    over_whylogs: float | None = None
    """How many times as fast as whylogs it must be."""
    like: tuple[str, float] | None = None
    """Another case, and the share of its rate that this one must keep. Needs no peers."""


def _recorded(name: str, file: str, time_field: str, **more: Any) -> list[Case]:
    path = RECORDED / file
    return [Case(name, partial(streams.recorded, path, time_field), **more)] * path.exists()


_BY_SHOP = {"segments": ["shop"]}
_KAFKA = Case("kafka", streams.flat, "kafka", dataset=_BY_SHOP)

CASES = [
    Case("flat", streams.flat, over_whylogs=10),
    Case("10-segments", streams.flat, dataset=_BY_SHOP, over_whylogs=10),
    Case("1000-segments", partial(streams.flat, 1000), dataset=_BY_SHOP, over_whylogs=50),
    Case("dirty", streams.dirty, like=("flat", 0.8)),
    Case("nested", streams.nested, nested=True),
    Case("wide", streams.wide, records=40_000),
    *_recorded("wikipedia", "wikipedia-edits.jsonl.gz", "time", over_whylogs=10),
    *_recorded(
        "wikipedia-hourly", "wikipedia-edits.jsonl.gz", "time", dataset={"time_field": "time"}
    ),
    *_recorded(
        "github",
        "github-events.jsonl.gz",
        "created_at",
        records=100_000,
        nested=True,
        over_whylogs=20,
    ),
    Case("flights", streams.flights, dataset={"segments": ["origin"]}),
    Case("avro", streams.flat, "avro", over_whylogs=6),
    Case("protobuf", streams.flat, "protobuf", over_whylogs=6),
    Case("csv", streams.flat, "file", suffix=".csv"),
    Case("parquet", streams.flat, "file", suffix=".parquet"),
    Case("dataframe", streams.flat, "frame", suffix=".parquet", over_whylogs=10),
    replace(_KAFKA, over_whylogs=8),
    replace(
        _KAFKA, name="kafka-rules", dataset=_BY_SHOP | {"rules": TEN_RULES}, like=("kafka", 0.8)
    ),
    replace(_KAFKA, name="kafka-sample", dataset=_BY_SHOP | {"sample": {}}, like=("kafka", 0.9)),
]
