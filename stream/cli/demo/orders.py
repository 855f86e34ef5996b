"""A shop's orders: a daily cycle, a little ordinary dirt, and one incident."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

from stream.clock import DAY, HOUR

HISTORY = 7 * DAY
INCIDENT_REGION = "eu"

_ORDERS_AN_HOUR = 1200
_BUSIEST_TIME = 15 * HOUR
_REGIONS = {"us": 40, "eu": 32, "apac": 20, "latam": 8}
_CHANNELS = {"web": 55, "ios": 25, "android": 17, "phone": 3}
_METHODS = {"card": 68, "wallet": 22, "invoice": 10}
_PRODUCTS = {f"SKU-{rank:03}": 1000 // rank for rank in range(1, 81)}
_COUPONS = {"WELCOME10": 6, "FREESHIP": 3, "VIP20": 1}


def incident(now: float) -> range:
    """The four whole hours, in epoch seconds, in which one region's prices are mostly null."""
    hour = int(now // HOUR * HOUR)
    return range(hour - 9 * HOUR, hour - 5 * HOUR)


def orders(start: float, broken: range) -> Iterator[dict[str, Any]]:
    """Orders from `start` on, in order of time and without end. The same for the same start."""
    random = Random(start)
    moment = start
    while True:
        moment += random.expovariate(_orders_a_second(moment))
        order = _order(random, moment)
        in_incident = order["region"] == INCIDENT_REGION and int(moment) in broken
        if random.random() < (0.8 if in_incident else 0.003):
            order["price"] = None
        yield order


def _orders_a_second(moment: float) -> float:
    cycle = math.cos(2 * math.pi * (moment - _BUSIEST_TIME) / DAY)
    return _ORDERS_AN_HOUR / HOUR * (1 + 0.6 * cycle)


def _order(random: Random, moment: float) -> dict[str, Any]:
    def pick(weights: dict[str, int]) -> str:
        return random.choices(list(weights), list(weights.values()))[0]

    order = {
        "order_id": f"{random.getrandbits(48):012x}",
        "ts": int(moment * 1000),
        "region": pick(_REGIONS),
        "channel": pick(_CHANNELS),
        "price": round(random.lognormvariate(3.8, 0.7), 2),
        "gift": random.random() < 0.07,
        "customer": {"id": random.randrange(50_000), "returning": random.random() < 0.6},
        "payment": {"method": pick(_METHODS)},
        "lines": [
            {"sku": pick(_PRODUCTS), "quantity": 1 + int(random.expovariate(1.2))}
            for _ in range(1 + int(random.expovariate(1)))
        ],
    }
    if random.random() < 0.15:
        order["coupon"] = pick(_COUPONS)
    return order
