"""Our health routes, query API and dashboard, on Faust's web server.

Requests are passed on to our own servers on loopback, so no query runs on the app's event loop,
and keys are checked in one place.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import aiohttp
import faust
from aiohttp import web
from faust.web import View
from yarl import URL

from stream.config.serve import is_loopback

PREFIX = "/streamprofile"
_LIVENESS = "healthz"
_SESSION = "api/v1/session"
_HOP_BY_HOP = {"connection", "content-encoding", "content-length", "transfer-encoding", "upgrade"}
_NEEDS_KEY = (
    "This worker listens beyond loopback, so its profiles need a key: set serve.api_keys in the "
    "config of add_profiling, or start the worker with --web-bind 127.0.0.1"
)


class Upstream(NamedTuple):
    health_url: str
    serve_url: str


class Pages:
    def __init__(self, app: faust.App, keyed: bool) -> None:
        self.upstream: Upstream | None = None
        """None until profiling has started."""
        self._app = app
        self._keyed = keyed
        answer = self._answer

        @app.page(PREFIX + "{path:(/.*)?}", name="streamprofile")
        class Page(View):
            async def get(self, request: Any, **_: Any) -> Any:
                return await answer(request)

            head = post = delete = get

    async def _answer(self, request: web.Request) -> web.Response:
        if request.path == PREFIX:  # the dashboard's links are relative
            return web.Response(status=308, headers={"Location": f"{PREFIX[1:]}/"})
        path = request.path.removeprefix(f"{PREFIX}/")
        if request.method not in ("GET", "HEAD") and path != _SESSION:
            return _problem(405, "These pages only read: upload to `streamprofile serve`")
        if path == _LIVENESS:
            # Recovering the app's tables may take long, and is no reason for a restart.
            if self.upstream is None:
                return web.json_response({"ok": True, "reasons": []})
            return await _passed_on(request, self.upstream.health_url, path)
        if not self._keyed and not is_loopback(self._app.conf.web_bind):
            return _problem(403, _NEEDS_KEY)
        if self.upstream is None:
            return _problem(503, "Profiling is not running: it starts once the app is ready")
        return await _passed_on(request, self.upstream.serve_url, path)


async def _passed_on(request: web.Request, base: str, path: str) -> web.Response:
    url = URL(base).with_path(f"/{path}").with_query(request.query)
    try:
        async with aiohttp.request(
            request.method, url, headers=_end_to_end(request.headers), allow_redirects=False
        ) as reply:
            body = await reply.read()
    except aiohttp.ClientError:
        return _problem(503, "Profiling is stopping")
    return web.Response(body=body, status=reply.status, headers=_end_to_end(reply.headers))


def _end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP]


def _problem(status: int, message: str) -> web.Response:
    return web.json_response({"message": message}, status=status)
