"""Who may call: holders of a key or, where none is configured, programs on this machine."""

import hashlib
import hmac
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import APIKeyHeader
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from stream.config.serve import Serve, is_loopback, without_org
from stream.web.errors import error_response

KEY_HEADER = APIKeyHeader(name="X-API-Key", auto_error=False)


class Access:
    """The key check. The app's own is `app.state.access`."""

    def __init__(self, settings: Serve) -> None:
        self._digests = [_digest(key.get_secret_value()) for key in settings.api_keys]

    def accepts(self, key: str | None) -> bool:
        if not self._digests:
            return True
        offered = _digest(key or "")
        # Every key is compared, so that the time taken says nothing about any of them.
        return sum(hmac.compare_digest(offered, digest) for digest in self._digests) > 0


def _digest(key: str) -> bytes:
    return hashlib.sha256(without_org(key).encode(errors="replace")).digest()


async def require_key(request: Request, key: Annotated[str | None, Depends(KEY_HEADER)]) -> None:
    """A dependency for each route that shows or changes data."""
    if not request.app.state.access.accepts(key):
        raise HTTPException(401, "The X-API-Key header is missing or holds an unknown key")


class LocalCallersOnly:
    """Keeps web pages away from a server that has no keys.

    A browser on this machine reaches loopback for any page that it shows: directly, or through
    a host name that the page's owner has pointed at 127.0.0.1.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_local(Headers(scope=scope)):
            message = "Without api_keys, only localhost is served, and not to other sites' pages"
            await error_response(403, message)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    own_origin = headers.get("origin") in (None, f"http://{host}", f"https://{host}")
    own_site = headers.get("sec-fetch-site") in (None, "none", "same-origin")
    followed_link = headers.get("sec-fetch-dest") == "document"
    return is_loopback(name) and own_origin and (own_site or followed_link)
