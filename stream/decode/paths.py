"""Column names: `a.b` for a nested key, `a[]` for an array's elements.

A key's own dots, brackets and backslashes are escaped. That leaves names in brackets free for
what is not a field of the record, such as the message key.
"""

import re

ELEMENTS = "[]"
_SPECIAL = re.compile(r"[.\[\]\\]")
_STEP = re.compile(r"(\[\])|\.((?:\\.|[^.\[\\])*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ENVELOPE = re.compile(r"\[[^\]]")


def child_path(parent: str | None, key: str) -> str:
    """The path of a key in an object; `parent` is None for the record itself."""
    escaped = _SPECIAL.sub(r"\\\g<0>", key) if _SPECIAL.search(key) else key
    return escaped if parent is None else f"{parent}.{escaped}"


def steps_of(path: str) -> list[str | None]:
    """The keys that lead to a column, with None for a step into an array."""
    # The leading dot gives the first key, which may be empty, the same form as the others.
    steps = _STEP.findall("." + path)
    return [None if elements else _ESCAPE.sub(r"\1", key) for elements, key in steps]


def enclosing_elements(path: str) -> str | None:
    """The column of the innermost array elements that hold a path, if any do."""
    before, found, _ = path.rpartition(ELEMENTS)
    return before + found if found else None


def is_envelope(path: str) -> bool:
    """Whether a column comes from around the record. It can segment, but is not profiled."""
    return _ENVELOPE.match(path) is not None
