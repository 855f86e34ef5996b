"""From the config to a store: the one that it names, or the embedded one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from stream.config.root import Config
from stream.errors import Refused
from stream.store.connection import Store


@contextmanager
def open_store(config: Config, create: bool = True) -> Iterator[Store]:
    """Commands that only look at a store pass `create=False`, so as not to make an empty one."""
    if config.store is not None:
        with closing(Store(config.store.get_secret_value())) as store:
            yield store
        return

    # Only Linux and macOS have the embedded server and its file locks.
    from stream.store.embedded.server import EmbeddedServer

    server = EmbeddedServer(config.embedded)
    if not (create or server.exists):
        raise Refused(
            f"there is no store yet in {server.directory}: start one with `streamprofile run`, "
            "or pass -c with a config that sets `store`"
        )
    with server.in_use(), closing(Store(server.url)) as store:
        yield store
