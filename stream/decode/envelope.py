"""Columns from around a message's value: `[key]`, `[key].field` and `[header].name`."""

import json
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from stream.decode.batch import Batch, Headers
from stream.decode.connect import unwrap
from stream.decode.json.decoder import decode_json
from stream.decode.paths import steps_of
from stream.decode.records import decode_records
from stream.decode.regroup import beside, regroup

_KEY = "[key]"
_HEADER = "[header]."

Unframe = Callable[[Sequence[bytes | None]], Sequence[object]]
"""Gives the JSON of each value that has a frame and can be read, and returns the rest as it is."""


class Envelope:
    def __init__(self, paths: Iterable[str], unframe: Unframe) -> None:
        self._unframe = unframe
        paths = set(paths)
        self._whole_key = _KEY in paths
        self._key_fields = {
            path.removeprefix(f"{_KEY}."): path for path in paths if path.startswith(f"{_KEY}.")
        }
        self._headers = {path: _header_name(path) for path in paths if path.startswith(_HEADER)}
        self.needs_keys = self._whole_key or bool(self._key_fields)
        self.needs_headers = bool(self._headers)

    def add_to(self, batch: Batch) -> Batch:
        keys, headers = batch.messages.keys, batch.messages.headers
        if keys is not None and self.needs_keys:
            documents = [
                document if isinstance(document, bytes) else key
                for key, document in zip(keys, self._unframe(keys), strict=True)
            ]
            if self._whole_key:
                batch = _with_column(batch, _KEY, map(_whole_key, keys, documents))
            if self._key_fields:
                payloads = [
                    unwrap(key) if key and b'"payload"' in key else key for key in documents
                ]
                batch = _with(batch, decode_json(batch.messages, payloads), self._key_fields)
        for path, name in self._headers.items() if headers is not None else ():
            batch = _with_column(batch, path, (_header(found, name) for found in headers or ()))
        return batch


def _header_name(path: str) -> str:
    """Headers do not nest, so a dot in a name needs no escape."""
    return ".".join(step or "" for step in steps_of(path.removeprefix(_HEADER)))


def _header(headers: Headers | None, name: str) -> object:
    return _as_text(dict(headers or ()).get(name))


def _whole_key(key: bytes | None, document: bytes | None) -> object:
    """A key of a simple type as that value, and any other as text."""
    if document and document is not key and document[:1] not in b"{[":
        try:
            return json.loads(document)
        except (ValueError, RecursionError):
            return _as_text(key)
    return _as_text(document)


def _as_text(value: bytes | None) -> object:
    try:
        text = None if value is None else value.decode()
    except UnicodeDecodeError:
        return value
    return text if text is None or text.isprintable() else value


def _with_column(batch: Batch, path: str, values: Iterable[object]) -> Batch:
    decoded = decode_records(({"value": value} for value in values), batch.messages)
    return _with(batch, decoded, {"value": path})


def _with(batch: Batch, other: Batch, paths: dict[str, str]) -> Batch:
    """Adds some columns of `other` under new paths, for the rows that are records."""
    choices = batch.is_record().astype(np.int64)
    return beside(batch, regroup(other, [lambda path: None, paths.get], choices))
