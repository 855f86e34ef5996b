"""A Faust app that also profiles the topic which it reads.

python examples/profile_in_faust.py worker --web-bind 127.0.0.1

The dashboard is then at http://localhost:6066/streamprofile/.
"""

import os

import faust

from stream.faust import add_profiling

app = faust.App(os.getenv("APP", "shop"), broker=os.getenv("BROKER", "kafka://localhost:9092"))
add_profiling(app, {"checkpoint_interval": "2s"}, segments=["region"])


@app.agent(app.topic(os.getenv("TOPIC", "orders")))
async def ship(orders):
    async for order in orders:
        print("shipping", order["id"])


if __name__ == "__main__":
    app.main()
