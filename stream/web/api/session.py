"""A browser trades a key for a cookie, which can read and cannot upload."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import APIKeyCookie
from itsdangerous import TimestampSigner
from pydantic import SecretStr

from stream.clock import WEEK
from stream.config.serve import without_org
from stream.web.access import KEY_HEADER, require_key

COOKIE = "streamprofile_session"
_LIFETIME = WEEK

_Key = Annotated[str | None, Depends(KEY_HEADER)]
_Cookie = Annotated[str | None, Depends(APIKeyCookie(name=COOKIE, auto_error=False))]

router = APIRouter(tags=["session"])


async def may_read(request: Request, key: _Key, cookie: _Cookie) -> bool:
    if request.app.state.access.accepts(key):
        return True
    keys: Sequence[SecretStr] = request.app.state.config.serve.api_keys
    signer = _signer([known.get_secret_value() for known in keys])
    return signer.validate(cookie or "", max_age=_LIFETIME)


async def require_reader(allowed: Annotated[bool, Depends(may_read)]) -> None:
    if not allowed:
        raise HTTPException(401, "Sign in, or send a known key in the X-API-Key header")


@router.post("/session", status_code=204, dependencies=[Depends(require_key)])
async def sign_in(request: Request, response: Response, key: _Key) -> None:
    """Sets a cookie that opens the query API for a week, or until this key is removed."""
    public_url = request.app.state.config.serve.public_url
    response.set_cookie(
        COOKIE,
        _signer([key or ""]).sign("reader").decode(),
        max_age=_LIFETIME,
        httponly=True,
        secure=(public_url or request.url).scheme == "https",
    )


@router.delete("/session", status_code=204)
async def sign_out(response: Response) -> None:
    """Clears the cookie."""
    response.delete_cookie(COOKIE)


def _signer(keys: Sequence[str]) -> TimestampSigner:
    """The keys are the secret, so every instance of `serve` honours the others' cookies."""
    return TimestampSigner(list(map(without_org, keys)), salt=COOKIE, key_derivation="hmac")
