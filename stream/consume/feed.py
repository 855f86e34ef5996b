"""One dataset's way from Kafka to the store, within one consumer."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import structlog

from stream.clock import Clock
from stream.config.root import Config
from stream.consume.cluster import Cluster, Mirror, Partition
from stream.consume.membership import Membership
from stream.consume.offsets import Standing, survey_dataset
from stream.consume.reader import Fetched, Reader
from stream.decode.batch import Messages
from stream.decode.formats import decoder_for
from stream.profile.keys import ProfileKey
from stream.profile.profile import SKIPPED, Profile
from stream.profile.profiler import Inspector, Profiler
from stream.store.admission import StoreAdmission
from stream.store.checkpoints import Checkpoints, Fenced, Gap, Move
from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.samples import sample_blobs
from stream.testdata.samples.sampler import Sampler
from stream.testdata.samples.strategies import strategy_for

_RETRY_SECONDS = 1.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Shared:
    """What all the feeds of a consumer use."""

    config: Config
    store: Store
    cluster: Cluster
    membership: Membership
    reader: Reader
    clock: Clock
    reached: Callable[[str], None]


@dataclass
class _Held:
    """All that was read since the last checkpoint. It is stored whole, or dropped whole."""

    generation: int
    topic_ids: dict[str, str]
    stored: dict[Partition, int | None]
    next: dict[Partition, int]
    gaps: list[Gap]
    profiler: Profiler
    sampler: Sampler | None


class Feed:
    """Either reading, or stopped and holding nothing. Every recovery is a stop and a start."""

    def __init__(self, name: str, shared: Shared, inspectors: Sequence[Inspector]) -> None:
        self.name = name
        self.halted: str | None = None
        self.paused: str | None = None
        self.acknowledged: dict[Partition, Mirror] = {}
        """The latest offsets that the store was seen to hold."""
        self.messages: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.lost_offsets = 0
        self.last_checkpoint: float | None = None
        self._shared = shared
        self._dataset = shared.config.datasets[name]
        self._inspectors = inspectors
        self._decoder = decoder_for(self._dataset)
        if self._dataset.sample:
            strategy_for(self._dataset.sample)  # refused now, not at every start
        self._checkpoints = Checkpoints(
            shared.store, name, list(shared.config.sinks), shared.clock, shared.reached
        )
        self._held: _Held | None = None
        self._retry_at = 0.0

    @property
    def positions(self) -> Mapping[Partition, int]:
        """The next offset of each partition that is being read."""
        held = self._held
        return held.next if held else {}

    @property
    def nbytes(self) -> int:
        return self._held.profiler.nbytes if self._held else 0

    @property
    def may_start(self) -> bool:
        return self._held is None and time.monotonic() >= self._retry_at

    def start(self, partitions: Collection[Partition]) -> None:
        """Reads on from the stored offsets, or halts the dataset if they cannot be trusted."""
        found = survey_dataset(
            self._shared.cluster, self._checkpoints, self.name, partitions, self.acknowledged
        )
        if found.halt:
            self._halt(found.generation, found.halt)
            return
        self.halted = None
        if not any(at.lag for at in found.standings):
            self.paused = None
        admission = StoreAdmission(self._shared.store, DatasetKeys(self.name))
        sampler = Sampler(self._dataset, self._shared.clock) if self._dataset.sample else None
        inspectors = [*self._inspectors, *filter(None, [sampler])]
        held = _Held(
            generation=found.generation,
            topic_ids={at.topic: at.topic_id for at in found.standings},
            stored={at.key: at.stored for at in found.standings},
            next={at.key: at.start for at in found.standings},
            gaps=_gaps(found.standings, self._shared.clock()),
            profiler=Profiler(self._dataset, admission, self._shared.clock, inspectors),
            sampler=sampler,
        )
        self._shared.reader.start(held.next)
        self._held = held
        self._acknowledge(held)

    def add(self, fetched: Fetched) -> None:
        """After an error, what is held is still whole, but the feed must be stopped."""
        held = self._held
        if held is None:
            return
        reached = {key: end for key, end in fetched.ends.items() if end > held.next[key]}
        if fetched.messages:
            messages = fetched.to_columns(self._decoder.needs_keys, self._decoder.needs_headers)
            held.profiler.add(self._decoder.decode(messages))
            for partition, offset in _next_offsets(messages).items():
                reached[partition] = max(offset, reached.get(partition, 0))
        if reached:
            held.next.update(reached)
            self.paused = None

    def checkpoint(self) -> None:
        held = self._held
        if held is None:
            return
        # 1. Kafka serves a re-created topic at the old offsets without complaint, so ask.
        ids = self._shared.cluster.topic_ids(held.topic_ids)
        if not ids.items() <= held.topic_ids.items():
            self.stop()
            return
        # 2. Publish the counts and move the offsets, in one step that a stale consumer fails.
        try:
            profiles, blobs = held.profiler.drain(), sample_blobs(held.sampler)
            self._checkpoints.commit(held.generation, _moves(held), profiles, held.gaps, blobs)
        except Fenced as refusal:
            log.info("reading again from the stored offsets", reason=str(refusal))
            self.outcomes["refused"] += 1
            self.stop()
            return
        except BaseException:
            # It may have landed. The stored offsets will tell.
            self.outcomes["failed"] += 1
            self.stop()
            raise
        self._count(profiles, held.gaps)
        held.stored, held.gaps = dict(held.next), []
        # 3. Only now tell Kafka, so that a mirror is never ahead of a sound store.
        self._shared.membership.mirror(self._acknowledge(held))
        self._shared.reached("checkpoint.mirrored")

    def stop(self) -> None:
        """Drops what is held. Kafka still has it, past the stored offsets."""
        held, self._held = self._held, None
        if held:
            self._shared.reader.stop(held.next)

    def pause(self, reason: str) -> None:
        log.warning("dataset paused", dataset=self.name, reason=reason)
        self.stop()
        self.paused = reason
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    def has_unsaved(self, targets: Mapping[Partition, int]) -> bool:
        """Whether every partition was read up to its target, while the store is short of one."""
        held = self._held
        if held is None or any(at < targets.get(key, 0) for key, at in held.next.items()):
            return False
        return any((at or 0) < targets.get(key, 0) for key, at in held.stored.items())

    def _halt(self, generation: int, reason: str) -> None:
        self._checkpoints.halt(generation, reason)
        if reason != self.halted:
            log.error("dataset halted", dataset=self.name, reason=reason)
        self.halted, self.paused = reason, None
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _acknowledge(self, held: _Held) -> dict[Partition, Mirror]:
        marks = {
            partition: Mirror(offset, self.name, held.generation)
            for partition, offset in held.stored.items()
            if offset is not None
        }
        self.acknowledged.update(marks)
        return marks

    def _count(self, profiles: Mapping[ProfileKey, Profile], gaps: list[Gap]) -> None:
        self.outcomes["accepted"] += 1
        self.last_checkpoint = self._shared.clock()
        for profile in profiles.values():
            self.messages["profiled"] += profile.records
            self.messages.update(
                {name: n for name, n in profile.tallies.items() if name.startswith(SKIPPED)}
            )
        for gap in gaps:
            log.warning("Kafka deleted messages before they were read", **asdict(gap))
            self.lost_offsets += gap.end - gap.start


def _next_offsets(messages: Messages) -> dict[Partition, int]:
    run_ends = np.flatnonzero(np.diff(messages.partitions, append=-1))
    return {
        (messages.topic, int(messages.partitions[row])): int(messages.offsets[row]) + 1
        for row in run_ends
    }


def _gaps(standings: list[Standing], now: float) -> list[Gap]:
    return [
        Gap(at.topic, at.partition, at.stored, at.earliest, now)
        for at in standings
        if at.stored is not None and at.stored < at.earliest
    ]


def _moves(held: _Held) -> list[Move]:
    """Those that stand still too, so that an idle consumer notices a reset or a rollback."""
    return [
        Move(topic, held.topic_ids[topic], number, held.stored[topic, number], offset)
        for (topic, number), offset in held.next.items()
    ]
