"""Where each running role answers probes and Prometheus."""

from pydantic import Field

from stream.config.section import Seconds, Section


class Health(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    """The address of `/healthz`, `/readyz`, `/status` and `/metrics`. They need no key."""
    port: int = Field(default=0, ge=0, le=65535)
    """Their port. 0 takes any free one, which the log and `status` show."""
    stalled_after: Seconds = Field(default=300, gt=0)
    """How long one step of a worker may take before `/healthz` fails."""
