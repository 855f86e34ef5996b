"""One dataset's deliveries to one sink: the store's side of `sinks.outbox.Outbox`.

Sealing only renames the merger's pending hashes, so it is cheap and works in a full store.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from uuid import uuid4

import msgspec

from sinks.errors import Unacceptable
from sinks.outbox import Delivery, Shipment, Taken
from stream.clock import HOUR, Clock
from stream.errors import Refused
from stream.profile.keys import ProfileKey, segment_from_text
from stream.profile.profile import merge
from stream.profile.stored import from_bytes
from stream.profile.whylogs import to_whylogs
from stream.store.cells import read_cells, read_fields
from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.scripts import Script

_MOVES = Script("outbox", when_full=True)
_HOURS_PER_SEAL = 200


@dataclass(frozen=True)
class Figures:
    pending: int
    """Hours with data that is not yet sealed."""
    waiting: int
    """Deliveries that are sealed, and neither delivered nor in doubt."""
    in_doubt: int
    delivered: int
    transactions: int
    retries: int
    oldest_undelivered: int | None
    """The start of the oldest window that is pending or waiting."""
    waiting_since: float | None
    """When the delivery that has waited longest was sealed."""


@dataclass(frozen=True)
class Doubt:
    delivery: Delivery
    reason: str
    transaction: str


class Outbox:
    def __init__(
        self, store: Store, dataset: str, sink: str, window: int = HOUR, clock: Clock = time.time
    ) -> None:
        self.dataset = dataset
        self.sink = sink
        self._store = store
        self._window = window
        self._clock = clock
        self._keys = DatasetKeys(dataset)
        self._pending_hours = self._keys.pending_hours(sink)
        self._waiting = self._key("waiting")  # sorted set: unbound deliveries, by window
        self._underway = self._key("underway")  # sorted set: waiting or bound, by time of sealing
        self._shipments = self._key("shipments")  # hash: transaction to shipment
        self._doubts = self._key("doubts")  # hash: delivery to reason and transaction
        self._totals = self._key("totals")  # hash: counters
        self._indexes = [self._waiting, self._underway, self._shipments, self._doubts, self._totals]

    def seal(self, before: float) -> bool:
        """Also subscribes the sink to the dataset."""
        due = self._store.call(
            "ZRANGEBYSCORE", self._pending_hours, "-inf", f"({before}", "LIMIT", 0, _HOURS_PER_SEAL
        )
        hashes, hours = [], []
        for start in {int(hour) // self._window * self._window for hour in due}:
            name = f"{datetime.fromtimestamp(start, UTC):%Y%m%dT%H}-{uuid4().hex}"
            delivery = Delivery(name, self.dataset, start, start + self._window)
            for hour, sealed in self._hashes(delivery).items():
                hashes += [self._keys.pending(self.sink, hour), sealed]
                hours.append({"hour": str(hour), "delivery": _member(delivery)})
        self._move("seal", hashes=hashes, hours=hours)
        return len(due) == _HOURS_PER_SEAL

    def waiting(self, limit: int) -> list[Delivery]:
        return list(map(self._delivery, self._store.call("ZRANGE", self._waiting, 0, limit - 1)))

    def files(self, delivery: Delivery) -> Iterator[bytes]:
        found = read_fields(self._store, self._hashes(delivery).values())
        cells = sorted(found, key=lambda cell: cell.field)
        if not cells:
            raise Taken
        values = zip(cells, read_cells(self._store, cells), strict=True)
        for segment, parts in groupby(values, key=lambda pair: pair[0].field):
            yield from _as_whylogs(delivery, segment, [value for _, value in parts])

    def bind(self, shipment: Shipment) -> bool:
        encoded = msgspec.json.encode(shipment).decode()
        return self._move("bind", shipment.deliveries, shipment.transaction, shipment=encoded)

    def shipments(self) -> list[Shipment]:
        stored = self._store.call("HVALS", self._shipments)
        return [msgspec.json.decode(shipment, type=Shipment) for shipment in stored]

    def revise(self, shipment: Shipment, revised: Shipment) -> bool:
        encoded = msgspec.json.encode(revised).decode()
        return self._move(
            "revise", (), shipment.transaction, commits=shipment.commits, shipment=encoded
        )

    def release(self, shipment: Shipment) -> bool:
        return self._move(
            "release", shipment.deliveries, shipment.transaction, commits=shipment.commits
        )

    def finish(self, deliveries: Sequence[Delivery], transaction: str = "") -> None:
        hashes = [key for delivery in deliveries for key in self._hashes(delivery).values()]
        self._move("finish", deliveries, transaction, hashes)

    def park(self, deliveries: Sequence[Delivery], reason: str, transaction: str = "") -> None:
        note = msgspec.json.encode([reason, transaction]).decode()
        self._move("park", deliveries, transaction, note=note)

    def count_retry(self) -> None:
        self._move("count_retry")

    def doubts(self) -> list[Doubt]:
        stored = self._store.call("HGETALL", self._doubts)
        doubts = [
            Doubt(self._delivery(member), *msgspec.json.decode(note))
            for member, note in stored.items()
        ]
        return sorted(doubts, key=lambda doubt: doubt.delivery.id)

    def send_again(self, deliveries: Sequence[Delivery]) -> None:
        """Lets deliveries that are in doubt wait again."""
        self._move("send_again", deliveries)

    def figures(self) -> Figures:
        pending, underway, in_doubt, totals, first_hour, longest = self._store.pipeline(
            [
                ("ZCARD", self._pending_hours),
                ("ZCARD", self._underway),
                ("HLEN", self._doubts),
                ("HMGET", self._totals, "delivered", "transactions", "retries"),
                ("ZRANGE", self._pending_hours, 0, 0),
                ("ZRANGE", self._underway, 0, 0),
            ]
        )
        delivered, transactions, retries = (int(total or 0) for total in totals)
        bound = [delivery for shipment in self.shipments() for delivery in shipment.deliveries]
        starts = [*map(int, first_hour), *(delivery.start for delivery in bound + self.waiting(1))]
        since = self._store.call("ZSCORE", self._underway, *longest) if longest else None
        oldest = min(starts, default=None)
        return Figures(pending, underway, in_doubt, delivered, transactions, retries, oldest, since)

    def drop(self) -> None:
        """Stops collecting for the sink, and deletes all that it has not delivered."""
        self._move("unsubscribe")
        hours = self._store.call("ZRANGE", self._pending_hours, 0, -1)
        hashes = [self._keys.pending(self.sink, int(hour)) for hour in hours]
        members = self._store.call("ZRANGE", self._underway, 0, -1)
        for member in members + self._store.call("HKEYS", self._doubts):
            hashes += self._hashes(self._delivery(member)).values()
        self._store.pipeline(
            ("UNLINK", key) for key in [*hashes, self._pending_hours, *self._indexes]
        )

    def _move(
        self,
        name: str,
        deliveries: Sequence[Delivery] = (),
        transaction: str = "",
        hashes: Sequence[str] = (),
        **details: object,
    ) -> bool:
        keys = [*self._indexes, self._pending_hours, self._keys.seals, self._keys.sinks, *hashes]
        details |= {"sink": self.sink, "now": str(self._clock()), "transaction": transaction}
        details["deliveries"] = list(map(_member, deliveries))
        return bool(self._store.run(_MOVES, keys, [name, msgspec.json.encode(details)]))

    def _key(self, *parts: object) -> str:
        return self._keys.key("outbox", self.sink, *parts)

    def _hashes(self, delivery: Delivery) -> dict[int, str]:
        """For each hour of its window, the hash that holds any profiles."""
        hours = range(delivery.start, delivery.end, HOUR)
        return {hour: self._key(delivery.id, hour) for hour in hours}

    def _delivery(self, member: bytes) -> Delivery:
        start, end, name = member.decode().split()
        return Delivery(name, self.dataset, int(start), int(end))


def _member(delivery: Delivery) -> str:
    return f"{delivery.start} {delivery.end} {delivery.id}"


def _as_whylogs(delivery: Delivery, segment: str, hours: list[bytes | None]) -> Iterator[bytes]:
    """The segment's file, unless it holds only counts of skipped messages."""
    stored = [hour for hour in hours if hour is not None]
    if len(stored) < len(hours):
        raise Taken
    try:
        profiles = list(map(from_bytes, stored))
    except Refused as error:
        raise Unacceptable(str(error)) from None
    profile = profiles[0] if len(profiles) == 1 else merge(profiles)
    if profile.records:
        key = ProfileKey(delivery.start, segment_from_text(segment))
        yield to_whylogs(key, profile, {"whylabs.traceId": delivery.id})
