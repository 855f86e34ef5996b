"""One Apache Kafka node on loopback, in a container or from its jars. It keeps its data."""

import hashlib
import os
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from filelock import FileLock

from tests.support.needs import skip_without
from tests.support.waiting import free_port, wait_until

IMAGE = "apache/kafka:4.1.0"
_POM = Path(__file__).with_name("kafka-pom.xml")
_TOOLS = Path(__file__).parents[2] / ".tools"
_JAVA = "java -Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
_QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    # Tests date their messages freely.
    "log.retention.ms": -1,
    "log.message.timestamp.after.max.ms": 2**62,
    # Quick rebalances, restarts and compaction.
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "group.consumer.min.heartbeat.interval.ms": 200,
    "group.consumer.heartbeat.interval.ms": 200,
    "group.consumer.min.session.timeout.ms": 10_000,
    "group.consumer.session.timeout.ms": 10_000,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.index.size.max.bytes": 1 << 20,
}


class Broker:
    """`listeners` adds ports by security protocol, such as `{"SASL_SSL": 9094}`."""

    bind = "127.0.0.1"

    def __init__(self, folder, port=None, listeners=None, settings=None):
        self.folder = Path(folder).resolve()
        self.ports = {"PLAINTEXT": port or free_port(), **(listeners or {})}
        self.address = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        self._settings = settings or {}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Returns once the broker answers. After `stop`, it is back with its data and ports."""
        self._write_properties()
        self._launch()
        try:
            wait_until(self._answers, timeout=180)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        """Kills the broker, as a crash would."""
        raise NotImplementedError

    def _launch(self):
        raise NotImplementedError

    def _running(self):
        raise NotImplementedError

    def _answers(self):
        if not self._running():
            raise RuntimeError(f"Kafka exited:\n{(self.folder / 'kafka.log').read_text()[-4000:]}")
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        try:
            return bool(admin.list_topics(timeout=0.5).brokers)
        except KafkaException:
            return False

    def _write_properties(self):
        def listeners(host):
            return ",".join(f"{name}://{host}:{port}" for name, port in self.ports.items())

        controller = f"127.0.0.1:{free_port()}"
        settings = _SETTINGS | {
            "log.dirs": "data",
            "controller.quorum.voters": f"1@{controller}",
            "listeners": f"{listeners(self.bind)},CONTROLLER://{controller}",
            "advertised.listeners": listeners("127.0.0.1"),
            "listener.security.protocol.map": ",".join(
                [f"{name}:{name}" for name in self.ports] + ["CONTROLLER:PLAINTEXT"]
            ),
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        lines = [f"{key}={value}\n" for key, value in (settings | self._settings).items()]
        (self.folder / "server.properties").write_text("".join(lines))

    def _command(self, class_path):
        java = f"{_JAVA} {_QUIET} -cp {shlex.quote(class_path)}"
        script = f"""
            exec >>kafka.log 2>&1
            [ -f data/meta.properties ] ||
                {java} kafka.tools.StorageTool format -t c3RyZWFtcHJvZmlsZS0wMQ -c server.properties
            exec {java} kafka.Kafka server.properties
        """
        return ["sh", "-ec", script]


class JarBroker(Broker):
    def stop(self):
        self.process.kill()
        self.process.wait()

    def _launch(self):
        self.process = subprocess.Popen(self._command(_class_path()), cwd=self.folder)

    def _running(self):
        return self.process.poll() is None


class ContainerBroker(Broker):
    bind = "0.0.0.0"  # inside the container; its ports are published on loopback only
    _container = None

    def stop(self):
        if self._container:
            self._container.stop()
            self._container = None

    def _launch(self):
        from testcontainers.core.container import DockerContainer

        container = DockerContainer(IMAGE, command=self._command("/opt/kafka/libs/*"))
        container.with_kwargs(user=f"{os.getuid()}:{os.getgid()}", working_dir="/broker")
        container.with_volume_mapping(str(self.folder), "/broker", "rw")
        for port in self.ports.values():
            container.with_bind_ports(port, ("127.0.0.1", port))
        self._container = container.start()

    def _running(self):
        container = self._container.get_wrapped_container()
        container.reload()
        return container.status != "exited"


def new_broker(folder, **options):
    """A broker, not yet started, of the kind that this machine can run."""
    if _docker_answers():
        return ContainerBroker(folder, **options)
    if not (shutil.which("java") and shutil.which("mvn")):
        skip_without("Apache Kafka", "start a Docker engine, or install Java 17+ and Maven")
    return JarBroker(folder, **options)


@cache
def _docker_answers():
    if not shutil.which("docker"):
        return False
    return subprocess.run(["docker", "info"], capture_output=True, timeout=60).returncode == 0


def _class_path():
    _TOOLS.mkdir(exist_ok=True)
    cached = _TOOLS / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:8]}.classpath"
    with FileLock(cached.with_suffix(".lock")):
        if not (cached.exists() and all(map(os.path.exists, cached.read_text().split(os.pathsep)))):
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
            maven = ["mvn", "-q", "-B", "-f", _POM, goal, f"-Dmdep.outputFile={cached}"]
            subprocess.run(maven, check=True)
        return cached.read_text()
