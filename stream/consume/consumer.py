"""The worker that counts each Kafka message into the store exactly once."""

import gc
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

import structlog

from stream.clock import HOUR, Clock
from stream.config.root import Config
from stream.consume.clients import kafka_settings, reader_settings, refresh_interval
from stream.consume.cluster import Cluster, Partition
from stream.consume.drain import FinishLine
from stream.consume.feed import Feed, Shared
from stream.consume.membership import Membership
from stream.consume.reader import Fetched, Reader
from stream.consume.status import ConsumerStatus, PartitionStatus
from stream.consume.watch import TopicWatch
from stream.errors import Refused, Unavailable
from stream.profile.profiler import Inspector, warm_up
from stream.store.connection import Store

_PROBE_SECONDS = 1.0
_DRAIN_PATIENCE_SECONDS = 30.0

log = structlog.get_logger()


class Consumer:
    """One member of the group. Only `status` may be called from another thread."""

    def __init__(
        self,
        config: Config,
        store: Store,
        *,
        inspectors: Mapping[str, Sequence[Inspector]] | None = None,
        clock: Clock = time.time,
        reached: Callable[[str], None] = lambda point: None,
    ) -> None:
        if not any(dataset.topics for dataset in config.datasets.values()):
            raise Refused("there is nothing to read: expected a dataset with `topics`")
        self._config = config
        self._store = store
        self._clock = clock
        self._cluster = Cluster(config)
        self._membership = Membership(kafka_settings(config), self._release)
        self._reader = Reader(reader_settings(config))
        self._watch = TopicWatch(self._cluster, self._membership, refresh_interval(config))
        shared = Shared(
            config, store, self._cluster, self._membership, self._reader, clock, reached
        )
        self._feeds = {
            name: Feed(name, shared, (inspectors or {}).get(name, ()))
            for name, dataset in config.datasets.items()
            if dataset.topics
        }
        self._store_problem: str | None = None
        self._next_probe = 0.0
        warm_up()
        self._checkpointed_at = clock()

    def step(self) -> bool:
        """Reads one batch. While the store is down or full it only keeps its place in the group,
        and raises `Unavailable`."""
        self._membership.poll()
        self._watch.look_if_due()
        self._probe_store()
        self._follow_assignment()
        if self._checkpoint_is_due():
            self._checkpoint()
        with _collector_paused():
            return self._read()

    def drain(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Steps until the store holds all that is in Kafka now. It sits out a short outage."""
        finish = FinishLine(self._cluster, self._store)
        self._watch.look_if_due()
        last_success = time.monotonic()
        while not stopping():
            try:
                if finish.is_reached():
                    return
                self._step_towards(finish.targets, stopping)
                last_success = time.monotonic()
            except Unavailable as error:
                if time.monotonic() - last_success > _DRAIN_PATIENCE_SECONDS:
                    raise
                log.warning("waiting to drain", error=str(error))
                time.sleep(_PROBE_SECONDS)

    def close(self) -> None:
        """Checkpoints, with one try, and leaves the group."""
        with closing(self._reader), closing(self._membership):
            self._save_and_stop(self._feeds.values())

    def status(self) -> ConsumerStatus:
        feeds = self._feeds.values()
        pauses = [f"{feed.name}: {reason}" for feed in feeds if (reason := feed.paused)]
        return ConsumerStatus(
            joined=self._membership.joined,
            partitions=tuple(map(self._partition_status, sorted(self._membership.owned))),
            messages={feed.name: dict(feed.messages) for feed in feeds},
            checkpoints=dict(sum((Counter(dict(feed.outcomes)) for feed in feeds), Counter())),
            rebalances=dict(self._membership.rebalances),
            last_checkpoint=max(filter(None, (f.last_checkpoint for f in feeds)), default=None),
            paused=self._store_problem or "; ".join(pauses) or None,
            kafka_error=self._watch.error or self._membership.error,
            missing_topics=self._watch.missing,
            halted={feed.name: reason for feed in feeds if (reason := feed.halted)},
            lost_offsets={feed.name: feed.lost_offsets for feed in feeds},
        )

    def _probe_store(self) -> None:
        if not self._store_problem and time.monotonic() < self._next_probe:
            return
        try:
            memory = self._store.memory()
            if memory.nearly_full:
                self._save_and_stop(self._feeds.values())
                raise Unavailable(
                    f"the store at {self._store.address} is {memory.share:.0%} full; "
                    "reading resumes once it has room"
                )
        except (Unavailable, Refused) as error:
            self._store_problem = str(error)
            _stop(self._feeds.values())
            raise
        self._store_problem = None
        self._next_probe = time.monotonic() + _PROBE_SECONDS

    def _follow_assignment(self) -> None:
        owned: dict[str, set[Partition]] = {name: set() for name in self._feeds}
        for partition in self._membership.owned:
            owned[self._feed_of(partition[0]).name].add(partition)
        for name, feed in self._feeds.items():
            if feed.positions.keys() < owned[name]:
                self._save_and_stop([feed])
            elif feed.positions.keys() != owned[name]:
                feed.stop()  # some were lost, and are another member's by now
            if not owned[name]:
                feed.paused = feed.halted = None
            elif feed.may_start:
                try:
                    feed.start(owned[name])
                except Unavailable as error:
                    feed.pause(str(error))
                    return  # one timeout a step is enough

    def _checkpoint_is_due(self) -> bool:
        now = self._clock()
        return (
            not 0 <= now - self._checkpointed_at < self._config.checkpoint_interval
            or now // HOUR != self._checkpointed_at // HOUR
            or sum(feed.nbytes for feed in self._feeds.values()) >= self._config.memory_budget
        )

    def _checkpoint(self) -> None:
        for feed in self._feeds.values():
            feed.checkpoint()
        self._checkpointed_at = self._clock()

    def _read(self) -> bool:
        try:
            batch = self._reader.read()
            for fetched in batch:
                self._add(fetched)
        except BaseException:
            _stop(self._feeds.values())  # the reader has moved past messages that were not counted
            raise
        return any(fetched.messages for fetched in batch)

    def _add(self, fetched: Fetched) -> None:
        feed = self._feed_of(fetched.topic)
        try:
            feed.add(fetched)
            if fetched.error:
                raise Unavailable(f"Kafka, reading {fetched.topic}: {fetched.error.str()}")
        except Unavailable as error:
            self._save_and_stop([feed])
            if not fetched.out_of_range:  # the next start finds a gap, or halts
                feed.pause(str(error))

    def _step_towards(self, targets: Mapping[Partition, int], stopping: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PROBE_SECONDS
        while time.monotonic() < deadline and not stopping():
            self.step()
            if any(feed.has_unsaved(targets) for feed in self._feeds.values()):
                self._checkpoint()
                return

    def _release(self, partitions: Collection[Partition]) -> None:
        self._save_and_stop({self._feed_of(topic) for topic, _ in partitions})

    def _save_and_stop(self, feeds: Collection[Feed]) -> None:
        """One try. What it cannot save is read again."""
        try:
            for feed in feeds:
                feed.checkpoint()
        except (Unavailable, Refused) as error:
            log.warning("a checkpoint failed, so its messages will be read again", error=str(error))
        finally:
            _stop(feeds)

    def _feed_of(self, topic: str) -> Feed:
        dataset = self._cluster.routes.dataset_of(topic)
        assert dataset is not None  # no other topic is subscribed to
        return self._feeds[dataset]

    def _partition_status(self, partition: Partition) -> PartitionStatus:
        feed = self._feed_of(partition[0])
        mark = feed.acknowledged.get(partition)
        stored = mark.offset if mark else None
        position = feed.positions.get(partition, stored)
        end = self._watch.ends.get(partition)
        if position is None or end is None:
            return PartitionStatus(feed.name, *partition, stored, end, lag=None)
        end = max(end, position)
        return PartitionStatus(feed.name, *partition, stored, end, lag=end - position)


def _stop(feeds: Iterable[Feed]) -> None:
    for feed in feeds:
        feed.stop()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A batch is thousands of new objects with no cycles. Searching them would rival profiling."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
