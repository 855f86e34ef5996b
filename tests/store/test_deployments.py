"""The same work on each way of running Redis."""

import shutil
import subprocess
import time
from contextlib import closing

import pytest

from stream.clock import DAY
from stream.config.root import Config
from stream.errors import Refused, Unavailable
from stream.store.admission import StoreAdmission
from stream.store.catalog import list_datasets
from stream.store.checkpoints import Checkpoints, Move
from stream.store.connection import Store
from stream.store.merger import Merger
from stream.store.references import References
from stream.store.uploads import Uploads
from tests.store.writer import ORDERS, Writer, profiles
from tests.support.needs import skip_without
from tests.support.serving import Server
from tests.support.waiting import free_port, wait_until
from tests.upload.calls import Transaction, file_of, reference_url, traces, upload, zip_of

ACL_RULES = "~streamprofile:* +@read +@write +@scripting +@connection -@dangerous +info"


def work_on(url):
    with closing(Store(url)) as store:
        writer = Writer(store, sinks=["platform"])
        for _ in range(2):
            writer.write({(0, "eu"): 1, (0, "us"): 2})
            writer.merger().step()
        assert writer.counts() == writer.pending("platform") == {(0, "eu"): 2, (0, "us"): 4}
        assert StoreAdmission(store, ORDERS).admit("columns", {0: ["a", "b"]}, 1) == {0: {"a"}}
        writer.now += 100 * DAY
        writer.merge()
        assert (writer.counts(), writer.total()) == ({}, 6)
        assert store.persists()
        assert store.memory().used > 0


def test_a_user_confined_to_our_keys(start_valkey):
    valkey = start_valkey(f"user app on >p@ss/word {ACL_RULES}")
    work_on(f"redis://app:p%40ss%2Fword@127.0.0.1:{valkey.port}/3")


def test_a_unix_socket(start_valkey):
    valkey = start_valkey("unixsocket socket")
    work_on(f"unix://{valkey.directory}/socket")


def test_tls_with_certificates_on_both_sides(start_valkey, tmp_path):
    binary = shutil.which("valkey-server") or shutil.which("redis-server")
    if not (binary and shutil.which("openssl")):
        skip_without("a server built with TLS", "install openssl and valkey-server or redis-server")
    certificate, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    start_valkey(
        f"tls-port {port}",
        f"tls-cert-file {certificate}",
        f"tls-key-file {key}",
        f"tls-ca-cert-file {certificate}",
        binary=binary,
    )
    url = f"rediss://127.0.0.1:{port}?ssl_certfile={certificate}&ssl_keyfile={key}"
    with pytest.raises(Unavailable, match="certificate verify failed"):
        Store(url).call("PING")
    work_on(f"{url}&ssl_ca_certs={certificate}")


@pytest.fixture
def cluster(start_valkey):
    buses = [free_port() for _ in range(3)]
    user = f"user app on >secret {ACL_RULES} +cluster|slots"
    nodes = [start_valkey("cluster-enabled yes", f"cluster-port {bus}", user) for bus in buses]
    for node, bus, first in zip(nodes, buses, (0, 5462, 10924), strict=True):
        node.client.execute_command("CLUSTER ADDSLOTSRANGE", first, min(first + 5461, 16383))
        nodes[0].client.execute_command("CLUSTER MEET", "127.0.0.1", node.port, bus)
    wait_until(lambda: all(node.client.cluster("info")["cluster_state"] == "ok" for node in nodes))
    return nodes


def test_a_cluster(cluster):
    url = f"redis+cluster://app:secret@127.0.0.1:{cluster[0].port}"
    work_on(url)

    store = Store(url)
    for name in "abcdefgh":
        Checkpoints(store, name).commit(0, [Move(name, "id", 0, None, 1)], profiles({(0, None): 1}))
    Writer(store).merge()
    assert [dataset.unmerged for dataset in list_datasets(store)] == [0] * 9
    assert all(node.client.keys("*:totals") for node in cluster)

    with pytest.raises(Refused, match="password"):
        Store(url.replace("secret", "wrong")).call("PING")
    with pytest.raises(Refused, match=r"redis\+cluster://"):
        Store(cluster[0].url).call("PING")

    for node in cluster:
        node.stop()
    with pytest.raises(Unavailable):
        list_datasets(store)
    for node in cluster:
        node.start()
    assert wait_until(lambda: Writer(store).total(), ignoring=(Unavailable,)) == 6

    cluster[2].client.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(Refused, match="may evict"):
        store.memory()


def test_uploads_on_a_cluster(cluster):
    url = f"redis+cluster://app:secret@127.0.0.1:{cluster[0].port}"
    with closing(Store(url)) as store, Server(Config(), store) as server:
        traced = file_of(1, {"whylabs.traceId": "t"})
        upload(server, traced).raise_for_status()
        committed, aborted = Transaction(server), Transaction(server)
        committed.upload(zip_of(traced, file_of(2, region="eu"))).raise_for_status()
        aborted.upload(file_of(8)).raise_for_status()
        assert len(committed.status().json()["files"]) == 1
        committed.commit().raise_for_status()
        aborted.abort().raise_for_status()
        for alias_taken_again in (file_of(16), file_of(32)):
            server.http.put(reference_url(server, "training"), content=alias_taken_again)
        Merger(store, Config().retention).drain()

        assert (server.records("orders"), len(traces(server, "t"))) == (4, 2)
        assert References(store, "orders").load("training")[()].records == 32
        assert Uploads(store, "orders", time.time).not_yet_added(["a", "b"]) == ["a", "b"]
    assert not any(node.client.keys("*:piece:*") for node in cluster)


def test_sentinel_and_a_failover(start_valkey):
    user = f"user app on >secret {ACL_RULES}"
    primary = start_valkey(user, "repl-diskless-sync-delay 0")
    replica = start_valkey(user, f"replicaof 127.0.0.1 {primary.port}")
    wait_until(lambda: replica.client.info()["master_link_status"] == "up")
    sentinel = start_valkey(
        f"sentinel monitor main 127.0.0.1 {primary.port} 1",
        "sentinel down-after-milliseconds main 1000",
        "sentinel failover-timeout main 3000",
        "user watcher on >other +@all",
    )
    url = (
        f"redis+sentinel://app:secret@127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}/main/2"
        "?sentinel_username=watcher&sentinel_password=other"
    )
    work_on(url)
    with pytest.raises(Refused, match=r"redis\+sentinel://"):
        Store(sentinel.url).call("PING")

    writer = Writer(Store(url))
    writer.write({(1, "eu"): 1})
    written = primary.client.info()["master_repl_offset"]
    wait_until(lambda: replica.client.info()["master_repl_offset"] >= written)
    wait_until(lambda: sentinel.client.sentinel_slaves("main"))
    primary.stop()
    assert wait_until(writer.total, ignoring=(Unavailable,)) == 7
    writer.write({(1, "eu"): 1})
    assert writer.total() == 8
