"""From a URL to a client of one server, a cluster, or the primary that sentinels name."""

from typing import Any, cast
from urllib.parse import urlsplit

from redis import Redis, RedisCluster, Sentinel
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

_SENTINEL_PORT = 26379


def client_for(url: str) -> Redis:
    """Raises ValueError, whose text may quote the URL, if that is malformed."""
    scheme, rest = url.split("://", 1)
    transport, _, topology = scheme.partition("+")
    plain_url = f"{transport}://{rest}"
    if transport != "unix" and url.count("@") != urlsplit(url).netloc.count("@"):
        raise ValueError("part of the password would be taken for the host")
    if topology == "cluster":
        return cast(Redis, RedisCluster.from_url(plain_url, **_options()))
    if topology == "sentinel":
        return _primary(plain_url)
    return Redis.from_url(plain_url, **_options())


def address_of(url: str) -> str:
    """The URL without its credentials and options, for messages."""
    scheme, rest = url.split("://", 1)
    location, _, options = rest.partition("?")
    if "@" in options:  # an unescaped password: there is no telling where it ends
        return f"{scheme}://..."
    return f"{scheme}://{location.rpartition('@')[2]}"


def _options() -> dict[str, Any]:
    # A command that is sent again after a lost reply runs twice, so nothing is retried here.
    return {
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
        "socket_timeout": 5,
        "socket_connect_timeout": 3,
    }


def _primary(url: str) -> Redis:
    """Reads redis://user:password@sentinel1,sentinel2/service/db?sentinel_password=..."""
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    service, _, database = parts.path.strip("/").partition("/")
    if not service:
        raise ValueError("no service name")
    one_host = parts._replace(netloc=f"{credentials}{at}primary", path=f"/{database}")
    options = _options() | parse_url(one_host.geturl())  # type: ignore[no-untyped-call]
    del options["host"]
    options["ssl"] = options.pop("connection_class", None) is not None
    username = options.pop("sentinel_username", None)
    password = options.pop("sentinel_password", None)
    sentinels = Sentinel(
        [_sentinel_address(host) for host in hosts.split(",")],
        sentinel_kwargs=options | {"db": 0, "username": username, "password": password},
    )
    return cast(Redis, sentinels.master_for(service, **options))


def _sentinel_address(host: str) -> tuple[str, int]:
    address = urlsplit(f"//{host}")
    if not address.hostname:
        raise ValueError("no host")
    return address.hostname, address.port or _SENTINEL_PORT
