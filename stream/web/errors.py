"""Every failure is answered in WhyLabs's shape, which its clients know how to report."""

from collections.abc import Mapping
from http import HTTPStatus
from uuid import uuid4

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from stream.errors import Refused, Unavailable
from stream.store.connection import Unfit

log = structlog.get_logger()


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    kind = HTTPStatus(status).phrase.replace(" ", "")
    body = {"message": message, "requestId": str(uuid4()), "type": kind}
    return JSONResponse(body, status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def http_error(_: Request, error: HTTPException) -> JSONResponse:
        return error_response(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return error_response(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")

    @app.exception_handler(Refused)
    async def refused(_: Request, error: Refused) -> JSONResponse:
        return error_response(400, str(error))

    @app.exception_handler(Unavailable)
    @app.exception_handler(Unfit)
    async def unavailable(_: Request, error: Unavailable | Unfit) -> JSONResponse:
        # The cause names the store's address, which is for the operator and not for callers.
        log.warning("request put off", cause=str(error))
        return error_response(503, "The store is down, full or unfit", {"Retry-After": "5"})
