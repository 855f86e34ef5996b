from contextlib import closing

import pytest
from pydantic import ValidationError

from stream.config.root import Config
from stream.errors import Refused, Unavailable
from stream.store.connection import Store
from stream.store.keys import LAYOUT, DatasetKeys
from stream.store.scripts import Script
from tests.support.waiting import free_port


def test_a_store_that_is_down_is_unavailable_until_it_is_back(valkey, store):
    store.call("SET", "kept", "yes")
    valkey.stop()
    with pytest.raises(Unavailable, match=f"127.0.0.1:{valkey.port}"):
        store.call("PING")
    valkey.start()
    assert store.call("GET", "kept") == b"yes"


def test_an_address_that_moves_to_a_new_primary_is_followed(start_valkey, tmp_path):
    old, new = start_valkey("unixsocket socket"), start_valkey("unixsocket socket")
    address = tmp_path / "s"  # a link stands in for the host name of a managed service
    address.symlink_to(old.directory / "socket")
    with closing(Store(f"unix://{address}")) as store:
        store.call("PING")
        old.client.replicaof("127.0.0.1", new.port)
        address.unlink()
        address.symlink_to(new.directory / "socket")

        with pytest.raises(Unavailable, match="read only"):
            store.run(Script("claim"), ["key"], ["token", 60_000])
        assert store.run(Script("claim"), ["key"], ["token", 60_000])


def test_a_command_whose_reply_never_comes_is_not_sent_again(valkey):
    with closing(Store(f"{valkey.url}?socket_timeout=1")) as store:
        store.call("PING")
        connections = valkey.client.info()["total_connections_received"]
        with pytest.raises(Unavailable):
            store.call("BLPOP", "nothing", 0)
    assert valkey.client.info()["total_connections_received"] == connections


def test_scripts_run_again_after_the_server_forgot_them(valkey, store):
    claim = Script("claim")
    assert store.run(claim, ["key"], ["token", 60_000])
    valkey.client.script_flush()
    assert store.run(claim, ["key"], ["token", 60_000])


def test_a_full_store_runs_only_scripts_marked_for_it(valkey, store):
    valkey.fill()
    with pytest.raises(Unavailable, match="is full"):
        store.run(Script("claim"), ["key"], ["token", 60_000])
    assert store.run(Script("claim", when_full=True), ["key"], ["token", 60_000])


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_a_store_that_may_evict_is_refused(valkey, store, policy):
    valkey.client.config_set("maxmemory-policy", policy)
    with pytest.raises(Refused, match=f"{policy}.*noeviction"):
        store.call("PING")


def test_a_store_that_starts_to_evict_later_is_noticed(valkey, store):
    store.memory()
    valkey.client.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(Refused, match="may evict"):
        store.memory()


def test_a_later_layout_is_refused(valkey, store):
    valkey.client.set(LAYOUT, 2)
    with pytest.raises(Refused, match=r"layout 2.*upgrade"):
        store.call("PING")


def test_memory_is_nearly_full_past_four_fifths_of_the_limit(valkey, store):
    assert not store.memory().nearly_full
    valkey.client.set("ballast", bytes(20_000_000))
    used = store.memory().used
    valkey.client.config_set("maxmemory", int(used / 0.7))
    assert not store.memory().nearly_full
    valkey.client.config_set("maxmemory", int(used / 0.9))
    assert store.memory().nearly_full


def test_it_knows_whether_the_store_persists(valkey, store):
    assert store.persists()
    valkey.client.config_set("appendonly", "no")
    assert not store.persists()


def test_a_wrong_password_is_refused_without_being_shown(start_valkey):
    valkey = start_valkey("user app on >right ~* +@all")
    store = Store(f"redis://app:hunter2@127.0.0.1:{valkey.port}")
    with pytest.raises(Refused, match="password") as refusal:
        store.call("PING")
    assert "hunter2" not in str(refusal.value)


def test_a_user_who_may_not_run_scripts_is_told_so(start_valkey):
    valkey = start_valkey("user app on >right ~* +@all -@scripting")
    with pytest.raises(Refused, match=r"denies this user.*evalsha"):
        Store(f"redis://app:right@127.0.0.1:{valkey.port}").call("PING")


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2@127.0.0.1:{port}",
        "redis://127.0.0.1:{port}?password=hunter2",
        "redis://127.0.0.1:hunter2/x@127.0.0.1:{port}",
        "redis://127.0.0.1:hunter2?x@127.0.0.1:{port}",
        "redis://127.0.0.1:{port}?unknown=hunter2",
        "redis+cluster://:hunter2@127.0.0.1:{port}",
        "redis+sentinel://:hunter2@127.0.0.1:{port}/main?sentinel_password=hunter2",
        "redis+sentinel://:hunter2@127.0.0.1:{port}",
    ],
)
def test_no_error_shows_the_password(url):
    with pytest.raises((Refused, Unavailable)) as failure:
        Store(url.format(port=free_port())).call("PING")
    assert "hunter2" not in str(failure.value)


def test_a_url_of_another_kind_is_a_config_mistake():
    with pytest.raises(ValidationError, match="redis://"):
        Config(store="localhost:6379")


@pytest.mark.parametrize("name", ["", "a}b", "a/b", "a b", "a:b"])
def test_a_name_that_could_reach_into_other_keys_is_refused(name):
    with pytest.raises(Refused, match="cannot name a dataset"):
        DatasetKeys(name)
