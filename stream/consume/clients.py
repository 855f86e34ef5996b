"""Kafka clients, all made from the config's `kafka` section."""

import hashlib
import logging
import math
import socket
from collections.abc import Callable
from typing import Any, TypeVar

from confluent_kafka import KafkaException
from pydantic import SecretStr

from stream.config.kafka import FIXED_SETTINGS
from stream.config.root import Config
from stream.errors import Refused

_Client = TypeVar("_Client")
_DEFAULTS = {
    "client.id": "streamprofile",
    "topic.metadata.refresh.interval.ms": "5000",
    # A short queue that is topped up eagerly: as fast as a long one, in far less memory.
    "queued.max.messages.kbytes": "16384",
    "fetch.queue.backoff.ms": "10",
    "fetch.wait.max.ms": "100",
}
_FETCH_BYTES = 1 << 20  # small, because a fetch is unpacked whole and may grow a hundredfold


def kafka_settings(config: Config) -> dict[str, Any]:
    """librdkafka settings, with their secrets in the clear."""
    given = {
        name: value.get_secret_value() if isinstance(value, SecretStr) else value
        for name, value in config.kafka.items()
        if name.removeprefix("topic.") not in FIXED_SETTINGS
    }
    if not (given.get("bootstrap.servers") or given.get("metadata.broker.list")):
        raise Refused("kafka.bootstrap.servers is not set: expected an address such as host:9092")
    # librdkafka refuses a fetch size below the message size.
    fetch = {} if "message.max.bytes" in given else {"fetch.max.bytes": _FETCH_BYTES}
    fixed = {name: value for name, (value, _) in FIXED_SETTINGS.items()}
    return _DEFAULTS | fetch | {"group.id": _default_group(config)} | given | fixed


def reader_settings(config: Config) -> dict[str, Any]:
    """For a client that reads from given offsets, joins no group, and never jumps silently."""
    settings = kafka_settings(config)
    settings.pop("group.instance.id", None)
    return settings | {"auto.offset.reset": "error", "enable.partition.eof": True}


def refresh_interval(config: Config) -> float:
    """Seconds between looks for new topics and partitions."""
    milliseconds = int(kafka_settings(config)["topic.metadata.refresh.interval.ms"])
    return milliseconds / 1000 if milliseconds > 0 else math.inf


def connect(kind: Callable[[dict[str, Any]], _Client], settings: dict[str, Any]) -> _Client:
    """Makes a `Consumer` or an `AdminClient`. Its log arrives whenever it is polled."""
    try:
        return kind({"logger": logging.getLogger("kafka"), "log_level": 3, **settings})
    except KafkaException as error:
        raise Refused(f"kafka: {error.args[0].str()}") from None


def _default_group(config: Config) -> str:
    """Members of a group must share a store, so each embedded store has a group of its own.

    The name outlives the store's files, so that their loss is noticed.
    """
    if config.store is not None:
        return "streamprofile"
    place = f"{socket.gethostname()}:{config.embedded.path.resolve()}"
    return f"streamprofile-embedded-{hashlib.sha256(place.encode()).hexdigest()[:8]}"
