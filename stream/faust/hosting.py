"""Runs our roles for as long as a Faust worker runs."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import faust
import mode

from stream.api.settings import Settings, dataset_of
from stream.config.loading import load_config, validate
from stream.config.root import Config
from stream.faust.pages import Pages, Upstream
from stream.faust.settings import config_for
from stream.runtime.logs import log_as_a_library


def add_profiling(
    app: faust.App,
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    **settings: Unpack[Settings],
) -> None:
    """Profiles the topics of the app's agents, and adds pages under `/streamprofile/`.

    `config` is a config file or its content. If it has datasets, those are profiled instead.
    `settings` apply to each of the agents' topics.
    """
    dataset_of(settings)
    if isinstance(config, Mapping):
        given = validate(Config, config, "the config of add_profiling")
    else:
        given = load_config(None if config is None else Path(config))
    pages = Pages(app, keyed=bool(given.serve.api_keys))

    @app.service
    class Profiling(mode.Service):
        async def on_start(self) -> None:
            # By now every agent is declared, and the command line has had its say.
            self._host = _Host(config_for(app, given, settings))
            pages.upstream = await self._host.start()

        async def on_stop(self) -> None:
            pages.upstream = None
            if hasattr(self, "_host"):
                await self._host.stop()


class _Host:
    """Starts and stops on one thread of its own: off the event loop, and never both at once."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._opened = ExitStack()
        self._thread = ThreadPoolExecutor(1, "streamprofile")

    async def start(self) -> Upstream:
        return await asyncio.wrap_future(self._thread.submit(self._open))

    async def stop(self) -> None:
        closed = self._thread.submit(self._opened.close)
        self._thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closed))

    def _open(self) -> Upstream:
        # Slow to import, and of no use to `faust` commands other than `worker`.
        from stream.runtime.roles import Role
        from stream.runtime.service import Service
        from stream.store.opening import open_store

        log_as_a_library()
        with ExitStack() as stack:
            service = Service(
                list(Role), self._config, stack.enter_context(open_store(self._config))
            )
            stack.enter_context(service.running())
            self._opened.push(stack.pop_all())
        assert service.serve_url
        return Upstream(service.health_url, service.serve_url)
