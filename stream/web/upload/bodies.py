"""What callers send. Fields that change nothing here, such as `region`, are passed over."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from stream.config.section import Name

MAX_REFERENCE_SEGMENTS = 10_000

Milliseconds = Annotated[int, Field(ge=-30_610_224_000_000, lt=221_845_392_000_000)]
"""An epoch time within the years 1000 to 8999, which leaves dates room for arithmetic."""


class Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class Start(Body):
    dataset_id: Name


class Log(Body):
    """`segmentTags` is passed over too: as at WhyLabs, a file names its own segment."""

    dataset_timestamp: Milliseconds


class Reference(Body):
    alias: str | None = Field(default=None, max_length=200)
    dataset_timestamp: Milliseconds | None = None


class Tag(Body):
    key: str
    value: str


class Segment(Body):
    tags: list[Tag] | None = None

    def text(self) -> str:
        return "&".join(f"{tag.key}={tag.value}" for tag in self.tags or ())


class SegmentedReference(Reference):
    segments: list[Segment] | None = Field(default=None, max_length=MAX_REFERENCE_SEGMENTS)
