"""One round of a dataset's monitors: what to read, and which hours to judge."""

from collections.abc import Iterator, Sequence

from stream.clock import HOUR, Clock
from stream.config.monitors import Monitor, Monitors
from stream.consume.status import ConsumerStatus
from stream.profile.keys import Granularity
from stream.quality.alerts import Subject, Watch
from stream.quality.monitors.judge import Hearing, note_volumes
from stream.quality.monitors.silence import listen
from stream.runtime.alerting.progress import Ends, Mark, end_offsets
from stream.store.alerts import watching
from stream.store.checkpoints import Checkpoints, Progress
from stream.store.comparisons import latest_start
from stream.store.connection import Store
from stream.store.history import LOOK_BACK, History
from stream.store.keys import DatasetKeys

_FRESH = 2 * HOUR
_LOSS_SHOWN = HOUR
_LOSS = Subject(Monitor.LOST_OFFSETS)


class Rounds:
    """What it holds between rounds only saves reading. All that matters is in the store."""

    def __init__(self, store: Store, dataset: str, settings: Monitors, clock: Clock) -> None:
        self._store = store
        self._keys = DatasetKeys(dataset)
        self._settings = settings
        self._clock = clock
        self._checkpoints = Checkpoints(store, dataset)
        self._history = History(store, self._keys, settings.segments)
        self._ahead: Mark | None = None
        self._passed: Mark | None = None

    def run(self, consumers: Sequence[ConsumerStatus]) -> Iterator[None]:
        """Yields between pieces of work, and saves all of its outcome at the end or none."""
        now = self._clock()
        progress = self._checkpoints.load()
        if progress.checkpointed_at is None:
            return
        newest = latest_start(self._store, self._keys, Granularity.HOUR, now)
        ends = end_offsets(self._keys.name, consumers, progress)
        self._move_marks(ends, progress, newest or 0, now)
        with watching(self._store, self._keys.name, now) as watch:
            self._check_losses(watch, now)
            if ends is not None:
                listen(watch, self._settings, sum(ends.values()), now)
            if newest is not None:
                yield from self._judge(watch, newest, now)

    def _move_marks(self, ends: Ends | None, progress: Progress, newest: int, now: float) -> None:
        if ends is None:
            return
        if self._ahead and not self._ahead.ends.keys() <= ends.keys():
            self._ahead = None  # a topic has gone, and would never be passed
        for mark in filter(None, [self._ahead, Mark(now, ends, newest)]):
            if not mark.is_passed(progress):
                self._ahead = mark
                return
            self._passed, self._ahead = mark, None

    def _full_before(self) -> int:
        """An hour is full once a later one has begun, and all that was sent by then is stored."""
        if self._passed is None:
            return 0
        ended = Granularity.HOUR.floor(int(self._passed.at - self._settings.grace))
        return min(ended, self._passed.newest_hour)

    def _judge(self, watch: Watch, newest: int, now: float) -> Iterator[None]:
        full_before = max(watch.open_from, self._full_before())
        # Behind a lag or a backfill, the newest hour is old news.
        is_live = max(newest, self._passed.at if self._passed else 0) > now - _FRESH
        if not is_live and full_before == watch.open_from:
            return
        pinned = [alert.subject.segment for alert in watch.firing]
        yield from self._history.refresh(newest, full_before, pinned)
        readings = self._history.readings

        if full_before > watch.open_from:
            hours = range(max(watch.open_from, newest - LOOK_BACK), full_before, HOUR)
            watch.open_from = full_before
            note_volumes(watch, readings)
            for hour in hours:
                Hearing(watch, self._settings, readings, hour, full=True).hold()
                yield
        if is_live:
            for hour in range(max(full_before, newest - HOUR), newest + HOUR, HOUR):
                Hearing(watch, self._settings, readings, hour, full=False).hold()
        watch.news_from = int(newest - _FRESH - self._settings.grace)

    def _check_losses(self, watch: Watch, now: float) -> None:
        gaps = [gap for gap in self._checkpoints.gaps() if gap.noticed_at > now - _LOSS_SHOWN]
        if gaps and Monitor.LOST_OFFSETS not in self._settings.disabled:
            lost = sum(gap.end - gap.start for gap in gaps)
            topics = ", ".join(sorted({gap.topic for gap in gaps}))
            summary = f"{lost:,} offsets of {topics} left Kafka before they were read"
            watch.see(_LOSS, summary, int(gaps[0].noticed_at))
        elif alert := watch.find(_LOSS):
            watch.resolve(alert, int(now))
