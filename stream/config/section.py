"""What every part of the config is made of."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pytimeparse2 import parse as parse_duration


class Section(BaseModel):
    """Frozen, and strict about keys, so that a typo is an error and not a silent default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    seconds = parse_duration(value)
    if seconds is None:
        raise ValueError("expected a duration such as 30s, 5m, 1h or 7d")
    return seconds


def without_indexes(path: str) -> str:
    """`lines[0]` and `lines[*]` would silently match no field."""
    if re.search(r"(?<!\\)\[(\d+|\*)\]", path):
        raise ValueError("expected `[]` for an array's elements, as in `lines[].sku`")
    return path


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, allow_inf_nan=False)]
"""A duration, written as `30s`, `5m`, `1h`, `7d` or a number of seconds."""

Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.\-]*$", max_length=249)]
"""The name of a dataset or a sink. It is safe inside a Redis key, a path and a URL."""
