"""A dataset's offsets, and the one step that moves them together with what was counted."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from stream.clock import Clock
from stream.errors import Unavailable
from stream.profile.keys import ProfileKey
from stream.profile.profile import Profile
from stream.store.connection import Store
from stream.store.increments import discard, publication, stage, stage_profiles
from stream.store.keys import PROFILES, DatasetKeys
from stream.store.scripts import Script

STAGING_SECONDS = 600
_CHECKPOINT = Script("publish", "checkpoint", when_full=True)
_HALT = Script("halt", when_full=True)
_RESET = Script("reset", when_full=True)


class Fenced(Exception):
    """The checkpoint changed nothing. Drop what is held, and read again from the stored offsets."""


@dataclass(frozen=True)
class TopicOffsets:
    topic_id: str
    offsets: dict[int, int]
    """For each partition, the next offset to read."""


@dataclass(frozen=True)
class Progress:
    generation: int
    """0 until the first reset. Each reset makes it higher."""
    topics: dict[str, TopicOffsets]
    halt: str | None
    """Why the dataset takes no checkpoints until its offsets are reset."""
    checkpointed_at: float | None
    offsets_lost: int
    """The length of all gaps, ever."""


@dataclass(frozen=True)
class Move:
    """One partition's advance. Any source that can be read again may pose as a topic."""

    topic: str
    topic_id: str
    partition: int
    stored: int | None
    """The offset that the store must hold now; None for a partition that it has never seen."""
    next: int


@dataclass(frozen=True)
class Gap:
    """Offsets from `start` up to `end` that left Kafka before they were read."""

    topic: str
    partition: int
    start: int
    end: int
    noticed_at: float


class Checkpoints:
    """Each checkpoint also subscribes `sinks` to the dataset, so that they miss none of it."""

    def __init__(
        self,
        store: Store,
        dataset: str,
        sinks: Collection[str] = (),
        clock: Clock = time.time,
        reached: Callable[[str], None] = lambda point: None,
    ) -> None:
        self._store = store
        self._keys = DatasetKeys(dataset)
        self._progress = self._keys.key("progress")
        self._gaps = self._keys.key("gaps")
        self._sinks = list(sinks)
        self._clock = clock
        self._reached = reached

    def load(self) -> Progress:
        stored = self._store.call("HGETALL", self._progress)
        fields = {name.decode(): value.decode() for name, value in stored.items()}
        return Progress(
            generation=int(fields.get("generation", 0)),
            topics=_topics(fields),
            halt=fields.get("halt"),
            checkpointed_at=float(fields["checkpointed"]) if "checkpointed" in fields else None,
            offsets_lost=int(fields.get("offsets-lost", 0)),
        )

    def commit(
        self,
        generation: int,
        moves: Sequence[Move],
        profiles: Mapping[ProfileKey, Profile],
        gaps: Sequence[Gap] = (),
        blobs: Mapping[str, Mapping[str, bytes]] | None = None,
    ) -> None:
        """Publishes the profiles and makes the moves, all or nothing.

        Raises `Fenced` if it did nothing, and `Unavailable` if that cannot be known. `blobs` are
        other increments, by kind and name, which join their kind's queue in the same step.
        """
        until = self._clock() + STAGING_SECONDS
        pieces = {PROFILES: stage_profiles(self._store, self._keys, profiles.items(), until)}
        for kind, named in (blobs or {}).items():
            pieces[kind] = stage(self._store, self._keys, named.items(), until)
        self._reached("checkpoint.staged")

        last_keys, last_argument = publication(self._keys, pieces, self._clock())
        refusal = self._store.run(
            _CHECKPOINT,
            [self._progress, self._gaps, self._keys.sinks, *last_keys],
            [self._describe(generation, moves, gaps), last_argument],
        )
        if refusal:
            with suppress(Unavailable):
                discard(self._store, self._keys, [p for kind in pieces.values() for p in kind])
            raise Fenced(f"a checkpoint of {self._keys.name} was refused: {refusal.decode()}")
        self._reached("checkpoint.published")

    def halt(self, generation: int, reason: str) -> None:
        """Refuses all checkpoints until the next reset. The first reason given is kept."""
        self._store.run(_HALT, [self._progress], [generation, reason])

    def reset(self, topics: Mapping[str, TopicOffsets]) -> int:
        """Replaces these topics' offsets and lifts any halt. Returns the new generation."""
        fields = {_id_field(name): topic.topic_id for name, topic in topics.items()}
        for name, topic in topics.items():
            fields |= {_offset_field(name, p): str(at) for p, at in topic.offsets.items()}
        reset = {"topics": dict.fromkeys(topics, True), "fields": fields, "now": int(self._clock())}
        return int(self._store.run(_RESET, [self._progress], [msgspec.json.encode(reset)]))

    def gaps(self) -> list[Gap]:
        """The latest hundred, newest first."""
        stored = self._store.call("LRANGE", self._gaps, 0, -1)
        return [msgspec.json.decode(gap, type=Gap) for gap in stored]

    def _describe(self, generation: int, moves: Sequence[Move], gaps: Sequence[Gap]) -> bytes:
        return msgspec.json.encode(
            {
                "generation": str(generation),
                "moves": [_describe_move(move) for move in moves],
                "gaps": [msgspec.json.encode(gap).decode() for gap in gaps],
                "offsets_lost": str(sum(gap.end - gap.start for gap in gaps)),
                "sinks": self._sinks,
            }
        )


def _describe_move(move: Move) -> dict[str, str]:
    return {
        "id_field": _id_field(move.topic),
        "topic_id": move.topic_id,
        "offset_field": _offset_field(move.topic, move.partition),
        "from": "" if move.stored is None else str(move.stored),
        "to": str(move.next),
    }


def _id_field(topic: str) -> str:
    return f"topic {topic}"


def _offset_field(topic: str, partition: int) -> str:
    return f"offset {partition} {topic}"


def _topics(fields: Mapping[str, str]) -> dict[str, TopicOffsets]:
    topics: dict[str, TopicOffsets] = {}
    for field, value in fields.items():
        if field.startswith("offset "):
            _, partition, name = field.split(" ", 2)
            topic = topics.setdefault(name, TopicOffsets(fields[_id_field(name)], {}))
            topic.offsets[int(partition)] = int(value)
    return topics
