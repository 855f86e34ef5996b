"""A dataset's stored offsets, set beside what Kafka says of the same partitions."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from stream.consume.cluster import Cluster, Mirror, Partition, topics_of
from stream.errors import Unavailable
from stream.store.checkpoints import Checkpoints, TopicOffsets
from stream.store.connection import Store


@dataclass(frozen=True)
class Standing:
    """Where one partition stands."""

    dataset: str
    topic: str
    partition: int
    topic_id: str
    stored: int | None
    mirrored: int | None
    earliest: int
    end: int
    recreated: bool
    """Whether the stored offset belongs to an earlier topic of the same name."""
    problem: str | None
    """Why reading on would miscount, and the command that resolves it."""

    @property
    def key(self) -> Partition:
        return self.topic, self.partition

    @property
    def start(self) -> int:
        """Where reading goes on."""
        return max(self.stored or 0, self.earliest)

    @property
    def truncated(self) -> bool:
        """Whether Kafka has lost the last messages that were counted."""
        return (self.stored or 0) > self.end

    @property
    def lag(self) -> int:
        return max(self.end - self.start, 0)


@dataclass(frozen=True)
class Selection:
    """Some of a dataset's partitions; by default, all."""

    topic: str | None = None
    partition: int | None = None

    def __contains__(self, at: Standing) -> bool:
        return self.topic in (None, at.topic) and self.partition in (None, at.partition)


@dataclass(frozen=True)
class Survey:
    generation: int
    halt: str | None
    """Why the dataset is halted, or ought to be."""
    standings: list[Standing]


def survey(cluster: Cluster, store: Store) -> list[Standing]:
    """Every partition of every dataset. It changes nothing, and does not join the group."""
    standings = []
    for dataset, partitions in cluster.partitions().items():
        found = survey_dataset(cluster, Checkpoints(store, dataset), dataset, partitions)
        standings += [replace(s, problem=s.problem or found.halt) for s in found.standings]
    return standings


def halts(standings: Iterable[Standing]) -> list[str]:
    """A line for each halted dataset."""
    lines: dict[str, str] = {}
    for at in standings:
        if at.problem:
            lines.setdefault(at.dataset, f"The dataset {at.dataset} is halted: {at.problem}")
    return list(lines.values())


def survey_dataset(
    cluster: Cluster,
    checkpoints: Checkpoints,
    dataset: str,
    partitions: Collection[Partition],
    acknowledged: Mapping[Partition, Mirror] | None = None,
) -> Survey:
    """`acknowledged` holds what the store told the caller earlier, which it must not fall below."""
    # Mirrors first, or a checkpoint between the two reads would look like a rollback.
    mirrors = cluster.mirrors(partitions)
    progress = checkpoints.load()
    ids = cluster.topic_ids(topics_of(partitions))
    if deleted := set(topics_of(partitions)).difference(ids):
        raise Unavailable(f"Kafka no longer has the topic {min(deleted)}")
    earliest, ends = cluster.earliest(partitions), cluster.ends(partitions)

    # A reset overrules these even for a partition that did not exist at the time.
    current = {
        key: mark
        for key, mark in (acknowledged or {}).items()
        if mark.generation >= progress.generation
    }

    standings = []
    for key in sorted(partitions):
        topic, number = key
        known = progress.topics.get(topic, TopicOffsets(ids[topic], {}))
        standing = Standing(
            dataset=dataset,
            topic=topic,
            partition=number,
            topic_id=ids[topic],
            stored=known.offsets.get(number),
            mirrored=mirrors[key].offset if key in mirrors else None,
            earliest=earliest[key],
            end=ends[key],
            recreated=known.topic_id != ids[topic],
            problem=None,
        )
        marks = [marks[key] for marks in (mirrors, current) if key in marks]
        standings.append(replace(standing, problem=_problem(standing, progress.generation, marks)))
    problems = (standing.problem for standing in standings if standing.problem)
    return Survey(progress.generation, progress.halt or next(problems, None), standings)


def _problem(at: Standing, generation: int, marks: list[Mirror]) -> str | None:
    place = f"partition {at.partition} of {at.topic}"
    reset = f"streamprofile offsets reset {at.dataset}"
    if at.recreated:
        return (
            f"the topic {at.topic} was deleted and created again. To read the new one from its "
            f"start, run `{reset} --topic {at.topic} --to earliest`"
        )
    if at.truncated:
        # Not `--to latest`, which would skip whatever arrives until a person runs it.
        return (
            f"{place} ends at {at.end}, before the stored offset {at.stored}: Kafka has lost "
            f"messages. Run `{reset} --topic {at.topic} --partition {at.partition} --to {at.end}`"
        )
    for mark in marks:
        if not _contradicts(mark, at, generation):
            continue
        if mark.dataset != at.dataset:
            return (
                f"the topic {at.topic} has been counted in the dataset {mark.dataset}. Run "
                f"`{reset} --topic {at.topic} --to mirror` to go on from there, or use "
                "`--to earliest` to count its history here too"
            )
        return (
            f"the store was emptied, rolled back or replaced: {place} had reached offset "
            f"{mark.offset}, and the store has {'none' if at.stored is None else at.stored}. Run "
            f"`{reset} --to mirror` to go on from there, or use `--to stored` to count the rest "
            "again, which sinks may then receive twice"
        )
    return None


def _contradicts(mark: Mirror, at: Standing, generation: int) -> bool:
    """Whether an offset that was once checkpointed shows that the store has forgotten it."""
    if mark.dataset is None:
        return False
    if at.stored is None:
        return mark.offset > 0
    if mark.generation != generation:
        return mark.generation > generation  # an older one was overruled by a reset
    return mark.offset > at.stored
