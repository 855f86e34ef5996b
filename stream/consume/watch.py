"""Keeps up with the topics in Kafka: which exist, and how far they go."""

import time
from itertools import chain

import structlog

from stream.consume.cluster import Cluster, Partition, topics_of
from stream.consume.membership import Membership
from stream.errors import Unavailable

log = structlog.get_logger()


class TopicWatch:
    def __init__(self, cluster: Cluster, membership: Membership, interval: float) -> None:
        self.ends: dict[Partition, int] = {}
        self.missing: tuple[str, ...] = ()
        self.error: str | None = None
        self._cluster = cluster
        self._membership = membership
        self._interval = interval
        self._next_look = 0.0
        self._owned = membership.owned

    def look_if_due(self) -> None:
        """Does not raise, because what can be read should be, while a part of Kafka is down."""
        if time.monotonic() < self._next_look and self._owned == self._membership.owned:
            return
        self._owned = self._membership.owned
        try:
            self._look()
            self.error = None
        except Unavailable as error:
            log.warning("Kafka is unavailable", error=str(error))
            self.error = str(error)
        self._next_look = time.monotonic() + self._interval

    def _look(self) -> None:
        existing = set(chain(*self._cluster.partitions().values()))
        topics = topics_of(existing)
        self._membership.subscribe(topics)
        missing = tuple(self._cluster.routes.missing_from(topics))
        if missing and missing != self.missing:
            log.warning("waiting for topics that do not exist yet", topics=list(missing))
        self.missing = missing
        self.ends = self._cluster.ends(self._owned & existing)
