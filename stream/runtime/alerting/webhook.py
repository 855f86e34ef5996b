"""The worker that posts alerts to a webhook, in order, until it takes them."""

import html
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import httpx
from pydantic import SecretStr

from stream.clock import DAY, Clock
from stream.errors import Unavailable
from stream.quality.alerts import Alert, Notice
from stream.store.alerts import has_notices, sending
from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.revisions import Claim

_TIMEOUT = 10
_TURN_MS = 60_000
_POLL_SECONDS = 1
_LONGEST_BACKOFF = 300
_NOTICES_A_POST = 10
_LONGEST_LINE = 350
_STALE = DAY


def payload(dataset: str, notices: Sequence[Notice]) -> dict[str, Any]:
    """Slack reads `text`, and takes none of it for markup. Other receivers read `alerts`."""
    lines = (_line(dataset, notice.alert) for notice in notices)
    return {
        "text": "\n".join(html.escape(line, quote=False) for line in lines),
        "mrkdwn": False,
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
        "alerts": [{"dataset": dataset, **notice.alert.to_json()} for notice in notices],
    }


def _line(dataset: str, alert: Alert) -> str:
    ending = "Accepted as the new normal" if alert.accepted else "Resolved"
    text = " ".join(f"[{'Firing' if alert.until is None else ending}] {dataset}: {alert}".split())
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"


class Notifier:
    """Any number may run. A post is repeated only if it is not known to have been taken."""

    def __init__(
        self, url: SecretStr, datasets: Collection[str], store: Store, clock: Clock = time.time
    ) -> None:
        self._url = url
        self._datasets = datasets
        self._store = store
        self._clock = clock
        self._http = httpx.Client(timeout=_TIMEOUT)
        self._due = 0.0
        self._pause: float = _POLL_SECONDS
        self._failure: str | None = None

    def step(self) -> bool:
        if self._clock() < self._due:
            if self._failure:
                raise Unavailable(self._failure)
            return False
        try:
            sent = self._send_some()
        except Unavailable as error:
            self._failure, self._pause = str(error), min(2 * self._pause, _LONGEST_BACKOFF)
            raise
        else:
            self._failure, self._pause = None, _POLL_SECONDS
        finally:
            self._due = self._clock() + self._pause
        return sent

    def drain(self) -> None:
        while self._send_some():
            pass

    def close(self) -> None:
        self._http.close()

    def _send_some(self) -> bool:
        waiting = [dataset for dataset in self._datasets if has_notices(self._store, dataset)]
        return sum(map(self._send, waiting)) > 0

    def _send(self, dataset: str) -> bool:
        turn = Claim(self._store, DatasetKeys(dataset).key("notifying"))
        if not turn.take(_TURN_MS):
            return False
        try:
            with sending(self._store, dataset, _NOTICES_A_POST) as notices:
                if news := [notice for notice in notices if notice.at > self._clock() - _STALE]:
                    self._post(payload(dataset, news))
        finally:
            with suppress(Unavailable):
                turn.release()
        return True

    def _post(self, body: dict[str, Any]) -> None:
        """Errors quote neither the URL nor the reply, which may echo it."""
        try:
            with self._http.stream("POST", self._url.get_secret_value(), json=body) as reply:
                if not reply.is_success:
                    raise Unavailable(f"the webhook answered {reply.status_code}")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unavailable(f"the webhook is out of reach: {type(error).__name__}") from None
