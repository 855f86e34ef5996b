"""The parts of the API's replies that the client uses."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class Started(Reply):
    transaction_id: str = Field(min_length=1)
    org_id: str | None = None
    expiration_time: datetime
    server: str | None = None


class Slot(Reply):
    upload_url: str


class Reference(Slot):
    id: str


class SegmentedReference(Reply):
    id: str
    upload_urls: list[str]


class Status(Reply):
    files: list[str]


class Traces(Reply):
    traces: list[object]
