"""What raises an alert, and where alerts go."""

from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field, HttpUrl, SecretStr

from stream.config.privacy import Patterns
from stream.config.section import Seconds, Section

_Share = Annotated[float, Field(ge=0, lt=1)]


class Monitor(StrEnum):
    NULL_RATE = "null_rate"
    INCORRECT_SHARE = "incorrect_share"
    VOLUME = "volume"
    SILENCE = "silence"
    SCHEMA = "schema"
    DRIFT = "drift"
    LOST_OFFSETS = "lost_offsets"


class Monitors(Section):
    """Each monitor judges against a trailing baseline, unless it is given a fixed threshold."""

    disabled: tuple[Monitor, ...] = ()
    """Monitors to switch off, such as `[drift, volume]`."""
    ignore: Patterns = ()
    """Fields that raise no alert, nor does anything nested in them. `*` stands for any text."""
    max_null_rate: dict[str, _Share] = Field(default_factory=dict)
    """By field, the greatest share of an hour that may be null or missing."""
    max_incorrect_share: _Share | None = None
    """The greatest share of an hour's messages that may be incorrect."""
    max_drift: dict[str, _Share] = Field(default_factory=dict)
    """By field, the greatest KS or Hellinger distance from the same hour of earlier days."""
    min_volume: int | None = Field(default=None, ge=0)
    """The fewest messages that an hour may have."""
    max_volume: int | None = Field(default=None, ge=0)
    """The most messages that an hour may have."""
    max_silence: Seconds | None = None
    """The longest that the topics may go without a message."""
    segments: int | None = Field(default=None, ge=0, le=200)
    """How many of the largest segments to watch on their own. Left out: 10, or fewer if wide."""
    grace: Seconds = Field(default=300, le=12 * 3600)
    """How long after its end an hour still waits for late records before it counts as full."""


def _http_url(url: SecretStr) -> SecretStr:
    try:
        HttpUrl(url.get_secret_value())
    except ValueError:
        raise ValueError("expected an http:// or https:// URL") from None
    return url


class Alerting(Section):
    webhook: Annotated[SecretStr, AfterValidator(_http_url)] | None = None
    """A URL that takes each alert as a JSON POST, such as a Slack incoming webhook."""
