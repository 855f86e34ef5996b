"""What the demo shows while it runs. Every figure is read back from the store."""

import time
from dataclasses import dataclass

from rich.console import Console, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table

from stream.cli.demo.system import DATASET, SINK, Demo
from stream.profile.keys import Granularity
from stream.store.keys import DatasetKeys
from stream.store.outbox import Outbox
from stream.store.queries import Query, read_profiles
from stream.web.overview import live_instances

_REFRESH_SECONDS = 1


@dataclass(frozen=True)
class _Progress:
    consumers: int
    records: int
    windows: int
    delivered: int
    transactions: int

    def __str__(self) -> str:
        return (
            f"{self.records:,} records profiled by {self.consumers} consumers, "
            f"{self.windows:,} hourly windows merged, {self.transactions:,} transactions committed"
        )


def watch(demo: Demo, duration: float) -> None:
    """A live panel on a terminal; elsewhere, a line whenever something has changed."""
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(_invitation(demo))
    deadline = time.monotonic() + duration
    shown = None
    with Live(console=console, auto_refresh=False) as live:
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(_REFRESH_SECONDS, left))
            for child in demo.children:
                child.raise_if_dead()
            progress = _progress(demo)
            if console.is_terminal:
                live.update(_panel(progress), refresh=True)
            elif progress != shown:
                console.print(str(progress))
            shown = progress


def _invitation(demo: Demo) -> str:
    return (
        f"\nThe dashboard is at {demo.serve_url}\n"
        "A week of orders is on its way through Kafka. Some hours ago, something went wrong\n"
        "with prices in one region. Look for it there, or from another terminal:\n\n"
        f"  export STREAMPROFILE_CONFIG={demo.config_path}\n"
        f"  streamprofile show {DATASET} --by-segment\n"
        "  streamprofile status\n"
    )


def _progress(demo: Demo) -> _Progress:
    keys = DatasetKeys(DATASET)
    report = read_profiles(demo.store, keys, Query()).report
    figures = Outbox(demo.store, DATASET, SINK).figures()
    consumers = [instance.consumer for instance in live_instances(demo.store)]
    return _Progress(
        consumers=sum(1 for consumer in consumers if consumer and consumer.partitions),
        records=report.totals.records,
        windows=demo.store.call("ZCARD", keys.starts(Granularity.HOUR)),
        delivered=figures.delivered,
        transactions=figures.transactions,
    )


def _panel(progress: _Progress) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan")
    table.add_column(style="bold", justify="right", min_width=9)
    table.add_column()
    consumers = f"records profiled by {progress.consumers} consumers"
    table.add_row("consume", f"{progress.records:,}", consumers)
    table.add_row("store", f"{progress.windows:,}", "hourly windows merged")
    table.add_row("sink", f"{progress.delivered:,}", "deliveries sent")
    table.add_row("serve", f"{progress.transactions:,}", "transactions committed")
    return Panel.fit(table, title="streamprofile demo", subtitle="Ctrl-C stops it", padding=(1, 2))
