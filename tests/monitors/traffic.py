"""Generated hours of 20 columns, and a replay of hours before the monitors."""

import math

import numpy as np
import pandas as pd

from stream.clock import DAY, HOUR
from stream.config.monitors import Monitors
from stream.profile.keys import UNSEGMENTED
from stream.profile.profile import Profile
from stream.quality.alerts import Watch
from stream.quality.monitors.judge import Hearing, note_volumes
from stream.quality.monitors.readings import take_reading
from tests.support.profiles import profile_of

MONDAY = 1_704_067_200  # 2024-01-01
NOTHING = take_reading(Profile())


def hour_of_orders(seed, hour, size=1000):
    """Volume, a mean, a null rate and a mix follow the daily cycle; one mean wanders by hour."""
    random = np.random.default_rng([seed, hour // HOUR])
    cycle = math.cos(2 * math.pi * (hour % DAY - 15 * HOUR) / DAY)
    n = random.poisson(size * (1 + 0.6 * cycle) * random.lognormal(0, 0.05))
    elapsed = hour - MONDAY + np.sort(random.uniform(0, HOUR, n))

    def pick(values, weights):
        return random.choice(values, n, p=np.divide(weights, sum(weights)))

    def with_nulls(values, share):
        return np.where(random.random(n) < share, np.nan, values)

    return pd.DataFrame(
        {
            "ticket": (elapsed * 100).astype(int),
            "token": np.char.mod("%x", random.integers(2**62, size=n)),
            "created": ((MONDAY + elapsed) * 1000).astype(int),
            "booked": str(np.datetime64(hour, "s"))[:10],
            "odometer": elapsed / 60 + random.normal(0, 500, n),
            "customer": random.integers(50_000, size=n),
            "price": with_nulls(random.lognormal(3.8, 0.7, n).round(2), 0.01),
            "weight": random.normal(50, 10, n),
            "temperature": random.normal(15 + 4 * cycle, 5, n),
            "latency": random.exponential(100 * random.lognormal(0, 0.1), n),
            "score": random.random(n),
            "discount": with_nulls(random.uniform(0, 30, n).round(1), 0.7 + 0.1 * cycle),
            "quantity": 1 + random.poisson(1.2, n),
            "status": pick([200, 404, 500], [97, 2.5, 0.5]),
            "region": pick(["us", "eu", "apac", "latam"], [40, 32, 20, 8]),
            "channel": pick(["web", "ios", "phone"], [55 + 20 * cycle, 40, 5]),
            "sku": pick([f"SKU-{rank}" for rank in range(80)], 1 / np.arange(1, 81)),
            "currency": "EUR",
            "gift": random.random(n) < 0.07,
            "returning": random.random(n) < 0.6,
        }
    )


def lines_of(frame):
    return frame.to_json(orient="records", lines=True).encode().splitlines() if len(frame) else []


def reading_of(frame):
    return take_reading(profile_of(lines_of(frame))) if len(frame) else NOTHING


class Replay:
    """Shows hours to the monitors in turn, as the worker would."""

    def __init__(self, **settings):
        self.watch = Watch()
        self.settings = Monitors(**settings)
        self.readings = {UNSEGMENTED: {}}

    def show(self, hour, total, segments=None, full=True):
        """Returns the alerts that the hour raised."""
        for segment, reading in {UNSEGMENTED: total, **(segments or {})}.items():
            self.readings.setdefault(segment, {})[hour] = reading
        Hearing(self.watch, self.settings, self.readings, hour, full).hold()
        if full:
            self.watch.open_from = hour + HOUR
            latest = {part: {hour: known[hour]} for part, known in self.readings.items()}
            note_volumes(self.watch, latest)
        return [notice.alert for notice in self.watch.announce(hour) if notice.alert.until is None]
