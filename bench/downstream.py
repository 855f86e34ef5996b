"""Merging, delivery, queries and pages, on 30 days of hours in 10 segments of 20 columns."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bench.cases import CASES
from bench.inputs import Workshop
from bench.verdict import Verdict
from stream.clock import DAY
from stream.config.root import Config
from stream.decode.batch import Messages
from stream.decode.formats import decoder_for
from stream.profile.profiler import Profiler
from stream.runtime.forwarders import forwarders
from stream.store.checkpoints import Checkpoints
from stream.store.connection import Store
from stream.store.merger import Merger
from tests.support.browser import chromium
from tests.support.serving import Server

_DAYS = 30
_QUERIES = {
    "series": {"granularity": "hour"},
    "columns": {"granularity": "day"},
    "column": {"granularity": "day", "path": "price"},
    "breakdown": {},
    "profiles": {"granularity": "all", "by_segment": True},
    "drift": {},
    "quality": {},
    "whylogs": {},
}


def store_and_sink(workshop: Workshop, records: int) -> Iterator[Verdict]:
    """Wall time, so that waiting for the store and for HTTP counts."""
    (case,) = (case for case in CASES if case.name == "10-segments")
    store, end = Store(workshop.valkey.url), int(time.time()) // DAY * DAY
    config = Config(datasets={"month": case.dataset})
    dataset = config.datasets["month"]
    profiler, decoder = Profiler(dataset), decoder_for(dataset)
    times, done = np.linspace(end - _DAYS * DAY, end - 1, records).astype(np.int64) * 1000, 0
    for values in workshop.batches(case, records):
        rows = np.arange(done, done := done + len(values))
        profiler.add(decoder.decode(Messages("month", values, rows * 0, rows, times[rows])))
    profiles = profiler.drain()

    def each_profile(name: str, work: Callable[[], object]) -> Verdict:
        return Verdict(f"{name}: ms a profile", 1000 * _seconds(work) / len(profiles))

    checkpoints = Checkpoints(store, "month", ["own"])
    yield each_profile("checkpoint", partial(checkpoints.commit, 0, [], profiles))
    yield each_profile("merge", Merger(store, config.retention).drain)
    with Server(config, store) as server:
        for route, parameters in _QUERIES.items():
            span = {"from": end - _DAYS * DAY, "to": end}
            get = partial(
                server.http.get, f"/api/v1/datasets/month/{route}", params=parameters | span
            )
            best = min(_seconds(lambda get=get: get().raise_for_status()) for _ in range(3))
            yield Verdict(f"query `{route}` over {_DAYS} days: seconds", best, at_most=0.5)
        yield from _pages(server.url)
        sink = {"type": "whylabs", "endpoint": server.url, "api_key": "any"}
        delivering = Config(datasets=config.datasets, sinks={"own": sink})
        yield each_profile("delivery to `serve`", forwarders(delivering, store)["own"].drain)


def _pages(url: str) -> Iterator[Verdict]:
    """From the address being opened until the page is drawn."""
    with chromium() as browser:
        page = browser.new_page()

        def load(name: str) -> None:
            page.goto(f"{url}/#/{name}?dataset=month&column=price&span={_DAYS}d")
            page.wait_for_function("() => document.querySelector('#freshness')?.textContent")

        for name in "overview", "dataset", "column", "quality", "operations":
            times = []
            for _ in range(3):
                page.goto("about:blank")
                times.append(_seconds(partial(load, name)))
            yield Verdict(f"page `{name}` over {_DAYS} days: seconds", min(times), at_most=0.5)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
