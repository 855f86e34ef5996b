"""Writes each delivery under its own id, so that doing it again changes nothing."""

from collections.abc import Sequence

from sinks.archive import packed
from sinks.destination import Reached, carry_on, for_one_step
from sinks.errors import Unacceptable
from sinks.files.place import Place
from sinks.outbox import Delivery, Outbox


class FilesDestination:
    def __init__(self, place: Place, reached: Reached = carry_on) -> None:
        self._place = place
        self._reached = reached

    def recover(self, outbox: Outbox) -> bool:
        return False

    def send(self, outbox: Outbox, deliveries: Sequence[Delivery]) -> None:
        for delivery in for_one_step(deliveries):
            try:
                if not self._place.holds(delivery):
                    self._write(outbox, delivery)
            except Unacceptable as error:
                outbox.park([delivery], f"not sent: {error}")
            else:
                outbox.finish([delivery])

    def check(self) -> None:
        self._place.check()

    def close(self) -> None:
        pass

    def _write(self, outbox: Outbox, delivery: Delivery) -> None:
        with packed(outbox.files(delivery)) as archive:
            if archive is None:
                return
            manifest = self._place.write_archive(delivery, archive)
        self._reached("delivery.archive_written")
        self._place.write_manifest(delivery, manifest)
        self._reached("delivery.manifest_written")
