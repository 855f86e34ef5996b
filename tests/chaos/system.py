"""A whole deployment of real processes. They reach Kafka, the store and the API through proxies."""

import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import NamedTuple

import psutil

from stream.store.connection import Store
from tests.chaos.proxy import Link, Proxy
from tests.chaos.receivers import RECEIVERS
from tests.chaos.traffic import PARTITIONS
from tests.support.broker import new_broker
from tests.support.command import Cli, Running
from tests.support.kafka import Kafka
from tests.support.valkey import Valkey
from tests.support.waiting import free_port

DATASET = TOPIC = "events"
SINK = "receiver"
PATIENCE = 180
API_TIMEOUT = 4
_SESSION_MS = 3000
_CLASSIC = {"session.timeout.ms": _SESSION_MS, "heartbeat.interval.ms": 200}
PROTOCOLS = {
    "eager": _CLASSIC | {"partition.assignment.strategy": "range"},
    "cooperative": _CLASSIC | {"partition.assignment.strategy": "cooperative-sticky"},
    "kip-848": {"group.protocol": "consumer"},
}


class Moment(NamedTuple):
    """A request, known by its bytes, on its way to `service`; or with `reply`, its answer."""

    name: str
    service: str
    marker: bytes
    reply: bool = False


class Caught(NamedTuple):
    link: Link
    sender: Running


class System:
    def __init__(self, folder, protocol, receiver):
        self.running = {"consume": [], "sink": [], "serve": []}
        """The processes that ought to be alive, by command."""
        self.cli = Cli(folder)
        self._protocol = protocol
        self._receiver = receiver
        self._starting = threading.Lock()

    def __enter__(self):
        with ExitStack() as stack:
            self.proxies = {}
            self._start_store(stack)
            self._start_broker(stack)
            self.receiver = RECEIVERS[self._receiver](stack)
            endpoint = f"http://{self._proxy(stack, 'api', self.receiver.port)}"
            self._config = self.cli.config(self._settings(endpoint))
            stack.callback(self.kill_all)
            self.receiver.start(self, endpoint)
            for command in ("consume", "consume", "sink", "sink"):
                self.start(command)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, command, *options):
        with self._starting:
            started = self.cli.start(command, "-c", self._config, *options)
        self.running[command].append(started)
        return started

    def kill_all(self):
        for running in self.cli.started:
            if running.process.poll() is None:
                running.kill()

    @contextmanager
    def catching(self, moment, senders, timeout=PATIENCE):
        """Waits until one of `senders` is at this moment, and keeps it there for the block."""
        found = []

        def admits(port):
            found[:] = [sender for sender in list(senders) if port in _ports_of(sender)]
            return bool(found)

        proxy = self.proxies[moment.service]
        with proxy.holding(moment.marker, moment.reply, admits, timeout) as link:
            yield Caught(link, found[0])

    def _proxy(self, stack, service, port):
        self.proxies[service] = stack.enter_context(closing(Proxy(port)))
        return f"127.0.0.1:{self.proxies[service].port}"

    def _start_store(self, stack):
        self.valkey = stack.enter_context(Valkey(self.cli.folder))
        self.store = stack.enter_context(closing(Store(self.valkey.url)))
        self._store_address = self._proxy(stack, "store", self.valkey.port)

    def _start_broker(self, stack):
        port = free_port()
        address = self._proxy(stack, "kafka", port)
        settings = {
            "advertised.listeners": f"PLAINTEXT://{address}",
            "group.consumer.min.session.timeout.ms": _SESSION_MS,
            "group.consumer.session.timeout.ms": _SESSION_MS,
        }
        broker = new_broker(self.cli.folder / "kafka", port=port, settings=settings)
        self.broker = stack.enter_context(broker)
        self.kafka = Kafka(address)
        self.kafka.topic(PARTITIONS, TOPIC)

    def _settings(self, endpoint):
        dataset = {"topics": [TOPIC], "time_field": "ts", "segments": ["region"]}
        sink = {"type": "whylabs", "endpoint": endpoint, "api_key": self.receiver.api_key}
        kafka = {"bootstrap.servers": self.kafka.address, "reconnect.backoff.max.ms": 1000}
        return {
            "kafka": kafka | PROTOCOLS[self._protocol],
            "store": f"redis://{self._store_address}/0",
            "checkpoint_interval": 1,
            "datasets": {DATASET: dataset},
            "sinks": {SINK: sink | {"interval": 1, "grace": 0, "timeout": API_TIMEOUT}},
            "serve": {"api_keys": [self.receiver.api_key]},
        }


def _ports_of(running):
    with suppress(psutil.Error):
        return {link.laddr.port for link in psutil.Process(running.process.pid).net_connections()}
    return set()
