"""Where profiles are kept, and for how long."""

from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import AfterValidator, ByteSize, Field, SecretStr

from stream.clock import DAY
from stream.config.section import Seconds, Section

_SCHEMES = (
    "redis://",
    "rediss://",
    "redis+cluster://",
    "rediss+cluster://",
    "redis+sentinel://",
    "rediss+sentinel://",
    "unix://",
)


def _known_scheme(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(_SCHEMES):
        raise ValueError(f"expected a URL that starts with one of {', '.join(_SCHEMES)}")
    return url


StoreUrl = Annotated[SecretStr, AfterValidator(_known_scheme)]


class Retention(Section):
    hours: Seconds = 7 * DAY
    """How long an hour's profiles stay after their last write. The day keeps their sum."""
    segments: Seconds = 90 * DAY
    """How long a day's segments stay after their last write. The day's total stays for good."""


class Embedded(Section):
    directory: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    """Where it keeps its files. Left out: `streamprofile/store` in the user's data directory."""
    max_memory: ByteSize = Field(default=ByteSize(2 * 2**30), ge=16 * 2**20)
    """Its memory limit, such as `512MiB` or `4GiB`. Consumers pause at 80% of it."""

    @property
    def path(self) -> Path:
        return self.directory or user_data_path("streamprofile") / "store"
