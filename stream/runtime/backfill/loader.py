"""Profiles files and checkpoints them, as a consumer does with topics."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from stream.clock import Clock
from stream.config.dataset import Dataset
from stream.config.root import Config
from stream.decode.files.chunks import Chunk
from stream.decode.files.source import name_of
from stream.decode.limits import Skip
from stream.errors import Refused
from stream.profile.files import TIME_ADVICE
from stream.profile.profile import SKIPPED, Profile
from stream.profile.profiler import Inspector, Profiler
from stream.runtime.backfill.bookmark import Bookmark
from stream.store.admission import StoreAdmission
from stream.store.checkpoints import Checkpoints, Fenced
from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.merger import Merger
from stream.store.samples import sample_blobs
from stream.testdata.samples.sampler import Sampler

_NO_PARTITION = -1


@dataclass
class Outcome:
    """What this run did with one file."""

    file: str
    loaded: int = 0
    already_loaded: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    skipped_lines: dict[str, int] = field(default_factory=dict)
    """One example for each reason."""

    def add(self, profile: Profile) -> None:
        self.loaded += profile.records
        for reason, count in profile.tallies_under(SKIPPED).items():
            self.skipped[reason] = self.skipped.get(reason, 0) + count
            self.skipped_lines.setdefault(reason, profile.examples[SKIPPED + reason][0].offset)


class Backfill:
    """After any error, what was checkpointed stays, and a new `Backfill` goes on from there."""

    def __init__(
        self,
        config: Config,
        store: Store,
        name: str,
        dataset: Dataset,
        inspectors: Sequence[Inspector] = (),
        clock: Clock = time.time,
        reached: Callable[[str], None] = lambda point: None,
    ) -> None:
        self._config = config
        self._store = store
        self._clock = clock
        self._time_field = dataset.time_field
        self._checkpoints = Checkpoints(store, name, list(config.sinks), clock, reached)
        self._progress = self._checkpoints.load()
        if self._progress.halt:
            raise Refused(f"{name} is halted: {self._progress.halt}")
        self._merger = Merger(store, config.retention, clock, reached)
        admission = StoreAdmission(store, DatasetKeys(name))
        self._sampler = Sampler(dataset, clock) if dataset.sample else None
        inspectors = [*inspectors, *filter(None, [self._sampler])]
        self._profiler = Profiler(dataset, admission, clock, inspectors, strict_time=True)

    def load(self, path: str, chunks: Iterator[Chunk], as_new: bool = False) -> Outcome:
        file = name_of(path)
        bookmark, outcome = Bookmark(file, self._progress.topics, as_new), Outcome(file)
        since = self._clock()
        for chunk in bookmark.unloaded(chunks):
            self._profiler.add(chunk.decode())
            is_due = self._clock() - since >= self._config.checkpoint_interval
            if is_due or self._profiler.nbytes >= self._config.memory_budget:
                self._checkpoint(bookmark, outcome)
                since = self._clock()
        self._checkpoint(bookmark, outcome)
        outcome.already_loaded = bookmark.passed
        return outcome

    def _checkpoint(self, bookmark: Bookmark, outcome: Outcome) -> None:
        if not (moves := bookmark.moves()):
            return
        profiles = {key: _of_a_file(profile) for key, profile in self._profiler.drain().items()}
        for profile in profiles.values():
            outcome.add(profile)
        # Once checkpointed, the records would not be read again with the setting put right.
        if Skip.BAD_TIME in outcome.skipped and not (outcome.loaded or bookmark.passed):
            raise Refused(
                f"{outcome.file}, line {outcome.skipped_lines[Skip.BAD_TIME]:,}: no record has a "
                f"readable time in {self._time_field!r}, so nothing was loaded; {TIME_ADVICE}"
            )
        if self._store.memory().nearly_full:
            raise Refused("the store is nearly full: give it more memory, then run this again")
        try:
            blobs = sample_blobs(self._sampler)
            self._checkpoints.commit(self._progress.generation, moves, profiles, blobs=blobs)
        except Fenced as refusal:
            raise Refused(
                f"{refusal}. Is {outcome.file} being loaded elsewhere? It is safe to run this again"
            ) from None
        bookmark.acknowledge()
        self._merger.drain()


def _of_a_file(profile: Profile) -> Profile:
    """Tells its examples from Kafka's, since a file can have the name of a topic."""
    examples = {
        tally: tuple(at._replace(partition=_NO_PARTITION) for at in positions)
        for tally, positions in profile.examples.items()
    }
    return replace(profile, examples=examples)
