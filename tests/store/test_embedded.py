import stat
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from stream.config.root import Config
from stream.errors import Refused, Unavailable
from stream.store.opening import open_store
from tests.support.waiting import wait_until

OWNER = """
import sys
from stream.config.root import Config
from stream.store.opening import open_store

with open_store(Config(embedded={"directory": sys.argv[1]})) as store:
    store.call("SET", "kept", "yes")
    print(store.call("INFO")["process_id"], flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def config(tmp_path):
    directory = tmp_path / "with 'spaces' and a name too long for a socket" / ("x" * 100)
    return Config(embedded={"directory": directory, "max_memory": "64MiB"})


def server_of(store):
    return psutil.Process(store.call("INFO")["process_id"])


def start_owner(config):
    command = [sys.executable, "-c", OWNER, config.embedded.path]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_data_outlasts_the_server_which_stops_with_its_last_user(config):
    with open_store(config) as first:
        first.call("SET", "kept", "yes")
        processes = [server_of(first), server_of(first).parent()]
    wait_until(lambda: not any(process.is_running() for process in processes))
    with open_store(config, create=False) as second:
        assert second.call("GET", "kept") == b"yes"


def test_it_is_private_persistent_and_limited(config):
    with open_store(config) as store:
        socket_folder = Path(store.url.removeprefix("unix://")).parent
        for folder in (config.embedded.path, socket_folder):
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert server_of(store).net_connections("inet") == []
        assert store.persists()
        assert store.memory().limit == 64 * 2**20
    wait_until(lambda: not socket_folder.exists())


def test_the_server_stays_for_others_when_the_one_who_started_it_leaves(config):
    with ExitStack() as starter:
        starter.enter_context(open_store(config))
        with open_store(config) as store:
            server = server_of(store)
            starter.close()
            assert server_of(store) == server


def test_processes_that_start_together_share_one_server(config):
    with ExitStack() as stack:
        owners = [stack.enter_context(start_owner(config)) for _ in range(3)]
        assert len({int(owner.stdout.readline()) for owner in owners}) == 1


def test_a_killed_owner_leaves_no_process_and_loses_no_data(config):
    with start_owner(config) as owner:
        server = psutil.Process(int(owner.stdout.readline()))
        processes = [server, server.parent()]
        owner.kill()
    wait_until(lambda: all(map(has_ended, processes)))
    with open_store(config) as store:
        assert store.call("GET", "kept") == b"yes"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_server_comes_back_with_its_data(config):
    with open_store(config) as store:
        store.call("SET", "kept", "yes")
        server_of(store).kill()
        assert wait_until(lambda: store.call("GET", "kept"), ignoring=(Unavailable,)) == b"yes"


def test_looking_does_not_create_a_store(config):
    with pytest.raises(Refused, match="no store yet"), open_store(config, create=False):
        pass
    assert not config.embedded.path.exists()


def test_damaged_files_point_to_the_log(config):
    with open_store(config) as store:
        store.call("SET", "kept", "yes")
    for file in config.embedded.path.glob("appendonlydir/*.incr.aof"):
        file.write_text("damaged\r\n" * 10)
    with pytest.raises(Refused, match=r"did not start.*valkey\.log"), open_store(config):
        pass


def test_a_directory_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    config = Config(embedded={"directory": tmp_path / "file" / "store"})
    with pytest.raises(Refused, match="cannot keep the embedded store in"), open_store(config):
        pass
