"""Puts the options that were given over the config, and checks the result."""

from collections.abc import Mapping
from typing import Any

from stream.config.loading import validate
from stream.config.root import Config


def with_options(config: Config, section: str, **options: Any) -> Config:
    given = {name: value for name, value in options.items() if value is not None}
    settings = getattr(config, section).model_dump(exclude_unset=True) | given
    return _changed(config, {section: settings})


def with_topics(
    config: Config, brokers: str | None, topics: Mapping[str, dict[str, Any]]
) -> Config:
    """Each topic that names no dataset of the config becomes one, with these settings."""
    kafka = config.kafka | ({"bootstrap.servers": brokers} if brokers else {})
    implied = {
        topic: {"topics": [topic], **settings}
        for topic, settings in topics.items()
        if topic not in config.datasets
    }
    return _changed(config, {"kafka": kafka, "datasets": config.datasets | implied})


def _changed(config: Config, changes: dict[str, Any]) -> Config:
    return validate(Config, dict(config) | changes, "the command line")
