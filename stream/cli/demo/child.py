"""Runs a command that stops when its standard input closes, as it does however its parent dies."""

import os
import signal
import threading

from stream.cli.main import main


def _stop_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    main()
