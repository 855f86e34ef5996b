"""The handle through which everything talks to the store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from redis import Redis, RedisCluster, exceptions

from stream.errors import Refused, Unavailable
from stream.store.clients import address_of, client_for
from stream.store.keys import LAYOUT, LAYOUT_VERSION
from stream.store.scripts import Script

Argument = str | bytes | int | float
Command = tuple[Argument, ...]

PAUSE_SHARE = 0.8
_OLDEST_SERVER = 7
_LAYOUT = Script("layout", when_full=True)
_MALFORMED = (
    "store: the URL is malformed, or has an unknown option. Expected redis://user:password@host:port"
    " or redis+sentinel://host:port,host:port/service, with the password percent-encoded"
)


class Unfit(Refused):
    """The fault lies with the store or our access to it, and not with what was to be stored."""


@dataclass(frozen=True)
class Memory:
    """Bytes on one server: the fullest, in a cluster."""

    used: int
    limit: int | None

    @property
    def share(self) -> float:
        return self.used / self.limit if self.limit else 0.0

    @property
    def nearly_full(self) -> bool:
        """Consumers pause here, which leaves room to merge and deliver."""
        return self.share > PAUSE_SHARE


class Store:
    """Connects on first use, and may be shared between threads.

    Every method raises `Unavailable` while the store is down or full, and `Unfit` if it is
    set up wrongly or turns us away. After `Unavailable`, a write may or may not have landed.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        self.address = address_of(url)
        self._redis: Redis | None = None

    @contextmanager
    def client(self) -> Iterator[Redis]:
        """The client, whose replies are bytes. Do not use MULTI: a full store drops it."""
        with self._translating_errors():
            if self._redis is None:
                self._redis = self._connect()
            yield self._redis

    def call(self, *command: Argument) -> Any:
        with self.client() as redis:
            return redis.execute_command(*command)  # type: ignore[no-untyped-call]

    def pipeline(self, commands: Iterable[Command]) -> list[Any]:
        """Sends commands in one round trip. They are not atomic together."""
        with self.client() as redis, redis.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
            return pipeline.execute()

    def run(self, script: Script, keys: Sequence[str], args: Sequence[Argument] = ()) -> Any:
        with self.client() as redis:
            return _run(redis, script, keys, args)

    def memory(self) -> Memory:
        with self.client() as redis:
            servers = _info(redis, "memory")
        self._refuse_eviction(servers)  # the policy can change while we run
        usage = [Memory(info["used_memory"], info["maxmemory"] or None) for info in servers]
        return max(usage, key=lambda memory: (memory.share, memory.used))

    def persists(self) -> bool:
        """Whether writes go to an append-only file. Without one, a restart loses the latest."""
        with self.client() as redis:
            return all(info.get("aof_enabled") for info in _info(redis, "persistence"))

    def close(self) -> None:
        if self._redis is not None:
            self._redis.close()

    def _connect(self) -> Redis:
        with ExitStack() as on_failure:
            try:
                redis = client_for(self.url)
                on_failure.callback(redis.close)
                redis.ping()  # the URL's options are first used here
            except (ValueError, TypeError):
                raise Unfit(_MALFORMED) from None
            self._refuse_unfit(redis)
            on_failure.pop_all()
        return redis

    def _refuse_unfit(self, redis: Redis) -> None:
        servers = _info(redis)
        self._refuse_eviction(servers)
        if any(int(str(info["redis_version"]).split(".")[0]) < _OLDEST_SERVER for info in servers):
            raise self._refusal(f"is too old: expected Valkey, or Redis {_OLDEST_SERVER} or later")
        if servers[0].get("cluster_enabled") and not isinstance(redis, RedisCluster):
            raise self._refusal("is a cluster: start its URL with redis+cluster://")
        layout = _run(redis, _LAYOUT, [LAYOUT], [LAYOUT_VERSION]).decode()
        if layout != str(LAYOUT_VERSION):
            raise self._refusal(
                f"has layout {layout}, and this release reads layout {LAYOUT_VERSION}: "
                "upgrade streamprofile"
            )

    def _refuse_eviction(self, servers: list[dict[str, Any]]) -> None:
        for info in servers:
            policy = info.get("maxmemory_policy")
            if policy is None:
                raise self._refusal("holds no data. For a sentinel, use redis+sentinel://")
            if policy != "noeviction":
                raise self._refusal(
                    f"may evict keys, which would lose counts: its maxmemory-policy is {policy}. "
                    "Set that to noeviction"
                )

    def _refusal(self, reason: str) -> Unfit:
        return Unfit(f"the store at {self.address} {reason}")

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.RedisError, exceptions.RedisClusterException) as error:
            if isinstance(error, exceptions.ReadOnlyError) and isinstance(self._redis, Redis):
                # After a failover, only a new connection finds where the address now leads.
                self._redis.connection_pool.disconnect(inuse_connections=False)
            raise self._translate(error) from None

    def _translate(self, error: BaseException) -> Exception:
        if isinstance(error, exceptions.RedisClusterException) and error.__cause__:
            error = error.__cause__
        if isinstance(error, exceptions.AuthenticationError):
            return self._refusal("does not accept the user name and password")
        if isinstance(error, exceptions.NoPermissionError):
            return self._refusal(f"denies this user something that it needs: {error}")
        if isinstance(error, exceptions.OutOfMemoryError):
            return Unavailable(f"the store at {self.address} is full")
        return Unavailable(f"the store at {self.address} is unavailable: {error}")


def _run(redis: Redis, script: Script, keys: Sequence[str], args: Sequence[Argument]) -> Any:
    try:
        return redis.evalsha(script.digest, len(keys), *keys, *args)
    except exceptions.NoScriptError:
        return redis.eval(script.source, len(keys), *keys, *args)


def _info(redis: Redis, *sections: str) -> list[dict[str, Any]]:
    """INFO from each server that takes writes."""
    if isinstance(redis, RedisCluster):
        return [redis.info(*sections, target_nodes=node) for node in redis.get_primaries()]
    return [redis.info(*sections)]
