"""When `--drain` is done: once the store holds all that was in Kafka as it began.

That is judged from the store, so it holds whichever members of the group did the reading.
"""

from stream.consume.cluster import Cluster, Partition
from stream.consume.offsets import Standing, halts, survey
from stream.errors import Refused
from stream.store.connection import Store


class FinishLine:
    def __init__(self, cluster: Cluster, store: Store) -> None:
        self.targets: dict[Partition, int] = {}
        self._cluster = cluster
        self._store = store

    def is_reached(self) -> bool:
        """Raises `Refused` once only halted datasets are left."""
        standings = survey(self._cluster, self._store)
        self.targets = self.targets or {at.key: at.end for at in standings}
        if any(self._is_short(at) for at in standings if not at.problem):
            return False
        if halted := halts(standings):
            raise Refused("\n".join(halted))
        return True

    def _is_short(self, at: Standing) -> bool:
        reached = at.earliest if at.stored is None else at.stored
        return reached < min(self.targets.get(at.key, 0), at.end)
