"""Moving a dataset's stored offsets by hand. It is safe while consumers run."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stream.consume.cluster import Cluster, Partition
from stream.consume.offsets import Selection, Standing, survey_dataset
from stream.errors import Refused
from stream.store.checkpoints import Checkpoints, TopicOffsets
from stream.store.connection import Store

Target = Literal["earliest", "latest", "mirror", "stored"] | int | datetime
"""A named place, an offset, or the first message at or after a time."""

_UNFINISHED = (
    "a reset of its offsets is under way. If it was cut short, run it again, or run "
    "`streamprofile offsets reset {dataset} --to stored`"
)


@dataclass(frozen=True)
class Change:
    before: Standing
    offset: int

    @property
    def repeated(self) -> int:
        """Offsets that were read before, and will be again."""
        return max(self._read_up_to - max(self.offset, self.before.earliest), 0)

    @property
    def skipped(self) -> int:
        """Offsets that Kafka has, and that will never have been read."""
        return max(self.offset - self._read_up_to, 0)

    @property
    def _read_up_to(self) -> int:
        at = self.before
        return at.earliest if at.recreated else max(at.start, at.mirrored or 0)


class Reset:
    def __init__(
        self, cluster: Cluster, store: Store, dataset: str, target: Target, selection: Selection
    ) -> None:
        self._cluster = cluster
        self._checkpoints = Checkpoints(store, dataset)
        self._dataset = dataset
        self._target = target
        self._selection = selection

    def plan(self) -> list[Change]:
        """What `apply` would do now. Raises `Refused` if it would leave a problem unresolved."""
        partitions = self._cluster.partitions()[self._dataset]
        standings = survey_dataset(
            self._cluster, self._checkpoints, self._dataset, partitions
        ).standings
        chosen = [standing for standing in standings if standing in self._selection]
        if not chosen:
            raise Refused(f"the dataset {self._dataset} has no such topic or partition in Kafka")
        for standing in standings:
            if standing not in self._selection and _would_be_hidden(standing, chosen):
                raise Refused(
                    f"this reset leaves out partition {standing.partition} of {standing.topic}, "
                    f"which needs one too: {standing.problem}"
                )
        offsets = self._offsets(chosen)
        return [Change(standing, offsets[standing.key]) for standing in chosen]

    def apply(self) -> list[Change]:
        self.plan()  # so that a mistake halts nothing
        # With checkpoints stopped, the offsets that are kept cannot move under the reset.
        generation = self._checkpoints.load().generation
        self._checkpoints.halt(generation, _UNFINISHED.format(dataset=self._dataset))
        changes = self.plan()
        stored = self._checkpoints.load().topics
        topics: dict[str, TopicOffsets] = {}
        for change in changes:
            at = change.before
            kept = stored[at.topic].offsets if at.topic in stored and not at.recreated else {}
            topic = topics.setdefault(at.topic, TopicOffsets(at.topic_id, kept))
            topic.offsets[at.partition] = change.offset
        self._checkpoints.reset(topics)
        return changes

    def _offsets(self, chosen: list[Standing]) -> Mapping[Partition, int]:
        if isinstance(self._target, datetime):
            return self._cluster.offsets_at([at.key for at in chosen], self._target.timestamp())
        return {at.key: _offset(at, self._target) for at in chosen}


def _would_be_hidden(at: Standing, chosen: list[Standing]) -> bool:
    """A reset overrules all mirrors and its topics' ids. Other problems show again after it."""
    if at.recreated:
        return any(other.topic == at.topic for other in chosen)
    return at.problem is not None and not at.truncated


def _offset(at: Standing, target: str | int) -> int:
    if isinstance(target, int):
        return _within(at, target, at.earliest)
    if target in ("earliest", "latest"):
        return at.earliest if target == "earliest" else at.end
    if at.recreated:
        raise Refused(f"the stored and mirrored offsets are of no use: {at.problem}")
    # A mirror may trail the store, and going back to it would count messages twice.
    known = [at.stored, at.mirrored if target == "mirror" else None]
    offset = max((offset for offset in known if offset is not None), default=at.earliest)
    return _within(at, offset, 0)  # an offset that has aged out stays, to be counted as a gap


def _within(at: Standing, offset: int, lowest: int) -> int:
    if not lowest <= offset <= at.end:
        raise Refused(
            f"partition {at.partition} of {at.topic} has no offset {offset}: "
            f"expected {at.earliest} to {at.end}"
        )
    return offset
