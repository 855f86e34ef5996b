"""Takes a bound transaction to a known end, or parks it. docs/sinks.md tabulates the rules.

The original server commits by copying files, one by one, into a folder named after the date.
So a commit that got no answer may be half done; repeating it that day completes it; repeating it
on a later day counts the copied files twice; and an abort takes none of them back.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import structlog

from sinks.destination import Reached
from sinks.errors import NotReceived, Unreachable
from sinks.outbox import Outbox, Shipment
from sinks.whylabs.client import Client
from sinks.whylabs.connection import Aborted, Denied, Gone

log = structlog.get_logger()

DAY = 24 * 3600
_MARGIN = 120  # For the receiver's clock to differ from ours, and for a commit to run.
_TRACE_TRIES = 3


class Committer:
    def __init__(self, client: Client, clock: Callable[[], float], reached: Reached) -> None:
        self._client = client
        self._clock = clock
        self._reached = reached
        self._trace_failures: Counter[str] = Counter()

    def conclude(self, outbox: Outbox, shipment: Shipment) -> None:
        """The first commit and recovery are the same code, and several processes may run it."""
        if not shipment.commits and not self._is_committable(shipment):
            outbox.release(shipment)
        elif shipment.endpoint != self._client.account.endpoint:
            reason = f"its commit went unanswered at {shipment.endpoint}, no longer the endpoint"
            outbox.park(shipment.deliveries, reason, shipment.transaction)
        elif self._could_count_twice(shipment):
            self._stop(outbox, shipment)
        else:
            self._commit(outbox, shipment)

    def _is_committable(self, shipment: Shipment) -> bool:
        """The original may commit an expired transaction, though its staged files are gone."""
        same_receiver = shipment.endpoint == self._client.account.endpoint
        return same_receiver and (shipment.atomic or not self._has_expired(shipment))

    def _has_expired(self, shipment: Shipment) -> bool:
        return self._clock() + _MARGIN >= shipment.expires

    def _could_count_twice(self, shipment: Shipment) -> bool:
        if shipment.atomic or not shipment.commits:
            return False
        return (shipment.first_commit - _MARGIN) // DAY != (self._clock() + _MARGIN) // DAY

    def _commit(self, outbox: Outbox, shipment: Shipment) -> None:
        # The attempt is on record before it is made, so that no crash can hide one.
        first_commit = shipment.first_commit or self._clock()
        attempt = replace(shipment, commits=shipment.commits + 1, first_commit=first_commit)
        if not outbox.revise(shipment, attempt):
            return
        self._reached("delivery.committing")
        try:
            self._client.commit(shipment.transaction)
        except (Gone, Aborted) as answer:
            if not shipment.commits or (shipment.atomic and isinstance(answer, Aborted)):
                outbox.release(attempt)
            elif isinstance(answer, Gone):
                self._explain_gone(outbox, shipment)
            else:
                self._doubt(outbox, shipment, "it was aborted after a commit that went unanswered")
        except (NotReceived, Denied):
            outbox.revise(attempt, shipment)
            raise
        else:
            self._reached("delivery.committed")
            self._finish(outbox, shipment)

    def _stop(self, outbox: Outbox, shipment: Shipment) -> None:
        """Aborts, so that not even a process that wakes from a long pause can commit again."""
        try:
            self._client.abort(shipment.transaction)
        except Gone:
            self._explain_gone(outbox, shipment)
        else:
            self._reached("delivery.stopped")
            self._doubt(outbox, shipment, "its commit may be half done, and the date has changed")

    def _explain_gone(self, outbox: Outbox, shipment: Shipment) -> None:
        """The original forgets a transaction by committing it. `serve` remembers its commits."""
        if shipment.atomic or self._has_expired(shipment):
            self._doubt(outbox, shipment, "the receiver no longer knows whether it was committed")
        else:
            self._finish(outbox, shipment)

    def _doubt(self, outbox: Outbox, shipment: Shipment, reason: str) -> None:
        """Parks the deliveries whose arrival the receiver cannot prove."""
        try:
            for delivery in shipment.deliveries:
                if self._client.has_trace(shipment.org_id, shipment.dataset_id, delivery.id):
                    outbox.finish([delivery])
        except Unreachable as error:
            self._trace_failures[shipment.transaction] += 1
            if self._trace_failures[shipment.transaction] < _TRACE_TRIES:
                raise
            reason += f"; its traces could not be read: {error}"
        del self._trace_failures[shipment.transaction]
        outbox.park(shipment.deliveries, reason, shipment.transaction)

    def _finish(self, outbox: Outbox, shipment: Shipment) -> None:
        outbox.finish(shipment.deliveries, shipment.transaction)
        log.info(
            "transaction committed",
            dataset=outbox.dataset,
            transaction=shipment.transaction,
            windows=len(shipment.deliveries),
        )
