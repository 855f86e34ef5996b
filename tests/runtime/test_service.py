import socket
from contextlib import ExitStack

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from stream.config.root import Config
from stream.config.serve import Serve
from stream.config.store import Retention
from stream.errors import Refused
from stream.runtime.http import listen_for_api
from stream.runtime.roles import Role
from stream.runtime.service import Service
from stream.runtime.watch import StoreProbe
from stream.store.connection import Store
from stream.web.metrics import COUNTERS, GAUGES, PREFIX
from stream.web.overview import live_instances, overview
from tests.store.writer import Writer
from tests.support.waiting import wait_until

KEY = "0123456789.a-key-for-the-tests"


@pytest.fixture
def start(store):
    with ExitStack() as stack:

        def start(*roles, **settings):
            config = Config.model_validate({"serve": {"port": 0}} | settings)
            service = Service(roles, config, store)
            stack.enter_context(service.running())
            return service

        yield start


def get(service, path):
    return httpx.get(service.health_url + path, timeout=60)


def reasons(service):
    return " ".join(get(service, "/readyz").json()["reasons"])


def wait_until_ready(service):
    wait_until(lambda: get(service, "/readyz").status_code == 200)


def samples(service):
    """{(name, label values in the order of their names): value}"""
    return {
        (sample.name.removeprefix(PREFIX), *dict(sorted(sample.labels.items())).values()): (
            sample.value
        )
        for family in text_string_to_metric_families(get(service, "/metrics").text)
        for sample in family.samples
    }


def test_without_its_store_a_process_is_alive_and_not_ready_and_then_recovers(start, valkey, kafka):
    topic = kafka.topic()
    datasets = {"orders": {"topics": [topic]}}
    service = start(*Role, kafka=kafka.settings(), datasets=datasets, checkpoint_interval=0.1)
    wait_until_ready(service)

    valkey.stop()
    wait_until(lambda: f"the store at {valkey.url} is unavailable" in reasons(service))
    kafka.produce(topic, [{"a": 1}] * 3)
    assert get(service, "/readyz").status_code == 503
    assert get(service, "/healthz").status_code == 200
    wait_until(lambda: samples(service)["store_up",] == 0)

    valkey.start()
    wait_until_ready(service)
    wait_until(lambda: samples(service)["messages_total", "orders", "profiled"] == 3)


def test_a_process_starts_while_its_store_is_down(start, valkey):
    valkey.stop()
    service = start(Role.SERVE)
    assert "store" in reasons(service)
    valkey.start()
    wait_until_ready(service)


def test_a_store_that_hangs_is_unknown_within_ten_seconds_of_its_last_answer(store):
    now = 0
    probe = StoreProbe(store, lambda: now)
    probe.step()
    assert probe.memory.used > 0
    now = 10
    assert probe.memory is None


def test_a_store_that_may_evict_is_refused_at_the_start(start_valkey):
    store = Store(start_valkey("maxmemory-policy allkeys-lru").url)
    with pytest.raises(Refused, match="noeviction"):
        Service([Role.SERVE], Config(), store)


def test_every_declared_metric_is_served_and_none_holds_a_value(start, valkey, kafka, tmp_path):
    valkey.client.config_set("maxmemory", "1gb")
    topic = kafka.topic()
    kafka.produce(topic, [{"region": "atlantis"}] * 4 + [b"atlantis"])
    service = start(
        *Role,
        kafka=kafka.settings(),
        datasets={"orders": {"topics": [topic], "segments": ["region"]}},
        sinks={"archive": {"type": "files", "url": str(tmp_path), "interval": "1000d"}},
        checkpoint_interval=0.1,
    )

    wait_until(lambda: {key[0] for key in samples(service)} >= GAUGES.keys() | COUNTERS.keys())
    wait_until(lambda: samples(service)["stored_offset", "orders", "0", topic] == 5)
    found = samples(service)
    assert found["messages_total", "orders", "profiled"] == 4
    assert found["messages_total", "orders", "skipped/unparseable"] == 1
    assert found["lag", "orders", "0", topic] == 0
    assert get(service, "/status").json()["consumer"]["checkpoints"]["accepted"] > 0
    assert "atlantis" not in get(service, "/metrics").text + get(service, "/status").text


def test_a_sink_that_fails_is_named_and_holds_up_no_other(start, store, tmp_path):
    Writer(store, sinks=["broken", "good"]).write({(0, "eu"): 5})
    (tmp_path / "file").touch()
    sinks = {
        "broken": {"type": "files", "url": str(tmp_path / "file" / "folder")},
        "good": {"type": "files", "url": str(tmp_path / "good")},
    }
    Writer(store).merge()
    service = start(Role.SINK, datasets={"orders": {}}, sinks=sinks)

    wait_until(lambda: "sink:broken" in reasons(service))
    wait_until(lambda: samples(service)["delivered_total", "orders", "good"] == 1)
    assert get(service, "/healthz").status_code == 200
    wait_until(lambda: "sink:broken" in " ".join(overview(store, Retention()).problems))


def test_with_keys_the_api_port_shows_liveness_to_all_and_the_rest_to_key_holders(start):
    service = start(Role.SERVE, serve={"port": 0, "api_keys": [KEY]})

    def code(path, **headers):
        return httpx.get(service.serve_url + path, headers=headers).status_code

    assert code("/healthz") == 200
    assert {code("/readyz"), code("/status"), code("/metrics")} == {401}
    assert code("/metrics", **{"X-API-Key": KEY}) == 200


def test_processes_on_one_machine_get_their_own_ports_and_are_listed_while_they_run(store):
    services = [Service([Role.SINK], Config(), store) for _ in range(2)]
    with services[0].running(), services[1].running():
        wait_until(lambda: len(live_instances(store)) == 2)
        urls = {instance.health_url for instance in live_instances(store)}
        assert urls == {service.health_url for service in services}
        assert len(urls) == 2

    assert live_instances(store) == []


def test_a_port_that_was_asked_for_and_is_taken_is_refused_by_name(start):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(Refused, match=r"serve\.port"),
    ):
        start(Role.SERVE, serve={"port": taken.getsockname()[1]})


def test_the_default_port_gives_way_when_it_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        by_default = Serve.model_construct(_fields_set=set(), port=port)
        with listen_for_api(by_default) as listener:
            assert listener.getsockname()[1] != port
