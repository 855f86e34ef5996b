"""Logs go to standard error: readable on a terminal, and one JSON object a line elsewhere."""

import logging
import re
import sys
import threading
import time
from collections import OrderedDict
from contextvars import ContextVar
from dataclasses import dataclass

import structlog
from structlog.dev import ConsoleRenderer, plain_traceback
from structlog.processors import JSONRenderer, TimeStamper, add_log_level, format_exc_info
from structlog.typing import EventDict, Processor, WrappedLogger

from stream.clock import Clock

_QUIET_SECONDS = 30
_REMEMBERED_KINDS = 1000
_NUMBER = re.compile(r"\d+")
_SUBJECT_KEYS = ("worker", "dataset", "sink", "topic", "file", "column", "field")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_URL_QUERY = re.compile(r"(://[^\s?]{1,2000})\?[^\s'\"]+")
_IS_WORKER = ContextVar("is_worker", default=False)


def without_secrets(text: str) -> str:
    """Masks the credentials and the query of each URL, which libraries quote in their errors."""
    return _URL_QUERY.sub(r"\1?***", _URL_CREDENTIALS.sub("***@", text))


@dataclass
class _Repeats:
    logged_at: float
    held_back: int = 0


class RepeatLimiter:
    """Lets one warning or error of a kind through every 30 seconds, with a count of the rest."""

    def __init__(self, clock: Clock = time.monotonic) -> None:
        self._clock = clock
        self._kinds: OrderedDict[tuple[str, ...], _Repeats] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, _logger: WrappedLogger, level: str, event: EventDict) -> EventDict:
        if level in ("debug", "info"):
            return event
        subjects = (str(event.get(key)) for key in _SUBJECT_KEYS)
        kind = (_NUMBER.sub("", str(event["event"])), *subjects)
        with self._lock:
            repeats = self._kinds.get(kind)
            if repeats and self._clock() - repeats.logged_at < _QUIET_SECONDS:
                repeats.held_back += 1
                raise structlog.DropEvent
            if repeats and repeats.held_back:
                event["repeats"] = repeats.held_back
            self._kinds[kind] = _Repeats(self._clock())
            if len(self._kinds) > _REMEMBERED_KINDS:
                self._kinds.popitem(last=False)
        return event


def _mask(_logger: WrappedLogger, _level: str, event: EventDict) -> EventDict:
    return {
        key: without_secrets(str(value)) if isinstance(value, str | Exception) else value
        for key, value in event.items()
    }


class _LibraryLogs(logging.Handler):
    """Sends what libraries log through the same limiter and masking as our own events."""

    def emit(self, record: logging.LogRecord) -> None:
        log = structlog.get_logger(library=record.name)
        log.log(record.levelno, record.getMessage(), exc_info=record.exc_info)


def _safeguards() -> list[Processor]:
    # Plain tracebacks: rich ones show local variables, which hold records and keys.
    return [structlog.contextvars.merge_contextvars, RepeatLimiter(), format_exc_info, _mask]


def _console(colors: bool) -> Processor:
    return ConsoleRenderer(colors=colors, exception_formatter=plain_traceback)


def log_as_worker(name: str) -> None:
    """Marks this thread's events, and keeps its requests out of a host program's logs.

    httpx logs each URL whole, and that of a webhook or an upload is a secret.
    """
    structlog.contextvars.bind_contextvars(worker=name)
    _IS_WORKER.set(True)
    logging.getLogger("httpx").addFilter(_is_from_the_host)


def _is_from_the_host(_record: logging.LogRecord) -> bool:
    return not _IS_WORKER.get()


def log_as_a_library() -> None:
    """Hands our events to the host program's `logging`, unless it has set up structlog itself."""
    if not structlog.is_configured():
        structlog.configure(
            processors=[*_safeguards(), _console(colors=False)],
            logger_factory=structlog.stdlib.LoggerFactory(),
        )


def configure_logging() -> None:
    structlog.configure(
        processors=[
            *_safeguards(),
            add_log_level,
            TimeStamper("%Y-%m-%dT%H:%M:%SZ"),
            _console(colors=True) if sys.stderr.isatty() else JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryLogs()])
