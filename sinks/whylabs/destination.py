"""Stages deliveries in a transaction, and binds them to it before anything is committed."""

import random
import time
from collections.abc import Callable, Mapping, Sequence

from sinks.archive import packed
from sinks.destination import Reached, carry_on, for_one_step
from sinks.errors import Unacceptable
from sinks.outbox import Delivery, Outbox, Shipment
from sinks.whylabs.client import Client, Transaction
from sinks.whylabs.commit import Committer


class WhyLabsDestination:
    def __init__(
        self,
        client: Client,
        dataset_ids: Mapping[str, str],
        clock: Callable[[], float] = time.time,
        reached: Reached = carry_on,
    ) -> None:
        self._client = client
        self._dataset_ids = dataset_ids
        self._reached = reached
        self._committer = Committer(client, clock, reached)

    def recover(self, outbox: Outbox) -> bool:
        shipments = outbox.shipments()
        random.shuffle(shipments)  # so that one that always fails is not always first
        for shipment in shipments:
            self._committer.conclude(outbox, shipment)
        return bool(shipments)

    def send(self, outbox: Outbox, deliveries: Sequence[Delivery]) -> None:
        """Until it is bound, only this process knows the transaction, so aborting it is safe.

        Afterwards any process may be committing it, and an abort could tear it.
        """
        staged: list[Delivery] = []
        try:
            with self._client.staging(self._dataset_ids[outbox.dataset]) as transaction:
                self._reached("delivery.started")
                for delivery in for_one_step(deliveries):
                    if self._stage(outbox, delivery, transaction):
                        staged.append(delivery)
                self._reached("delivery.staged")
                transaction.verify()
        except Unacceptable as error:
            # A window takes the blame only once it has been refused on its own.
            if staged:
                self.send(outbox, staged)
            else:
                outbox.park([delivery], f"not sent: {error}")
            return
        shipment = self._shipment(outbox, staged, transaction)
        if staged and outbox.bind(shipment):
            self._reached("delivery.bound")
            self._committer.conclude(outbox, shipment)
        else:
            self._client.discard(transaction.id)

    def check(self) -> None:
        for dataset_id in self._dataset_ids.values():
            with self._client.staging(dataset_id) as transaction:
                self._client.abort(transaction.id)

    def close(self) -> None:
        self._client.close()

    def _stage(self, outbox: Outbox, delivery: Delivery, transaction: Transaction) -> bool:
        """Returns whether the transaction now holds the delivery."""
        if not transaction.keeps(delivery.start):
            outbox.park([delivery], "not sent: this receiver discards data over five years old")
            return False
        with packed(outbox.files(delivery)) as archive:
            if archive is None:
                outbox.finish([delivery])
                return False
            transaction.upload(delivery.start, archive)
            return True

    def _shipment(
        self, outbox: Outbox, staged: Sequence[Delivery], transaction: Transaction
    ) -> Shipment:
        return Shipment(
            deliveries=tuple(staged),
            transaction=transaction.id,
            endpoint=self._client.account.endpoint,
            dataset_id=self._dataset_ids[outbox.dataset],
            org_id=transaction.org_id,
            expires=transaction.expires,
            atomic=transaction.is_streamprofile,
        )
