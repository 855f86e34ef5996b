"""Writes docs/configuration.md from the config's own types: `make docs`."""

from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel, ByteSize
from pydantic_core import to_json

from stream.config.root import Config
from stream.config.section import Seconds

PAGE = Path(__file__).parents[2] / "docs" / "configuration.md"

_OPENING = """\
# Configuration

<!-- Written by `make docs` from stream/config. Edit the docstrings there. -->

Every command takes one YAML file with `-c FILE`.

```yaml
kafka:                              # any librdkafka setting
  bootstrap.servers: localhost:9092
store: redis://localhost:6379/0     # left out: an embedded, persistent Valkey
checkpoint_interval: 30s
datasets:
  orders:
    topics: [orders]
    time_field: ts
    segments: [region]
    rules:
      has-price: {field: price, required: true}
      price-range: {field: price, min: 0, max: 10000}
sinks:
  platform: {type: whylabs, endpoint: "http://localhost:8080", api_key: "${WHYLABS_API_KEY}"}
  archive: {type: files, url: "s3://bucket/profiles"}
```

- `${NAME}` and `${NAME:-default}` take a value from the environment.
- Durations are written `30s`, `5m`, `1h` or `7d`, and sizes `64MiB` or `1GB`.
- Fields are named by [path](profiles.md#columns): `customer.id`, `lines[].sku`.
- An unknown or repeated key is an error. `streamprofile check` also tries every connection.
"""
_SECONDS_VALIDATOR = get_args(Seconds)[1]


def render():
    return "\n".join([_OPENING, *_sections(Config, "")])


def _sections(model, key):
    fields = model.model_fields
    yield f"## `{key}`\n" if key else "## Top level\n"
    yield "| Key | Default | Meaning |\n|---|---|---|"
    for name, field in fields.items():
        assert field.description, f"{model.__name__}.{name} has no docstring"
        meaning = " ".join(field.description.split()).replace("|", "\\|")
        yield f"| `{name}` | {_default(field)} | {meaning} |"
    yield ""
    for name, field in fields.items():
        for inner, steps in _models_in(field.annotation, ""):
            yield from _sections(inner, f"{key}.{name}{steps}".lstrip(".") + _variant(inner))


def _models_in(annotation, steps):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, steps
    steps += {dict: ".NAME", tuple: "[]", list: "[]"}.get(get_origin(annotation), "")
    for argument in get_args(annotation):
        yield from _models_in(argument, steps)


def _variant(model):
    kind = model.model_fields.get("type")
    return f"` with `type: {get_args(kind.annotation)[0]}" if kind and kind.is_required() else ""


def _default(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None or isinstance(value, BaseModel) or value in ((), {}):
        return ""
    if isinstance(value, ByteSize):
        return f"`{value.human_readable().replace('.0', '')}`"
    if _SECONDS_VALIDATOR in field.metadata:
        units = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
        unit = next((unit for unit, size in units.items() if value and value % size == 0), "s")
        return f"`{value / units[unit]:g}{unit}`"
    spelled = to_json(value, fallback=str).decode().replace('"', "").replace(",", ", ")
    return f"`{spelled}`"


if __name__ == "__main__":
    PAGE.write_text(render())
