"""Whether the topics have gone quiet. End offsets tell, so lag and backfills play no part."""

from stream.clock import DAY, HOUR, WEEK
from stream.config.monitors import Monitor, Monitors
from stream.profile.keys import Granularity
from stream.quality.alerts import Pulse, Subject, Watch
from stream.quality.monitors.baseline import Baseline, recurring
from stream.quality.words import duration

SILENCE = Subject(Monitor.SILENCE)
_SHORTEST = 600
_LONGEST_ALLOWANCE = 6 * HOUR
_FIRST_GUESS = 1300
"""The usual pause until an hour has been watched. It lets an hourly batch through."""


def listen(watch: Watch, settings: Monitors, end_offsets: int, now: float) -> None:
    """Takes in the sum of the end offsets of all the dataset's partitions."""
    pulse, alert = watch.pulse, watch.find(SILENCE)
    heard = end_offsets != pulse.end_offsets
    if heard:
        pulse.end_offsets, pulse.heard_at = end_offsets, now
    pause, hour = now - pulse.heard_at, Granularity.HOUR.floor(int(now))
    pulse.pauses[hour] = max(pulse.pauses.get(hour, 0), int(pause))
    pulse.pauses = {at: seconds for at, seconds in pulse.pauses.items() if at > now - WEEK - DAY}

    if alert and (heard or Monitor.SILENCE in settings.disabled):
        watch.resolve(alert, int(now))
    limit = _allowance(pulse, hour) if settings.max_silence is None else settings.max_silence
    if Monitor.SILENCE not in settings.disabled and not heard and (alert or pause > limit):
        summary = f"no message for {duration(pause)}"
        watch.see(SILENCE, summary, int(pulse.heard_at))  # it began with the last message
        watch.see(SILENCE, summary, int(now))


def was_silent(watch: Watch, hour: int) -> bool:
    """Whether an alert of silence covers some of an hour."""
    alerts = (alert for alert in watch.firing + watch.recent if alert.subject == SILENCE)
    return any(a.since < hour + HOUR and (a.until or a.last_seen) > hour for a in alerts)


def _allowance(pulse: Pulse, hour: int) -> float:
    earlier = Baseline(pulse.pauses, hour, end=Granularity.HOUR.floor(int(pulse.heard_at)))
    days = range(hour - WEEK, hour, DAY)
    by_day = {
        day: max(pause for at, pause in earlier.near_hours.items() if abs(at - day) <= HOUR)
        for day in days
        if day in earlier.same_hour
    }
    if by_day:
        usual = max(recurring(list(by_day.values())), by_day.get(hour - WEEK, 0))
    else:
        usual = max(earlier.week.values(), default=_FIRST_GUESS)
    return usual + min(max(2 * usual, _SHORTEST), _LONGEST_ALLOWANCE)
