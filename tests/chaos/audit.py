"""What was produced, beside what was counted."""

from typing import NamedTuple

from stream.profile.keys import Granularity


class Figures(NamedTuple):
    """Of one window and segment. Weights are random, so a loss and a repeat do not cancel."""

    records: int = 0
    weight: int = 0
    nulls: int = 0
    first_id: int | None = None
    last_id: int | None = None


class Difference(NamedTuple):
    place: str
    start: int
    region: str | None
    produced: Figures
    counted: Figures

    def __str__(self):
        return (
            f"{self.place}, window {self.start}, region {self.region}: "
            f"produced {self.produced}, counted {self.counted}"
        )


def differences(place, ledger, entries, granularity=Granularity.HOUR, by_segment=True):
    """`entries` are those of a report with this granularity."""
    produced = _produced(ledger, granularity, by_segment)
    counted = {(at.start, dict(at.segment).get("region")): _figures(at.profile) for at in entries}
    compared = (
        Difference(place, *key, produced.get(key, Figures()), counted.get(key, Figures()))
        for key in produced | counted
    )
    return [found for found in compared if found.produced != found.counted]


def _produced(ledger, granularity, by_segment):
    starts = granularity.floor(ledger["start"])
    groups = ledger.groupby([starts, ledger["region"] * by_segment]).agg(
        records=("id", "size"),
        weight=("weight", "sum"),
        nulls=("null", "sum"),
        first_id=("id", "min"),
        last_id=("id", "max"),
    )
    return {
        (start, str(region) if by_segment else None): Figures(*figures)
        for (start, region), *figures in groups.itertuples()
    }


def _figures(profile):
    ids, weights, notes = (profile.columns[path] for path in ("id", "weight", "note"))
    weight = round(weights.mean * weights.present)
    return Figures(profile.records, weight, notes.null, ids.min, ids.max)
