"""The product as users install it: into a clean environment, with no checkout in sight."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.encoded import as_avro, as_protobuf
from tests.support.examples import EXAMPLES
from tests.support.kafka import unique
from tests.support.waiting import free_port, wait_until

ROOT = Path(__file__).parents[2]
UV = ROOT / ".tools" / "uv" / "bin" / "uv"
ORDERS = [{"id": n, "region": ["eu", "us"][n % 2]} for n in range(40)]
LOCAL_SPARK = (
    "--master local[1] --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=2"
)


class Installed:
    def __init__(self, folder, source):
        self.folder, self._source = folder, source
        self.python = folder / "venv" / "bin" / "python"
        self.command = self.python.with_name("streamprofile")
        self.run(UV, "venv", "-q", "--python", sys.executable, folder / "venv")
        self.add()

    def add(self, *extras):
        wanted = f"streamprofile[{','.join(extras)}] @ {self._source}"
        pinned = ["-c", ROOT / "requirements.lock"]
        self.run(UV, "pip", "install", "-q", "--python", self.python, *pinned, wanted)

    def run(self, *command, **env):
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def highest_id(self, kafka, values, **dataset):
        """Through `run --drain` and `show`."""
        topic, config = kafka.topic(), self.folder / "config.json"
        kafka.produce(topic, values)
        datasets = {topic: {"topics": [topic], **dataset}}
        config.write_text(json.dumps({"kafka": kafka.settings(), "datasets": datasets}))
        self.run(self.command, "run", "-c", config, "--drain")
        shown = json.loads(self.run(self.command, "show", "-c", config, topic, "--json"))
        return shown["profiles"][0]["columns"]["id"]["max"]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(source, marks=pytest.mark.xdist_group(source)) for source in ("wheel", "git")
    ],
)
def installed(request, tmp_path_factory):
    """Both come from the last commit, so a file that was never added is missed here too."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "git":
        return Installed(folder, f"git+{ROOT.as_uri()}")
    subprocess.run(["git", "clone", "-q", ROOT, folder / "clone"], check=True)
    subprocess.run([UV, "build", "-q", "-o", folder, folder / "clone"], check=True)
    return Installed(folder, next(folder.glob("*.whl")).as_uri())


def test_the_demo_commits_a_transaction_with_no_extras(installed):
    command = [installed.command, "demo", "--duration", "120", "--port", str(free_port())]
    with subprocess.Popen(command, cwd=installed.folder, stdout=subprocess.PIPE, text=True) as demo:
        committed = any(re.search(r"\b[1-9]\d* transactions committed", at) for at in demo.stdout)
        demo.terminate()
        demo.communicate()
    assert committed
    assert demo.returncode == 0


def test_the_registry_extra(installed, kafka, registry):
    installed.add("registry")
    values = as_avro(ORDERS[:20], registry).values + as_protobuf(ORDERS[20:], registry).values
    assert installed.highest_id(kafka, values, schema_registry=registry.url) == 39


def test_the_protoc_extra(installed, kafka):
    installed.add("protoc")
    schema = installed.folder / "order.proto"
    schema.write_text('syntax = "proto3"; message Order { int64 id = 1; }')
    assert installed.highest_id(kafka, [b"\x08\x27"], schema_file=str(schema)) == 39


def test_the_faust_extra(installed, kafka):
    installed.add("faust")
    topic, port = kafka.topic(), str(free_port())
    kafka.produce(topic, ORDERS)
    env = {"APP": unique("shop"), "BROKER": f"kafka://{kafka.address}", "TOPIC": topic}
    options = ["--web-bind", "127.0.0.1", "--web-host", "127.0.0.1", "--web-port", port]
    command = [installed.python, EXAMPLES / "profile_in_faust.py", "worker", *options]
    url = f"http://127.0.0.1:{port}/streamprofile/api/v1/datasets/{topic}/profiles?granularity=all"

    def counted():
        assert worker.poll() is None
        profiles = httpx.get(url, trust_env=False).json().get("profiles", [])
        return [profile["records"] for profile in profiles] == [len(ORDERS)]

    with subprocess.Popen(command, cwd=installed.folder, env=os.environ | env) as worker:
        try:
            wait_until(counted, 120, (httpx.TransportError,))
        finally:
            worker.terminate()


def test_the_spark_extra(installed, server):
    installed.add("spark")
    installed.run(
        installed.python,
        EXAMPLES / "profile_in_spark.py",
        WHYLABS_API_ENDPOINT=server.url,
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=str(installed.python),
        PYSPARK_SUBMIT_ARGS=f"{LOCAL_SPARK} pyspark-shell",
    )
    assert server.records("orders") == 3000
