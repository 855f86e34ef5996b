"""Where `serve` listens, who may call it, and how much they may send."""

from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import AfterValidator, AnyHttpUrl, ByteSize, Field, SecretStr, model_validator

from stream.clock import DAY
from stream.config.section import Seconds, Section

_MIB = 1024 * 1024
_SHORTEST_KEY = 16


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def without_org(key: str) -> str:
    """WhyLabs keys may end in `:<org id>`, which is an address and not part of the secret."""
    return key.partition(":")[0]


def _hard_to_guess(key: SecretStr) -> SecretStr:
    if len(without_org(key.get_secret_value())) < _SHORTEST_KEY:
        raise ValueError(f"expected a key of {_SHORTEST_KEY} characters or more before any colon")
    return key


class Serve(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    """The address to listen on. Beyond loopback, `api_keys` is required."""
    port: int = Field(default=8080, ge=0, le=65535)
    """The port to listen on."""
    api_keys: tuple[Annotated[SecretStr, AfterValidator(_hard_to_guess)], ...] = ()
    """Keys that callers may present. whylogs wants a dot as a key's eleventh character."""
    public_url: AnyHttpUrl | None = None
    """The address that callers use, behind a proxy. Left out: the one that each caller used."""
    max_upload: ByteSize = Field(default=ByteSize(256 * _MIB), gt=0)
    """The largest file or ZIP that can be uploaded, such as `256MiB`."""
    max_unpacked: ByteSize = Field(default=ByteSize(1024 * _MIB), gt=0)
    """The most that the files of one ZIP may add up to."""
    transaction_lifetime: Seconds = Field(default=3 * DAY, gt=0)
    """How long a transaction may stay open before its files are dropped."""
    pull: tuple[str, ...] = ()
    """Folders or `s3://` places that a `files` sink writes to. Each delivery is taken in once."""
    pull_interval: Seconds = 30
    """How often those places are listed."""

    @model_validator(mode="after")
    def _keys_beyond_loopback(self) -> Self:
        hosts = [self.host, self.public_url.host if self.public_url else None]
        for host in hosts:
            if host and not is_loopback(host) and not self.api_keys:
                raise ValueError(f"{host} can be reached from other machines; expected api_keys")
        return self
