"""Schemas by id, from a Confluent Schema Registry."""

import base64
import re
import time
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from pydantic import SecretStr

from stream.decode.binary.avro_schema import avro_transcoder
from stream.decode.binary.descriptors import ProtoFile
from stream.decode.binary.protobuf_schema import protobuf_transcoder
from stream.decode.frames import Schema, indexed_schema, json_schema, unknown_schema
from stream.errors import Refused, Unavailable

MAX_MISSES_A_SECOND = 100
_MAX_REMEMBERED_MISSES = 100_000
_LARGEST_ID = 2**31 - 1
_SCHEMA_NOT_FOUND = 40403
_DEFAULTS = {"timeout": 5, "max.retries": 0}
"""The consumer tries again by itself, and must not be kept from polling."""
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


class Registry:
    def __init__(
        self, settings: dict[str, int | SecretStr], clock: Callable[[], float] = time.monotonic
    ) -> None:
        revealed = {
            name: value.get_secret_value() if isinstance(value, SecretStr) else value
            for name, value in settings.items()
        }
        self._address = _CREDENTIALS.sub("", str(revealed["url"]))
        self._client = _client(_DEFAULTS | revealed)
        self._clock = clock
        self._schemas: dict[int, Schema] = {}
        self._missing: set[int] = set()
        self._second = self._misses = 0

    def schemas(self, ids: Collection[int]) -> dict[int, Schema]:
        """Raises `Unavailable` unless it learns of each id what it is, or that there is none."""
        for schema_id in ids:
            is_new = schema_id not in self._schemas and schema_id not in self._missing
            if is_new and 0 < schema_id <= _LARGEST_ID:
                self._look_up(schema_id)
        # An id that is free now may be registered the next moment, so a miss is remembered only
        # while one batch is being tried.
        self._missing.clear()
        return {schema_id: self._schemas.get(schema_id, unknown_schema) for schema_id in ids}

    def _look_up(self, schema_id: int) -> None:
        if self._second != int(self._clock()):
            self._second, self._misses = int(self._clock()), 0
        if self._misses >= MAX_MISSES_A_SECOND:
            raise Unavailable(
                f"many messages name schemas that the registry at {self._address} does not have, "
                "so reading is slowed to spare it; do they belong to another registry, or to none?"
            )
        try:
            self._schemas[schema_id] = self._fetch(schema_id)
        except _NoSuchId:
            if len(self._missing) == _MAX_REMEMBERED_MISSES:
                self._missing.clear()
            self._missing.add(schema_id)
            self._misses += 1
        except Exception as error:  # the client passes on whatever its own libraries raise
            reason = _CREDENTIALS.sub("", str(error))[:300] or type(error).__name__
            raise Unavailable(
                f"cannot read schema {schema_id} from the registry at {self._address}: {reason}"
            ) from None

    def _fetch(self, schema_id: int) -> Schema:
        schema = self._get(schema_id, None)
        if schema.schema_type == "JSON":
            return json_schema
        if schema.schema_type == "PROTOBUF":
            return self._fetch_protobuf(schema_id)
        return avro_transcoder(schema.schema_str, [*self._references(schema, None).values()])

    def _fetch_protobuf(self, schema_id: int) -> Schema:
        schema = self._get(schema_id, "serialized")
        texts = {**self._references(schema, "serialized"), "default": schema.schema_str}
        files = {name: base64.b64decode(text, validate=True) for name, text in texts.items()}
        file = ProtoFile("default", files)
        transcoder_for = cache(protobuf_transcoder)

        def transcoder_at(indexes: tuple[int, ...]) -> Any:
            message = file.message_at(indexes)
            return message and transcoder_for(message)

        return indexed_schema(transcoder_at)

    def _get(self, schema_id: int, form: str | None) -> Any:
        self._client.clear_caches()  # or it would repeat a bad answer, or one in the other form
        try:
            return self._client.get_schema(schema_id, fmt=form)
        except Exception as error:
            # Any other 404 is a wrong URL or a proxy, and says nothing about the id.
            if getattr(error, "error_code", None) == _SCHEMA_NOT_FOUND:
                raise _NoSuchId from None
            raise

    def _references(self, schema: Any, form: str | None) -> dict[str, str]:
        """The text of all that a schema refers to, by name, each after what it refers to."""
        texts: dict[str, str] = {}

        def visit(referrer: Any) -> None:
            for reference in referrer.references or ():
                if reference.name not in texts:
                    found = self._client.get_version(
                        reference.subject, reference.version, deleted=True, fmt=form
                    )
                    visit(found.schema)
                    texts[reference.name] = found.schema.schema_str

        visit(schema)
        return texts


class _NoSuchId(Exception):
    pass


def _client(settings: dict[str, Any]) -> Any:
    try:
        from confluent_kafka.schema_registry import SchemaRegistryClient
    except ImportError:
        raise Refused("schema_registry needs the extra: `pip install '.[registry]'`") from None
    try:
        return SchemaRegistryClient(settings)
    except (ValueError, TypeError, OSError) as error:
        raise Refused(f"schema_registry: {_CREDENTIALS.sub('', str(error))}") from None
