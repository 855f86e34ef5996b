"""Polling and free ports, for tests of real processes."""

import socket
import time


def wait_until(condition, timeout=90, ignoring=()):
    """Returns the first truthy result of `condition()`. Errors in `ignoring` mean "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if outcome := condition():
                return outcome
        except ignoring as error:
            outcome = error
        if time.monotonic() > deadline:
            raise AssertionError(f"still not true after {timeout} s; last result: {outcome!r}")
        time.sleep(0.05)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
