"""Takes in the deliveries that a `files` sink has left in a folder or on S3."""

import time
from collections import deque
from itertools import groupby

import structlog

from sinks.errors import SinkError, Unacceptable
from sinks.files.place import Place
from stream.clock import HOUR, Clock
from stream.config.serve import Serve
from stream.errors import Refused, Unavailable
from stream.store.connection import Store, Unfit
from stream.store.uploads import FOR_GOOD, Upload, Uploads
from stream.web.upload.archive import read_upload

log = structlog.get_logger()

_RETRY_DAMAGED = HOUR
_REST = 20
"""Looks at a place that has grown large start this many times as far apart as one takes."""


class Puller:
    """A worker. The store keeps a receipt for each delivery, so any number may share a place.

    Receipts are not cached: a store that loses writes loses them too, and is filled again.
    """

    def __init__(self, url: str, settings: Serve, store: Store, clock: Clock = time.time) -> None:
        try:
            self._place = Place(url)
        except SinkError as error:
            raise Refused(f"serve.pull: {error}") from None
        self._settings = settings
        self._store = store
        self._clock = clock
        self._waiting: deque[str] = deque()
        self._next_look = 0.0
        self._damaged: dict[str, tuple[float, str]] = {}
        """When to try each again, as it may be only half copied here, and what is wrong."""

    def step(self) -> bool:
        if not self._waiting and self._clock() >= self._next_look:
            self._look()
        if not self._waiting:
            return False
        self._take_next()
        return True

    def drain(self) -> None:
        """Raises `Refused`, once it has taken all the others, if a delivery is damaged."""
        self._damaged.clear()
        self._look()
        while self._waiting:
            self._take_next()
        for name, (_, cause) in self._damaged.items():
            raise Refused(f"{name} in {self._place.url} was passed over: {cause}")

    def close(self) -> None:
        """Nothing is held that the next look would not find again."""

    def _look(self) -> None:
        now = self._clock()
        self._damaged = {name: entry for name, entry in self._damaged.items() if entry[0] > now}
        try:
            names = [name for name in self._place.names() if name not in self._damaged]
        except SinkError as error:
            raise Unavailable(str(error)) from None
        self._waiting.clear()
        for dataset, group in groupby(names, key=lambda name: name.partition("/")[0]):
            try:
                uploads = Uploads(self._store, dataset, self._clock)
            except Refused:
                continue  # no sink makes a folder of such a name
            self._waiting += uploads.not_yet_added(list(group))
        self._next_look = now + max(self._settings.pull_interval, _REST * (self._clock() - now))

    def _take_next(self) -> None:
        # A delivery that fails is found again by the next look, and holds up no other.
        name = self._waiting.popleft()
        try:
            delivery, archive = self._place.read(name, self._settings.max_upload)
            upload = Upload(name, delivery.start * 1000, read_upload(archive, self._settings))
            Uploads(self._store, delivery.dataset, self._clock).add(upload, FOR_GOOD)
        except Unfit:
            raise
        except (Unacceptable, Refused) as error:
            self._damaged[name] = self._clock() + _RETRY_DAMAGED, str(error)
            log.error("delivery passed over", place=self._place.url, name=name, cause=str(error))
        except SinkError as error:
            raise Unavailable(str(error)) from None


def pullers(settings: Serve, store: Store) -> dict[str, Puller]:
    return {
        f"pull-{number}": Puller(url, settings, store)
        for number, url in enumerate(settings.pull, start=1)
    }
