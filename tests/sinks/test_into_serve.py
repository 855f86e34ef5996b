"""Both kinds of sink, into a real `serve` process."""

import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from stream.clock import DAY, HOUR
from stream.profile.keys import Granularity
from stream.store.keys import DatasetKeys, Namespace
from stream.store.queries import Query, read_profiles
from tests.sinks.depot import TEN, Crash, crash_at
from tests.support.waiting import free_port, wait_until

EXAMPLE = Path(__file__).parents[2] / "examples" / "files-sink.yml"
API_KEY = "0123456789.abcdefghijklmnop"


def start_serve(cli, config, env=None):
    port = free_port()
    cli.start("serve", "-c", config, "--port", port, env=env)
    url = f"http://127.0.0.1:{port}"
    wait_until(lambda: httpx.get(url + "/healthz"), ignoring=(httpx.TransportError,))
    return SimpleNamespace(url=url, api_key=API_KEY)


def uploaded(store):
    keys = DatasetKeys("orders", Namespace.UPLOADED)
    answer = read_profiles(store, keys, Query(granularity=Granularity.HOUR, by_segment=True))
    entries = answer.report.entries
    return Counter({("orders", e.start, e.segment): e.profile.records for e in entries})


def test_serve_needs_no_doubt_about_dates_or_old_windows(cli, depot, valkey):
    serve = start_serve(cli, cli.config({"store": valkey.url, "serve": {"api_keys": [API_KEY]}}))
    depot.now = time.time()
    for point in ("delivery.staged", "delivery.committing", "delivery.committed"):
        depot.write(TEN - 10 * 365 * DAY, TEN, regions=["eu", None, "a=b&c"])
        with pytest.raises(Crash):
            depot.to_api(serve, crash_at(point)).drain()
        depot.sleep(DAY)
        depot.to_api(serve).drain()
        assert uploaded(depot.store) == depot.written
    assert depot.outbox.figures().transactions == 3


def test_the_files_example_carries_profiles_to_serve(cli, depot, valkey, tmp_path):
    env = {"STORE": valkey.url, "PROFILES": str(tmp_path / "profiles")}
    depot.write(TEN - HOUR, TEN, sinks=["archive"])
    cli.run("sink", "-c", EXAMPLE, "--drain", env=env)
    start_serve(cli, EXAMPLE, env)
    wait_until(lambda: uploaded(depot.store) == depot.written)
