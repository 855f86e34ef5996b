"""Starts the demo's cluster, store, roles and traffic, and takes them all away again."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stream.cli.demo.cluster import built_in_cluster
from stream.cli.demo.traffic import send_orders
from stream.config.loading import load_config
from stream.config.root import Config
from stream.config.serve import Serve
from stream.errors import Unavailable
from stream.runtime.http import listen_for_api, url_of
from stream.store.connection import Store
from stream.store.opening import open_store

DATASET = "orders"
SINK = "platform"

_PARTITIONS = 6


class Child:
    """A role in a process of its own, which stops when this one does."""

    def __init__(self, role: str, config: Path, log: Path) -> None:
        self._role = role
        self._log = log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "stream.cli.demo.child", role, "-c", config],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,  # out of reach of Ctrl-C, so that they stop in order
            )

    def raise_if_dead(self) -> None:
        if self._process.poll() is not None:
            raise Unavailable(f"the demo's {self._role} exited:\n{self._log.read_text()[-2000:]}")

    def tell_to_stop(self) -> None:
        self._process.terminate()

    def wait(self) -> None:
        self._process.communicate()


@dataclass(frozen=True)
class Demo:
    config: Config
    config_path: Path
    store: Store
    serve_url: str
    children: list[Child]


@contextmanager
def running_demo(port: int | None) -> Iterator[Demo]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="streamprofile-demo-")))
        brokers = stack.enter_context(built_in_cluster(DATASET, _PARTITIONS))
        with closing(listen_for_api(Serve() if port is None else Serve(port=port))) as listener:
            serve_url, port = url_of(listener), listener.getsockname()[1]

        # The children need a store's URL, and the store needs a config to start from.
        path = folder / "config.yaml"
        settings = _settings(brokers, serve_url, port, folder)
        path.write_text(json.dumps(settings))
        store = stack.enter_context(open_store(load_config(path)))
        path.write_text(json.dumps(settings | {"store": store.url}, indent=2))

        children = stack.enter_context(_children(path, "serve", "sink", "consume", "consume"))
        stack.enter_context(_traffic(brokers))
        yield Demo(load_config(path), path, store, serve_url, children)


def _settings(brokers: str, serve_url: str, port: int, folder: Path) -> dict[str, Any]:
    return {
        "kafka": {
            "bootstrap.servers": brokers,
            # The built-in cluster makes each rebalance wait out the session.
            "session.timeout.ms": 6000,
            "heartbeat.interval.ms": 500,
            "topic.metadata.refresh.interval.ms": 2000,
        },
        "embedded": {"directory": str(folder / "store")},
        "checkpoint_interval": "2s",
        "datasets": {
            DATASET: {
                "topics": [DATASET],
                "time_field": "ts",
                "segments": ["region"],
                "rules": {
                    "has-price": {"field": "price", "required": True},
                    "price-range": {"field": "price", "min": 0, "max": 10_000},
                },
            }
        },
        "serve": {"port": port},
        "sinks": {
            SINK: {
                "type": "whylabs",
                "endpoint": serve_url,
                # Spelled out, so that the user's own WHYLABS_ variables play no part.
                "api_key": "demo",
                "dataset_ids": {DATASET: f"{DATASET}-delivered"},
                "interval": "3s",
                "grace": 0,
            }
        },
    }


@contextmanager
def _children(config: Path, *roles: str) -> Iterator[list[Child]]:
    children: list[Child] = []
    try:
        for number, role in enumerate(roles):
            children.append(Child(role, config, config.with_name(f"{role}-{number}.log")))
        yield children
    finally:
        for child in children:
            child.tell_to_stop()
        for child in children:
            child.wait()


@contextmanager
def _traffic(brokers: str) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=send_orders, args=(brokers, DATASET, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
