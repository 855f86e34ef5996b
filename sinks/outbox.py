"""What the forwarder needs from a store.

    pending --seal--> waiting --bind--> bound --finish--> delivered
                       |  ^--release----/ |
                       \\--park--> in doubt <--park

Each move is atomic and checks where it starts, so any number of processes may share an outbox.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Delivery:
    """One window's unsent data. Once sealed, neither its id nor its contents change."""

    id: str
    dataset: str
    start: int
    end: int
    """The window runs from `start` up to `end`, in epoch seconds."""


@dataclass(frozen=True)
class Shipment:
    """Deliveries bound to a transaction, with all that it takes to learn its fate after a crash."""

    deliveries: tuple[Delivery, ...]
    transaction: str
    endpoint: str
    dataset_id: str
    org_id: str
    expires: float
    atomic: bool
    """Whether the receiver commits all or nothing."""
    commits: int = 0
    """Commit requests that may have reached the receiver."""
    first_commit: float = 0
    """When the first of them was sent."""


class Taken(Exception):
    """Another process finished this delivery while it was being read."""


class Outbox(Protocol):
    """The deliveries of one dataset to one sink."""

    dataset: str

    def seal(self, before: float) -> bool:
        """Seals some windows that start before a time. Returns whether more may remain."""

    def waiting(self, limit: int) -> list[Delivery]:
        """The oldest deliveries that are neither bound nor in doubt."""

    def files(self, delivery: Delivery) -> Iterator[bytes]:
        """One whylogs file per segment, maybe none.

        Yields them all, or raises `Taken`, or `Unacceptable` if the stored bytes cannot be read.
        """

    def bind(self, shipment: Shipment) -> bool:
        """Binds all of its deliveries, or none if any has stopped waiting."""

    def shipments(self) -> list[Shipment]:
        """Every binding that is not concluded, whichever process made it."""

    def revise(self, shipment: Shipment, revised: Shipment) -> bool:
        """Replaces a binding, unless it has ended or its `commits` has changed."""

    def release(self, shipment: Shipment) -> bool:
        """Lets its deliveries wait again, on the same condition."""

    def finish(self, deliveries: Sequence[Delivery], transaction: str = "") -> None:
        """Forgets deliveries that have arrived, and the transaction that took them."""

    def park(self, deliveries: Sequence[Delivery], reason: str, transaction: str = "") -> None:
        """Leaves deliveries to a person: those that still wait, or are bound to the transaction."""

    def count_retry(self) -> None: ...
