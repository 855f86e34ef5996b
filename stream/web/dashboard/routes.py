"""Serves the dashboard. Its files hold no data, so only the page itself asks for a key."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import FileResponse, HTMLResponse

from stream.web.api.session import may_read
from stream.web.dashboard.page import CHART_LIBRARY, FILES, STYLES, page, policy

_OWN_ORIGIN = [f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")]
_HEADERS = {
    "Content-Security-Policy": policy(*_OWN_ORIGIN, "frame-ancestors 'none'"),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_HEAD = [
    '<link rel="icon" href="static/icon.svg">',
    *(f'<link rel="stylesheet" href="static/{name}">' for name in STYLES),
    f'<script defer src="static/{CHART_LIBRARY}"></script>',
    '<script type="module" src="static/main.js"></script>',
]

router = APIRouter(include_in_schema=False)


@router.get("/")
def dashboard(allowed: Annotated[bool, Depends(may_read)]) -> HTMLResponse:
    """Without a key, it is the form to sign in with."""
    return HTMLResponse(page(_HEAD), 200 if allowed else 401, _HEADERS)


@router.get("/static/{name}")
async def static_file(name: str) -> FileResponse:
    if name not in FILES:
        raise HTTPException(404, "Not Found")
    return FileResponse(FILES[name], headers=_HEADERS)
