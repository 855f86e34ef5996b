"""Python objects to a batch, by way of the JSON that a producer would have sent."""

import json
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import msgspec
import numpy as np

from stream.decode.batch import Batch, Messages
from stream.decode.json.decoder import decode_json
from stream.decode.limits import MAX_DEPTH

_UNPARSEABLE = b""
_TOO_DEEP = b"[" * (MAX_DEPTH + 1) + b"]" * (MAX_DEPTH + 1)


def decode_records(records: Iterable[object], messages: Messages | None = None) -> Batch:
    """One row per record. `messages` gives their positions and times; by default, 0, 1, 2...

    Dates and times become ISO 8601, decimals numbers, bytes base64, and UUIDs text. A record
    that holds something with no such spelling is skipped as unparseable.
    """
    documents = list(map(to_json, records))
    if messages is None:
        messages = Messages.numbered("records", documents, np.arange(len(documents)))
    return decode_json(messages, documents)


def to_json(record: object) -> bytes:
    """The record's JSON, or a document that `decode_json` skips for the right reason."""
    try:
        return _encode(record)
    except RecursionError:
        return _TOO_DEEP
    except (TypeError, ValueError):
        return _UNPARSEABLE


def _encode(record: object) -> bytes:
    # msgspec is several times faster than `json`, but writes NaN and infinity as null and
    # refuses half of a surrogate pair.
    try:
        document = _FAST.encode(record)
        if b"null" not in document:
            return document
    except (TypeError, UnicodeEncodeError):
        pass
    return _EXACT.encode(record).encode()


def _simplify(value: Any) -> Any:
    """Turns a value that neither encoder knows into one that they do."""
    if type(value).__name__ in ("NAType", "NaTType"):  # of pandas, which need not be installed
        return None
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    raise TypeError(f"cannot profile a {type(value).__name__}")


def _as_msgspec_would(value: Any) -> Any:
    try:
        return _simplify(value)
    except TypeError:
        return json.loads(_FAST.encode(value))


_FAST = msgspec.json.Encoder(enc_hook=_simplify, decimal_format="number")
_EXACT = json.JSONEncoder(default=_as_msgspec_would, check_circular=False, separators=(",", ":"))
