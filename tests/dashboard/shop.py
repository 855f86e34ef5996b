"""Two days of a small shop's orders, with one bad hour, in the store."""

from stream.clock import DAY, HOUR
from stream.config.dataset import Dataset
from stream.profile.profiler import Profiler
from stream.quality.inspectors import inspectors_for
from tests.store.writer import MONDAY, Writer
from tests.support.profiles import batch_of

NOW = MONDAY + 2 * DAY - 1
BAD_HOUR = 34  # Tuesday, 10:00
SETTINGS = {
    "time_field": "ts",
    "segments": ["region"],
    "rules": {"has-price": {"field": "price", "required": True}},
}
KEY = "a-key-that-is-long-enough"
ORDERS = "/api/v1/datasets/orders"


def orders():
    """Ten an hour in each of two regions, dearer on Tuesday. In the bad hour eu has no prices."""
    return [
        {
            "ts": MONDAY + hour * HOUR,
            "region": region,
            "price": None if (hour, region) == (BAD_HOUR, "eu") else n + 5 * (hour // 24),
            "channel": "web" if n < 7 else "app",
            "gift": n == 0,
            "email": f"buyer{n}@shop.example",
        }
        for hour in range(48)
        for region in ("eu", "us")
        for n in range(10)
    ]


def store_records(store, records, now=NOW, **settings):
    dataset = Dataset(**SETTINGS | settings)
    profiler = Profiler(dataset, clock=lambda: now, inspectors=inspectors_for(dataset))
    profiler.add(batch_of(records))
    writer = Writer(store)
    writer.now = now
    writer.commit(profiler.drain())
    return writer


def get(server, route, **params):
    params = {name.rstrip("_"): value for name, value in params.items()}
    return server.http.get(f"{ORDERS}/{route}", params=params).raise_for_status().json()
