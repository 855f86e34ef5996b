"""Where the schemas of a dataset's messages come from."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, SecretStr, StrictInt

from stream.config.section import Section


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str | Path) else value)


def _has_url(settings: dict[str, int | SecretStr]) -> dict[str, int | SecretStr]:
    url = settings.get("url")
    if not isinstance(url, SecretStr) or not url.get_secret_value().startswith("http"):
        raise ValueError("expected a `url` that starts with http:// or https://")
    return settings


class SchemaFile(Section):
    path: Path
    """An Avro `.avsc` file, a `.proto` file, or a Protobuf descriptor set."""
    message: str | None = None
    """The Protobuf message that the topic holds, if the file defines several."""
    framed: bool = False
    """Whether messages start with a Schema Registry frame, which is then passed over."""


SchemaFileOrPath = Annotated[SchemaFile, _short_for("path")]
RegistrySettings = Annotated[
    dict[str, StrictInt | SecretStr], _short_for("url"), AfterValidator(_has_url)
]
"""All text is held as secret, since even the URL may have a password in it."""
