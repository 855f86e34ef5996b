"""Profiles as a folder of whylogs files."""

import hashlib
import time
from collections.abc import Iterable
from pathlib import Path

from stream.errors import Refused
from stream.profile.keys import ProfileKey, iso_time, segment_to_text
from stream.profile.report import Entry
from stream.profile.whylogs import to_whylogs


def write_folder(entries: Iterable[Entry], folder: Path) -> list[Path]:
    """Names a file after its window and segment, so that a second run replaces it."""
    now, written = int(time.time()), []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for entry in entries:
            path = folder / _name(entry)
            key = ProfileKey(now if entry.start is None else entry.start, entry.segment)
            path.write_bytes(to_whylogs(key, entry.profile))
            written.append(path)
    except OSError as error:
        raise Refused(f"cannot write to {folder}: {error.strerror}") from None
    return written


def _name(entry: Entry) -> str:
    name = "all" if entry.start is None else iso_time(entry.start).replace(":", "")
    if entry.segment:
        name += "-" + hashlib.sha256(segment_to_text(entry.segment).encode()).hexdigest()[:16]
    return f"{name}.bin"
