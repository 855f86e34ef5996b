"""How long data takes to show, through `run` with default settings."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import httpx

from bench import streams
from bench.inputs import Workshop
from bench.verdict import Verdict
from stream import api
from tests.support.command import Cli
from tests.support.waiting import free_port, wait_until

_UPLOADS = 17


def delays(workshop: Workshop, records: int) -> Iterator[Verdict]:
    topic, port = workshop.kafka.topic(), free_port()
    url, cli = f"http://127.0.0.1:{port}", Cli(workshop.new_folder("freshness"))
    run = cli.start("run", "--brokers", workshop.kafka.address, "--topic", topic, "--port", port)

    def shown(dataset: str, granularity: str = "all") -> list[int]:
        reply = http.get(f"{dataset}/profiles", params={"granularity": granularity})
        return [profile["records"] for profile in reply.json().get("profiles", [])]

    with closing(httpx.Client(base_url=f"{url}/api/v1/datasets", trust_env=False)) as http:
        try:
            # The second is sent just after a checkpoint, and so waits the longest.
            for count in 1, 2:
                start = time.perf_counter()
                workshop.kafka.produce(topic, [{"price": count}])
                wait_until(lambda n=count: shown(topic) == [n], ignoring=httpx.ConnectError)
            seconds = time.perf_counter() - start
            yield Verdict("from Kafka to the query API: seconds", seconds, at_most=60)

            profile = api.profile(islice(streams.flat(), 1000), timestamp=time.time())
            start = time.perf_counter()
            for _ in range(_UPLOADS):
                api.upload(profile, dataset_id="uploads", endpoint=url, api_key="any")
            for granularity in "hour", "day", "week":
                wait_until(lambda by=granularity: shown("uploads", by) == [1000 * _UPLOADS])
            seconds = time.perf_counter() - start
            yield Verdict(f"{_UPLOADS} uploads, until shown as one: seconds", seconds, at_most=5)
        finally:
            run.stop()
