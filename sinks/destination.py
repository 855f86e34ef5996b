"""What the forwarder needs from a receiver."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from sinks.outbox import Delivery, Outbox

Reached = Callable[[str], None]
"""Called with the name of each point at which a test may want a crash."""

_STEP_SECONDS = 1


class Destination(Protocol):
    """Any call may be cut short at any point: nothing is then lost or sent twice."""

    def recover(self, outbox: Outbox) -> bool:
        """Concludes what an earlier `send` left open. Returns whether there was anything."""

    def send(self, outbox: Outbox, deliveries: Sequence[Delivery]) -> None:
        """Sends the first deliveries, for about a second. The rest keep waiting."""

    def check(self) -> None:
        """Raises a `SinkError` that says why sending would fail. Delivers nothing."""

    def close(self) -> None: ...


def for_one_step(deliveries: Iterable[Delivery]) -> Iterator[Delivery]:
    """At least one delivery, and more while time remains."""
    deadline = time.monotonic() + _STEP_SECONDS
    for delivery in deliveries:
        yield delivery
        if time.monotonic() > deadline:
            return


def carry_on(point: str) -> None:
    """The `Reached` of production."""
