import asyncio
import os
import ssl
import subprocess
import sys

import faust
import httpx
import pytest
import trustme
from aiohttp.test_utils import TestClient, TestServer

from stream.config.root import Config
from stream.consume.clients import kafka_settings
from stream.errors import Refused
from stream.faust import add_profiling
from stream.faust.pages import Pages, Upstream
from stream.faust.settings import config_for
from stream.store.keys import DatasetKeys
from stream.store.queries import Query, read_profiles
from tests.support.examples import EXAMPLES
from tests.support.kafka import unique
from tests.support.profiles import profile_of
from tests.support.waiting import free_port, wait_until

KEY = "0123456789.abcdefghijklmnop"
STORE = "redis://127.0.0.1:1"
LOGIN = {"username": "shop", "password": "correct horse"}


@pytest.fixture
def start_worker(kafka, tmp_path):
    """Runs a script as a real worker, and returns it, a client for its pages, and its log."""
    workers, log = [], tmp_path / "worker.log"

    def start(script, **env):
        port = free_port()
        options = ["--web-bind", "127.0.0.1", "--web-host", "127.0.0.1", "--web-port", str(port)]
        env = os.environ | {"APP": unique("shop"), "BROKER": f"kafka://{kafka.address}"} | env
        with log.open("ab") as output:
            command = [sys.executable, script, "worker", *options]
            workers.append(
                subprocess.Popen(command, cwd=tmp_path, env=env, stdout=output, stderr=output)
            )
        url = f"http://127.0.0.1:{port}/streamprofile/"
        return workers[-1], httpx.Client(base_url=url, timeout=60, trust_env=False), log

    yield start
    for worker in workers:
        worker.kill()
        worker.wait()
    print(log.read_text())


def eventually(worker, condition):
    wait_until(lambda: worker.poll() is not None or condition(), 120, (httpx.TransportError,))
    assert worker.poll() is None


def test_the_example_worker_profiles_its_topic_beside_its_agent(kafka, start_worker):
    topic = kafka.topic(partitions=2)
    orders = [{"id": n, "region": ["eu", "us"][n % 2]} for n in range(40)]
    kafka.produce(topic, orders)
    worker, pages, log = start_worker(EXAMPLES / "profile_in_faust.py", TOPIC=topic)

    def profiles():
        reply = pages.get(f"api/v1/datasets/{topic}/profiles?by_segment=true&granularity=all")
        return reply.json().get("profiles", [])

    eventually(worker, lambda: [profile["records"] for profile in profiles()] == [20, 20])
    eventually(worker, lambda: log.read_text().count("shipping") == 40)
    eventually(worker, lambda: pages.get("readyz").is_success)
    assert profiles()[0]["columns"].keys() == {"id", "region"}
    assert pages.get("healthz").json() == {"ok": True, "reasons": []}
    assert "<title>streamprofile" in pages.get("../streamprofile", follow_redirects=True).text
    assert pages.get("static/main.js").is_success
    assert pages.get("status", headers={"Host": "shop.example"}).status_code == 403
    worker.terminate()
    assert worker.wait(60) == 0


def test_a_stopping_worker_saves_what_it_has_read(kafka, valkey, store, start_worker, tmp_path):
    topic = kafka.topic()
    kafka.produce(topic, [{"id": n} for n in range(25)])
    config = {"store": valkey.url, "checkpoint_interval": "1h"}
    script = tmp_path / "shop.py"
    example = (EXAMPLES / "profile_in_faust.py").read_text()
    script.write_text(example.replace('{"checkpoint_interval": "2s"}', repr(config)))
    worker, pages, _ = start_worker(script, TOPIC=topic)

    def lags():
        consumer = pages.get("status").json().get("consumer") or {"partitions": []}
        return [partition["lag"] for partition in consumer["partitions"]]

    eventually(worker, lambda: lags() == [0])
    worker.terminate()
    assert worker.wait(60) == 0
    assert read_profiles(store, DatasetKeys(topic), Query()).report.totals.records == 25


def shop(**options):
    app = faust.App("shop", broker="kafka://127.0.0.1:1;kafka://[::1]", **options)

    async def idle(stream):
        pass

    app.agent(app.topic("orders", "refunds"), name="ship")(idle)
    app.agent(app.topic(pattern="clicks-.*"), name="count")(idle)
    app.agent(app.channel(), name="local")(idle)
    return app


def kafka_of(app, **config):
    return kafka_settings(config_for(app, Config(**config), {}))


def test_the_agents_topics_are_read_from_the_apps_brokers_in_another_group():
    config = config_for(shop(), Config(store=STORE), {"segments": ["region"]})
    topics = {name: dataset.topics for name, dataset in config.datasets.items()}
    assert topics == {"orders": ("orders",), "refunds": ("refunds",), "count": ("^clicks-.*",)}
    assert config.datasets["orders"].segments == ("region",)
    assert config.kafka == {
        "bootstrap.servers": "127.0.0.1:1,[::1]:9092",
        "group.id": "shop-streamprofile",
    }


def test_the_tags_of_faust_models_are_not_profiled():
    excluded = config_for(shop(), Config(), {}).datasets["orders"].exclude
    record = {"__faust": {"ns": "Order"}, "user": {"id": 1, "__faust": {"ns": "User"}}}
    assert profile_of([record], exclude=excluded).columns.keys() == {"user", "user.id"}


def test_the_apps_login_and_trust_carry_over_but_not_to_other_brokers():
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(context)
    login = faust.SASLCredentials(**LOGIN, mechanism="SCRAM-SHA-512", ssl_context=context)
    app = shop(broker_credentials=login)
    expected = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.username": "shop",
        "sasl.password": "correct horse",
        "ssl.ca.pem": authority.cert_pem.bytes().decode(),
        "enable.ssl.certificate.verification": "true",
        "ssl.endpoint.identification.algorithm": "https",
    }
    assert expected.items() <= kafka_of(app).items()
    assert "correct horse" not in repr(config_for(app, Config(), {}))
    assert not expected.keys() & kafka_of(app, kafka={"bootstrap.servers": "127.0.0.1:2"}).keys()
    assert kafka_of(shop(broker_credentials=context))["security.protocol"] == "SSL"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kafka_of(shop(), kafka={"group.id": "shop"}), "the app's own"),
        (lambda: kafka_of(shop(), sinks={"a": {"type": "files", "url": "x"}}), "need `store`"),
        (lambda: kafka_of(faust.App("idle")), "no agent"),
        (
            lambda: kafka_of(shop(broker_credentials=faust.auth.OAuthCredentials(oauth_cb=id))),
            "OAuth",
        ),
        (lambda: add_profiling(shop(), {"stor": STORE}), "stor: unknown key"),
        (lambda: add_profiling(shop(), segments=["email"]), "secret or personal"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(Refused, match=message):
        call()


def statuses(upstream, keyed, *requests):
    """Of an app that is set to bind widely, as by default, though it is served on loopback."""

    async def ask():
        app = shop()
        assert app.conf.web_bind == "0.0.0.0"
        Pages(app, keyed).upstream = upstream
        async with TestClient(TestServer(app.web.web_app, host="127.0.0.1")) as client:
            return [
                (await client.request(method, f"/streamprofile/{path}", headers=headers)).status
                for method, path, headers in requests
            ]

    return asyncio.run(ask())


def test_beyond_loopback_nothing_shows_without_keys(server):
    requests = ("GET", "api/v1/datasets", {}), ("GET", "", {}), ("GET", "healthz/../", {})
    assert statuses(Upstream(server.url, server.url), False, *requests) == [403] * 3


def test_a_key_opens_the_pages_for_reading_only(start_server):
    server, key = start_server(serve={"api_keys": [KEY]}), {"X-API-Key": KEY}
    requests = [
        ("GET", "api/v1/datasets", {}),
        ("GET", "api/v1/datasets", key),
        ("POST", "v1/transaction", key),
        ("POST", "api/v1/session", key),
    ]
    assert statuses(Upstream(server.url, server.url), True, *requests) == [401, 200, 405, 204]


def test_a_worker_that_is_still_starting_is_alive_but_not_ready():
    assert statuses(None, True, ("GET", "healthz", {}), ("GET", "readyz", {})) == [200, 503]
