"""Every fault. Each waits for a process to be at some moment of its work, and strikes then."""

import signal
import time
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from stream.errors import Unavailable
from stream.store.checkpoints import Checkpoints
from stream.store.outbox import Outbox
from tests.chaos.system import API_TIMEOUT, DATASET, PATIENCE, SINK, Moment
from tests.support.progress import stored_offsets
from tests.support.waiting import wait_until


def _around(name, service, marker):
    return [
        Moment(f"before {name}", service, marker),
        Moment(f"after {name}", service, marker, reply=True),
    ]


# The scripts are told apart by their keys and arguments. A checkpoint counts if it has records.
STAGING = [Moment("before staging", "store", b"}:staged\r\n")]
CHECKPOINT = _around("a checkpoint", "store", b'{"queues":[["')
MERGE = _around("a merge", "store", b"\r\nHDEL\r\n")
KAFKA = _around("a Kafka request", "kafka", b"streamprofile")
SEAL = _around("a seal", "store", b'"hours":[{')
BIND = _around("a binding", "store", b"\r\nbind\r\n")
FINISH = _around("a finish", "store", b"\r\nfinish\r\n")
UPLOAD = _around("an upload", "api", b"PUT /")
COMMIT = _around("a commit", "api", b"POST /v1/transaction/commit")
API = [*_around("a start", "api", b"POST /v1/transaction "), *UPLOAD, *COMMIT, *COMMIT]
DELIVERY = [*SEAL, *BIND, *UPLOAD, *COMMIT, *COMMIT, *FINISH]


class Fault(NamedTuple):
    command: str
    """Whose work it interrupts."""
    moments: list[Moment]
    strike: Callable
    """A generator that takes a `Scene`. What was caught is held until it yields."""


class Scene(NamedTuple):
    system: object
    traffic: object
    random: object
    command: str
    link: object
    sender: object


def kill(scene):
    """Half of the time, its last request arrives all the same."""
    scene.system.running[scene.command].remove(scene.sender)
    scene.sender.kill()
    scene.system.start(scene.command)
    if scene.random.random() < 0.5:
        scene.link.cut()
    yield


def freeze(scene):
    """Until the others have done its work. Then its stale request arrives, and it wakes."""
    with _stopped(scene.sender):
        (_await_consumers if scene.command == "consume" else _await_sinks)(scene)
        yield


def add_consumer(scene):
    added = scene.system.start("consume")
    yield
    with scene.system.catching(CHECKPOINT[0], [added]):
        pass


def remove_consumer(scene):
    consumers = scene.system.running["consume"]
    consumers.remove(scene.sender)
    if len(consumers) < 2:
        scene.system.start("consume")
    scene.sender.process.terminate()
    yield
    scene.sender.process.wait(PATIENCE)


def restart_store(scene):
    scene.system.valkey.stop()
    yield
    time.sleep(scene.random.uniform(0, 3))
    scene.system.valkey.start()


def restart_broker(scene):
    scene.system.broker.stop()
    yield
    scene.system.broker.start()


def fill_store(scene):
    scene.system.valkey.fill()
    yield
    time.sleep(scene.random.uniform(1, 4))
    scene.system.valkey.make_room()


def drop(scene):
    scene.link.cut()
    yield


def cut_everything(scene):
    for proxy in scene.system.proxies.values():
        proxy.cut_all()
    yield


def answer(statuses, scene):
    head = f"HTTP/1.1 {scene.random.choice(statuses)} No\r\nRetry-After: 1\r\nContent-Length: 0"
    scene.link.answer(f"{head}\r\nConnection: close\r\n\r\n".encode())
    yield


def say_nothing(scene):
    """Until the sink has given up. A request that was held then arrives late."""
    time.sleep(API_TIMEOUT + 1)
    yield


@contextmanager
def _stopped(running):
    running.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        running.process.send_signal(signal.SIGCONT)


def _await_consumers(scene):
    store, ends = scene.system.store, list(scene.traffic.ends)

    def overtaken():
        stored = stored_offsets(store, DATASET)
        return all(stored.get(partition, 0) > end for partition, end in enumerate(ends))

    halted = Checkpoints(store, DATASET).load
    wait_until(lambda: overtaken() or halted().halt, PATIENCE, ignoring=Unavailable)


def _await_sinks(scene):
    outbox = Outbox(scene.system.store, DATASET, SINK)
    before = wait_until(outbox.figures, PATIENCE, ignoring=Unavailable).transactions
    wait_until(lambda: outbox.figures().transactions > before + 1, PATIENCE, ignoring=Unavailable)


FAULTS = {
    "kill a consumer": Fault("consume", CHECKPOINT, kill),
    "freeze a consumer": Fault("consume", CHECKPOINT[:1], freeze),
    "kill a consumer's merger": Fault("consume", MERGE, kill),
    "add a consumer": Fault("consume", CHECKPOINT, add_consumer),
    "remove a consumer": Fault("consume", CHECKPOINT, remove_consumer),
    "restart the store": Fault("consume", CHECKPOINT + MERGE, restart_store),
    "fill the store": Fault("consume", STAGING + CHECKPOINT + MERGE, fill_store),
    "restart the broker": Fault("consume", CHECKPOINT, restart_broker),
    "drop a consumer's store call": Fault("consume", CHECKPOINT[1:] + CHECKPOINT + MERGE, drop),
    "drop a Kafka call": Fault("consume", KAFKA, drop),
    "cut all connections": Fault("consume", CHECKPOINT + MERGE, cut_everything),
    "kill a sink": Fault("sink", DELIVERY, kill),
    "freeze a sink": Fault("sink", DELIVERY, freeze),
    "kill a sink's merger": Fault("sink", MERGE, kill),
    "freeze a sink's merger": Fault("sink", MERGE[:1], freeze),
    "drop a sink's store call": Fault("sink", SEAL + BIND + FINISH, drop),
    "drop an API call": Fault("sink", API, drop),
    # A 429 says that the request had no effect, so it never stands in for a reply.
    "answer 429": Fault("sink", [at for at in API if not at.reply], partial(answer, [429])),
    "answer 5xx": Fault("sink", API, partial(answer, [500, 502, 503, 504])),
    "answer nothing": Fault("sink", API, say_nothing),
}
