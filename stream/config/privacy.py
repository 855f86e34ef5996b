"""Which fields are profiled, and which keep their values to themselves."""

import fnmatch
import re
from collections.abc import Iterable
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo

from stream.config.section import Section, without_indexes
from stream.config.sensitive import is_sensitive

_Pattern = Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(without_indexes)]
Patterns = tuple[_Pattern, ...]

_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def plain(path: str) -> str:
    """A path or pattern without `[]` and escapes, so that one who leaves them out is still safe."""
    return _ESCAPE.sub(r"\1", path.replace("[]", ""))


def covers(patterns: Patterns, path: str) -> bool:
    """Whether a pattern names this field, or one that holds it."""
    return _compiled(patterns, ("", ".*")).match(plain(path)) is not None


def _names(patterns: Patterns, plain_paths: Iterable[str]) -> bool:
    return any(map(_compiled(patterns, ("",)).match, plain_paths))


@cache
def _compiled(patterns: Patterns, endings: tuple[str, ...]) -> re.Pattern[str]:
    """Only `*` is special, and case does not count."""
    globs = [re.sub(r"[\[?]", r"[\g<0>]", plain(pattern)) for pattern in patterns]
    choices = [fnmatch.translate(glob + ending) for glob in globs for ending in endings]
    return re.compile("|".join(choices) or "(?!)", re.IGNORECASE)


class Privacy(Section):
    drop: Patterns = ()
    """Fields of which nothing is kept, not even the name. `*` stands for any text."""
    redact: Patterns = ()
    """Fields of which only counts, types and the distinct count are kept."""
    release: Patterns = ()
    """Fields to profile in full although their names say secret or personal."""

    def drops(self, path: str) -> bool:
        return covers(self.drop, path)

    def redacts(self, path: str) -> bool:
        return covers(self.redact, path) or self._has_sensitive_name(path)

    def _has_sensitive_name(self, path: str) -> bool:
        """To release `user` is not to release `user.email`: a name is released from itself on."""
        keys = plain(path).split(".")
        sensitive = [
            at for at, key in enumerate(keys) if is_sensitive(key, keys[at - 1] if at else "")
        ]
        if not sensitive:
            return False
        from_it_on = (".".join(keys[: at + 1]) for at in range(sensitive[-1], len(keys)))
        return not _names(self.release, from_it_on)


def _spares_keys(privacy: Privacy, info: ValidationInfo) -> Privacy:
    """A profile's segment and hour are stored and sent in the clear."""
    uses = dict.fromkeys(info.data.get("segments", ()), "segment on")
    if time_field := info.data.get("time_field"):
        uses[time_field] = "take the time from"
    for field, use in uses.items():
        if privacy.drops(field) or covers(privacy.redact, field):
            raise ValueError(
                f"cannot {use} {field!r}, which is dropped or redacted: segment values and "
                "hours are stored and sent as they are"
            )
        if privacy.redacts(field):
            raise ValueError(
                f"cannot {use} {field!r}, whose name says that it is secret or personal; if it "
                "is not, list it under `privacy.release` in the dataset's config"
            )
    return privacy


DatasetPrivacy = Annotated[Privacy, AfterValidator(_spares_keys), Field(validate_default=True)]
"""Must come after `segments` and `time_field` among a dataset's fields."""
