"""File locks that can be shared, and handed to another process."""

import fcntl
from typing import IO


def share_lock(file: IO[str]) -> None:
    fcntl.flock(file, fcntl.LOCK_SH)


def try_lock(file: IO[str]) -> bool:
    """Takes the lock alone if nobody else has it. It lasts until the file is closed."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
