"""An overview of the system, for a terminal."""

from collections.abc import Iterator, Sequence

from pydantic import ByteSize
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from stream.clock import DAY, HOUR
from stream.profile.keys import iso_time
from stream.store.keys import Namespace
from stream.web.overview import DatasetOverview, Overview, StoreOverview
from stream.web.status import InstanceStatus


def render_overview(overview: Overview, now: float) -> RenderableType:
    parts = [
        _store(overview.store),
        _instances(overview.instances, now),
        _datasets(overview.datasets, now),
        *_deliveries(overview.datasets),
        _problems(overview.problems),
    ]
    return Group(*(Group(part, "") for part in parts[:-1]), parts[-1])


def _store(store: StoreOverview) -> RenderableType:
    limit = f"of {_size(store.memory.limit)}" if store.memory.limit else "with no limit"
    text = Text(f"Store {store.address}\nUses {_size(store.memory.used)} {limit}.")
    if store.forecast_bytes:
        text.append(f" At this traffic, a year's profiles will take {_size(store.forecast_bytes)}.")
    return text


def _instances(instances: Sequence[InstanceStatus], now: float) -> RenderableType:
    if not instances:
        return Text("Nothing is running.")
    table = _table("roles", "process", "up", "state", "health")
    for instance in instances:
        table.add_row(
            ",".join(instance.roles),
            f"{instance.host}:{instance.pid}",
            _duration(now - instance.started_at),
            Text("not ready", "red") if instance.not_ready else Text("ready", "green"),
            instance.health_url,
        )
    return table


def _datasets(datasets: Sequence[DatasetOverview], now: float) -> RenderableType:
    if not datasets:
        return Text("No dataset has data yet.")
    table = _table("dataset", "latest day", "records", "skipped", "lag", "written")
    for dataset in datasets:
        day = dataset.latest_day
        table.add_row(
            dataset.name + (" (uploaded)" if dataset.namespace is Namespace.UPLOADED else ""),
            "-" if day.start is None else iso_time(day.start)[:10],
            f"{day.records:,}",
            f"{sum(day.skipped.values()):,}",
            "-" if dataset.lag is None else f"{dataset.lag:,}",
            f"{_duration(now - dataset.last_write)} ago",
        )
    return table


def _deliveries(datasets: Sequence[DatasetOverview]) -> Iterator[RenderableType]:
    table = _table("dataset", "sink", "delivered", "unsent", "in doubt", "oldest unsent")
    for dataset in datasets:
        for sink, figures in dataset.sinks.items():
            counts = figures.delivered, figures.pending + figures.waiting, figures.in_doubt
            oldest = figures.oldest_undelivered
            since = "-" if oldest is None else iso_time(oldest)
            table.add_row(dataset.name, sink, *(f"{count:,}" for count in counts), since)
    if table.row_count:
        yield table


def _problems(problems: Sequence[str]) -> RenderableType:
    if not problems:
        return Text("No problems.", "green")
    return Text("\n".join(f"! {problem}" for problem in problems), "red")


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def _size(count: int) -> str:
    return ByteSize(count).human_readable(separator=" ")


def _duration(seconds: float) -> str:
    for unit, length in (("d", DAY), ("h", HOUR), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
