"""The application of `serve`, on loopback, in a thread of the test's own process."""

import socket
import threading
import time
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from stream.config.root import Config
from stream.profile.keys import Granularity
from stream.store.keys import DatasetKeys, Namespace
from stream.store.queries import Query, read_profiles
from stream.web.app import create_app
from tests.support.waiting import wait_until


class Server:
    """`http` is a client for it, which sends the first of its keys."""

    def __init__(self, config, store, clock=time.time):
        self.store = store
        self.app = create_app(config, store, clock)
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        headers = [("X-API-Key", key.get_secret_value()) for key in config.serve.api_keys[:1]]
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, access_log=False))
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],))

    def uploaded(self, dataset, granularity="all", by_segment=False):
        """The profiles that `show --json` would list for an uploaded dataset."""
        keys = DatasetKeys(dataset, Namespace.UPLOADED)
        query = Query(granularity=Granularity(granularity), by_segment=by_segment)
        return read_profiles(self.store, keys, query).to_json()["profiles"]

    def records(self, dataset):
        return sum(profile["records"] for profile in self.uploaded(dataset))

    def __enter__(self):
        self._thread.start()
        wait_until(lambda: self._server.started)
        return self

    def __exit__(self, *error):
        self.http.close()
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()


@pytest.fixture
def start_server(store):
    """Starts servers on the test's store. Keyword arguments are sections of their config."""
    with ExitStack() as servers:

        def start(clock=time.time, **sections):
            return servers.enter_context(Server(Config.model_validate(sections), store, clock))

        yield start


@pytest.fixture
def server(start_server):
    return start_server()
