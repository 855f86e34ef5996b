"""HTTP to a WhyLabs-compatible API: keep-alive, retries, and replies turned into errors."""

import logging
import os
import time
from collections.abc import Callable
from contextvars import ContextVar
from email.utils import mktime_tz, parsedate_tz
from typing import IO, Any, TypeVar

import httpx
import tenacity
from pydantic import BaseModel, ValidationError

from sinks.archive import chunks
from sinks.errors import NotReceived, Rejected, Unacceptable, Unreachable
from sinks.whylabs.account import Account

_Reply = TypeVar("_Reply", bound=BaseModel)
_Result = TypeVar("_Result")

_CONNECT_SECONDS = 5
_LONGEST_RETRY_AFTER = 3600
_LONGEST_MESSAGE = 300
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.2, min=0.1, max=10)

# httpx logs each request's URL to whatever the host program has set up. An upload's is a secret.
_uploading = ContextVar("uploading", default=False)
logging.getLogger("httpx").addFilter(lambda _: not _uploading.get())


class Gone(Rejected):
    """The receiver does not know the transaction: it was committed, or has expired."""


class Aborted(Rejected):
    """The transaction was aborted."""


class Denied(Rejected):
    """The API key was refused, so the request had no effect."""


class _Complaint(BaseModel):
    message: str


class Connection:
    """`patience` is how many seconds one call may spend on retries."""

    def __init__(self, account: Account, timeout: float, patience: float) -> None:
        self._account = account
        self._patience = patience
        # The key is added per request, so that upload URLs never get it.
        self._http = httpx.Client(
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            follow_redirects=False,
        )

    def retrying(self, attempt: Callable[[], _Result]) -> _Result:
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unreachable),
            wait=_pause,
            stop=tenacity.stop_before_delay(self._patience),
            reraise=True,
        )(attempt)

    def call(
        self, method: str, path: str, headers: dict[str, str] | None = None, **request: Any
    ) -> bytes:
        """One try at one API call."""
        headers = {"Accept": "application/json", **(headers or {})}
        if self._account.api_key:
            headers["X-API-Key"] = self._account.api_key
        url = self._account.endpoint + path
        return self._send(url, method, url, headers=headers, **request)

    def ask(self, shape: type[_Reply], method: str, path: str, **request: Any) -> _Reply:
        """An API call that is safe to repeat, and its reply."""
        body = self.retrying(lambda: self.call(method, path, **request))
        try:
            return shape.model_validate_json(body)
        except ValidationError:
            raise Rejected(
                f"{self._account.endpoint}{path} does not answer like a WhyLabs-compatible API"
            ) from None

    def put(self, url: str, file: IO[bytes]) -> None:
        """Repeating this is safe: one upload URL holds one file."""
        headers = {
            "Content-Type": "application/octet-stream",
            "Content-Length": str(file.seek(0, os.SEEK_END)),
        }
        name = f"an upload URL from {self._account.endpoint}"
        self.retrying(lambda: self._send(name, "PUT", url, headers=headers, content=chunks(file)))

    def close(self) -> None:
        self._http.close()

    def _send(self, name: str, method: str, url: str, **request: Any) -> bytes:
        uploading = _uploading.set(method == "PUT")
        try:
            response = self._http.request(method, url, **request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NotReceived(f"cannot connect to {name}: {error}") from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise Rejected(f"{name} is not an HTTP address") from None
        except httpx.RequestError as error:
            raise Unreachable(f"no answer from {name}: {type(error).__name__}") from None
        finally:
            _uploading.reset(uploading)
        if not response.is_success:
            raise self._error(name, response)
        return response.content

    def _error(self, name: str, response: httpx.Response) -> Exception:
        status, complaint = response.status_code, self._complaint(response)
        message = f"{name} answered {status}: {complaint or response.reason_phrase}"
        if status == 429:
            return NotReceived(message, _retry_after(response))
        if status == 408 or response.is_server_error:
            return Unreachable(message, _retry_after(response))
        if status == 400 and "Transaction has expired or does not exist" in complaint:
            return Gone(message)
        if status == 404 and "Transaction has been aborted" in complaint:
            return Aborted(message)
        if response.request.method != "PUT":
            return Denied(message) if status in (401, 403) else Rejected(message)
        # S3 also answers 400 to a slow upload, but not in JSON.
        if status == 413 or (status == 400 and complaint):
            return Unacceptable(message)
        return Rejected(message)

    def _complaint(self, response: httpx.Response) -> str:
        try:
            text = _Complaint.model_validate_json(response.content).message
        except ValidationError:
            return ""
        if self._account.api_key:
            text = text.replace(self._account.api_key.partition(":")[0], "[API key]")
        return " ".join(text.split())[:_LONGEST_MESSAGE]


def _retry_after(response: httpx.Response) -> float:
    header = response.headers.get("Retry-After", "")
    if date := parsedate_tz(header):
        seconds = mktime_tz(date) - time.time()
    else:
        seconds = float(header) if header.isdecimal() else 0
    return min(seconds, _LONGEST_RETRY_AFTER)


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(_BACKOFF(state), error.retry_after if isinstance(error, Unreachable) else 0)
