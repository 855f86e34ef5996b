"""Runs the server in the current directory until nobody holds the users' lock.

The system releases a lock however its holder ends, so no server is left behind by a SIGKILL.
Arguments: the users' lock file, the folder of the socket, and the server's command line.
"""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from stream.store.embedded.locks import try_lock

_POLL_SECONDS = 0.05
_RESTART_SECONDS = 1


def keep(users: Path, socket_folder: Path, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with users.open("a") as lock:
        server = _start(command)
        try:
            while not try_lock(lock):
                status = server.poll()
                if status is not None and status >= 0:
                    return
                if status is not None:  # it was killed, and its users still need it
                    time.sleep(_RESTART_SECONDS)
                    server = _start(command)
                time.sleep(_POLL_SECONDS)
        finally:
            server.terminate()
            server.wait()
            shutil.rmtree(socket_folder, ignore_errors=True)


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    # The server inherits the lock on its files, which so outlives a keeper that is killed.
    return subprocess.Popen(command, close_fds=False)


if __name__ == "__main__":
    keep(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
