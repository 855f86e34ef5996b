"""An HTTP server on a thread of its own."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
import uvicorn
from starlette.types import ASGIApp

from stream.config.serve import Serve
from stream.errors import Refused

_GRACE_SECONDS = 1

log = structlog.get_logger()


def listen(host: str, port: int, setting: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        raise Refused(f"{setting}: cannot listen on {host}:{port}: {error.strerror}") from None
    # asyncio sets this only on sockets of its own. Without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def listen_for_api(serve: Serve) -> socket.socket:
    """A port that was asked for must be free. The default one gives way."""
    try:
        return listen(serve.host, serve.port, "serve.port")
    except Refused:
        if "port" in serve.model_fields_set:
            raise
    log.warning("the default port is taken: using a free one", port=serve.port)
    return listen(serve.host, 0, "serve.host")


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    settings = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # upload URLs are signed
        lifespan="off",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(_GRACE_SECONDS)
