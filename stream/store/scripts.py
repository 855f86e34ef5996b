"""Lua scripts, from the files in lua/."""

from hashlib import sha1
from importlib.resources import files


class Script:
    """The named files joined in order, so that the earlier ones serve as libraries.

    A full store refuses a script before it starts, unless it is marked `when_full`.
    """

    def __init__(self, *names: str, when_full: bool = False) -> None:
        folder = files("stream.store") / "lua"
        header = "#!lua flags=allow-oom" if when_full else "#!lua"
        bodies = [(folder / f"{name}.lua").read_text(encoding="utf-8") for name in names]
        self.source = "\n".join([header, *bodies])
        self.digest = sha1(self.source.encode(), usedforsecurity=False).hexdigest()
