"""How to reach Kafka, and how consumers pace themselves."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, SecretStr

from stream.config.section import Seconds

FIXED_SETTINGS = {
    "enable.auto.commit": ("false", "the store owns the offsets"),
    "enable.auto.offset.store": ("false", "the store owns the offsets"),
    "enable.partition.eof": ("false", "consumers find the end of a partition themselves"),
    "isolation.level": ("read_committed", "aborted records must not be counted"),
    "auto.offset.reset": ("earliest", "`streamprofile offsets reset` picks another start"),
}
"""What counting exactly once rests on: the one value that each may have, and why."""

_SECRET = re.compile(r"password|passphrase|secret|key\.pem|private\.key|jaas|oauthbearer\.config")


def _as_text(settings: object) -> object:
    if not isinstance(settings, dict):
        return settings
    return {name: _setting(str(name), value) for name, value in settings.items()}


def _setting(name: str, value: object) -> str | SecretStr:
    if isinstance(value, SecretStr):
        return value
    if not isinstance(value, str | int | float):
        raise ValueError(f"{name}: expected text, a number or a boolean")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return SecretStr(text) if _SECRET.search(name) else text


def _keeps_exactly_once(settings: dict[str, str | SecretStr]) -> dict[str, str | SecretStr]:
    for name, (expected, reason) in FIXED_SETTINGS.items():
        for spelling in (name, f"topic.{name}"):
            if settings.get(spelling, expected) != expected:
                raise ValueError(f"{spelling}: expected {expected}, because {reason}")
    return settings


KafkaSettings = Annotated[
    dict[str, str | SecretStr], BeforeValidator(_as_text), AfterValidator(_keeps_exactly_once)
]

CheckpointInterval = Annotated[Seconds, Field(gt=0)]
MemoryBudget = Annotated[ByteSize, Field(gt=0)]
