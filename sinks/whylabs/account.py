"""Where an API is, and who is calling."""

import os
import re
from dataclasses import dataclass, field
from typing import Self

from pydantic import HttpUrl, ValidationError

from sinks.errors import Rejected


@dataclass(frozen=True)
class Account:
    endpoint: str
    api_key: str = field(default="", repr=False)
    org_id: str = ""
    """Needed for reference profiles only."""

    def __post_init__(self) -> None:
        try:
            url = HttpUrl(self.endpoint)
        except ValidationError:
            raise Rejected("expected an endpoint such as https://host:8080") from None
        if url.username or url.password or url.query or url.fragment:
            raise Rejected("expected an endpoint with no user, password, query or fragment")
        if not re.fullmatch(r"[!-~]*", self.api_key):
            raise Rejected("expected an API key in ASCII, with no spaces or line breaks")

    @classmethod
    def from_environment(cls, endpoint: str | None = None, api_key: str | None = None) -> Self:
        """Takes what is not given from the variables that whylogs reads."""
        endpoint = (
            endpoint
            or os.environ.get("WHYLABS_PRIVATE_API_ENDPOINT")
            or os.environ.get("WHYLABS_API_ENDPOINT")
        )
        if not endpoint:
            raise Rejected("there is no default endpoint: give one, or set WHYLABS_API_ENDPOINT")
        api_key = api_key or os.environ.get("WHYLABS_API_KEY", "")
        org_id = api_key.partition(":")[2] or os.environ.get("WHYLABS_DEFAULT_ORG_ID", "")
        return cls(endpoint.rstrip("/"), api_key, org_id)


def default_dataset_id() -> str | None:
    return os.environ.get("WHYLABS_DEFAULT_DATASET_ID")
