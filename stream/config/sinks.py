"""Where profiles are delivered, and when."""

from typing import Annotated, Literal

from pydantic import Field, SecretStr

from stream.config.section import Name, Seconds, Section


class _Sink(Section):
    window: Literal["hour", "day"] = "hour"
    """How much time one delivery covers. A window is sent once it has ended."""
    interval: Seconds = Field(default=3600, gt=0)
    """The time between rounds. Each round sends all that is unsent in windows that have ended."""
    grace: Seconds = 120
    """How long a round waits for the last checkpoints. What comes later goes with the next."""


class WhyLabsSink(_Sink):
    type: Literal["whylabs"]
    """An API that speaks the WhyLabs upload protocol, such as `streamprofile serve`."""
    endpoint: str | None = None
    """The API's address. Left out: `WHYLABS_PRIVATE_API_ENDPOINT`, then `WHYLABS_API_ENDPOINT`."""
    api_key: SecretStr | None = None
    """Left out: `WHYLABS_API_KEY`."""
    dataset_ids: dict[Name, Annotated[str, Field(min_length=1)]] = Field(default_factory=dict)
    """Each dataset's id at the receiver. Left out: `WHYLABS_DEFAULT_DATASET_ID`, then its name."""
    timeout: Seconds = Field(default=30, gt=0)
    """How long to wait for an answer."""


class FilesSink(_Sink):
    type: Literal["files"]
    """A folder or S3, for networks that block the API."""
    url: str
    """A folder, or `s3://bucket/prefix`. S3 keys come from where the AWS tools find them."""


Sink = Annotated[WhyLabsSink | FilesSink, Field(discriminator="type")]
