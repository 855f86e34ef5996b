"""Each role, as a real process, with its store killed and brought back."""

import httpx

from stream.store.keys import DatasetKeys, Namespace
from stream.store.queries import Query, read_profiles
from tests.support.waiting import free_port, wait_until

LONG_AGO_MS = 1_700_000_000_000


def test_every_role_stays_alive_names_the_store_and_recovers_by_itself(cli, kafka, valkey, store):
    def ask(path):
        return [httpx.get(f"http://127.0.0.1:{port}{path}", timeout=30) for port in ports.values()]

    def all_ready():
        return all(reply.is_success for reply in ask("/readyz"))

    def all_name_the_store():
        return all(r.status_code == 503 and store.address in r.text for r in ask("/readyz"))

    def received():
        keys = DatasetKeys("orders", Namespace.UPLOADED)
        return read_profiles(store, keys, Query()).report.totals.records

    topic, api_port = kafka.topic(), free_port()
    sink = {"type": "whylabs", "endpoint": f"http://127.0.0.1:{api_port}", "api_key": "any"}
    config = cli.config(
        {
            "kafka": kafka.settings(),
            "store": valkey.url,
            "checkpoint_interval": 1,
            "datasets": {"orders": {"topics": [topic]}},
            "sinks": {"own": sink | {"interval": 1, "grace": 0}},
            "serve": {"port": api_port},
        }
    )
    ports = {role: free_port() for role in ("serve", "consume", "sink")}
    for role, port in ports.items():
        cli.start(role, "-c", config, "--health-port", port)
    kafka.produce(topic, [{"price": 1}] * 5, timestamp=LONG_AGO_MS)
    wait_until(all_ready, timeout=180, ignoring=httpx.ConnectError)
    wait_until(lambda: received() == 5)

    valkey.stop()
    wait_until(all_name_the_store, timeout=10)
    kafka.produce(topic, [{"price": 2}] * 7, timestamp=LONG_AGO_MS)
    assert [reply.status_code for reply in ask("/healthz")] == [200, 200, 200]

    valkey.start()
    wait_until(all_ready)
    wait_until(lambda: received() == 12)
