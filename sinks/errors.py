"""Why a delivery failed, named by the response that it needs. No message holds a secret."""


class SinkError(Exception):
    """The message is written for a person."""


class Unreachable(SinkError):
    """The receiver is down or busy: wait and try again. It may have acted on the request."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NotReceived(Unreachable):
    """The request is known to have had no effect."""


class Rejected(SinkError):
    """The receiver said no, and will until a person changes something."""


class Unacceptable(Rejected):
    """The fault is in one file, so others may still pass."""
