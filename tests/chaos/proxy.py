"""A TCP proxy on loopback that can stop one request, or its reply, on the way."""

import socket
import threading
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

_CHUNK = 1 << 18


@dataclass(eq=False)
class _Trap:
    marker: bytes
    holds_reply: bool
    admits: object
    sprung: Future = field(default_factory=Future)
    released: threading.Event = field(default_factory=threading.Event)


class Proxy:
    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._links = set()
        self._traps = []
        self._lock = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def holding(self, marker, reply, admits, timeout):
        """Yields the link of the next request that contains `marker`, from a client whose port
        `admits` accepts. The request, or with `reply` its reply, waits until the block ends."""
        trap = _Trap(marker, reply, admits)
        with self._lock:
            self._traps.append(trap)
        try:
            yield trap.sprung.result(timeout)
        finally:
            with self._lock, suppress(ValueError):
                self._traps.remove(trap)
            trap.released.set()

    def cut_all(self):
        for link in list(self._links):
            link.cut()

    def close(self):
        _hang_up(self._listener)
        self._listener.close()
        self.cut_all()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            link = Link(client, server, self._take_trap)
            self._links.add(link)
            link.relay()
            self._links.remove(link)

    def _take_trap(self, request, client_port):
        with self._lock:
            for trap in self._traps:
                if trap.marker in request and trap.admits(client_port):
                    self._traps.remove(trap)
                    return trap
        return None


class Link:
    """One connection. A held request still arrives after its client has gone, unless it is cut."""

    def __init__(self, client, server, take_trap):
        self.client_port = client.getpeername()[1]
        self._client = client
        self._server = server
        self._take_trap = take_trap
        self._reply_trap = None
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def cut(self):
        _hang_up(self._client)
        _hang_up(self._server)

    def answer(self, reply):
        """Replies in the server's place, and cuts."""
        with suppress(OSError):
            self._client.sendall(reply)
        self.cut()

    def relay(self):
        requests = threading.Thread(target=self._relay_requests, daemon=True)
        requests.start()
        self._relay_replies()
        self.cut()
        requests.join()

    def _relay_requests(self):
        with suppress(OSError):
            while request := self._client.recv(_CHUNK):
                if trap := self._take_trap(request, self.client_port):
                    if trap.holds_reply:
                        self._reply_trap = trap
                    else:
                        self._wait_in(trap)
                self._server.sendall(request)
        _hang_up(self._server, socket.SHUT_WR)

    def _relay_replies(self):
        with suppress(OSError):
            while reply := self._server.recv(_CHUNK):
                if trap := self._reply_trap:
                    self._reply_trap = None
                    self._wait_in(trap)
                self._client.sendall(reply)

    def _wait_in(self, trap):
        trap.sprung.set_result(self)
        trap.released.wait()


def _hang_up(end, how=socket.SHUT_RDWR):
    with suppress(OSError):
        end.shutdown(how)
