"""What the API's answers have in common."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from stream.kernels import Floats
from stream.profile.keys import iso_time

Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
SegmentValues = dict[str, str | None]


class Model(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Problem(Model):
    """Why a request failed."""

    message: str
    type: str


def time_or_none(seconds: float | None) -> str | None:
    return None if seconds is None else iso_time(seconds)


def listed(numbers: Floats) -> list[float | None]:
    """With None for what JSON cannot spell."""
    items: list[float | None] = np.where(np.isfinite(numbers), numbers, np.array(None)).tolist()
    return items
