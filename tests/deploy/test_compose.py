import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.kafka import unique
from tests.support.waiting import free_port, wait_until


def test_every_port_is_on_loopback_and_every_server_has_a_health_check(compose_file):
    services = compose_file["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]

    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert [name for name in services if "healthcheck" not in services[name]] == ["traffic"]


def test_every_mounted_file_exists(compose_file):
    mounts = [
        m for service in compose_file["services"].values() for m in service.get("volumes", [])
    ]
    sources = [Path(mount["source"]) for mount in mounts if mount["type"] == "bind"]

    assert sources
    assert [source for source in sources if not source.exists()] == []


def test_its_own_commands_and_config_deliver_orders(compose_file, cli, kafka, start_valkey):
    """Only addresses and names change: there is one host here, and a broker shared with others."""
    services = compose_file["services"]
    valkey = start_valkey(*" ".join(services["redis"]["command"][1:]).split("--")[1:])
    topic, api_port = kafka.topic(partitions=2), free_port()
    (mount,) = services["serve"]["volumes"]
    config = cli.folder / "config.yaml"
    config.write_text(
        Path(mount["source"])
        .read_text()
        .replace("topics: [orders]", f"topics: [{topic}]")
        .replace("kafka:\n", f"kafka:\n  group.id: {unique('group')}\n")
    )
    local = {mount["target"]: str(config), "kafka:29092": kafka.address, "orders": topic}
    environment = services["serve"]["environment"] | {
        "KAFKA_BROKERS": kafka.address,
        "STORE_URL": valkey.url,
        "SERVE_URL": f"http://127.0.0.1:{api_port}",
        "LISTEN_HOST": "127.0.0.1",
    }

    def command_of(name):
        return [local.get(word, word) for word in services[name]["command"]]

    def is_healthy(name, port):
        _, _, *check = services[name]["healthcheck"]["test"]
        check = [word.replace("9464", str(port)) for word in check]
        return subprocess.run([sys.executable, *check], capture_output=True).returncode == 0

    health_ports = {name: free_port() for name in ("serve", "consume", "sink")}
    for name, port in health_ports.items():
        api = ["--port", api_port] if name == "serve" else []
        cli.start(*command_of(name), *api, "--health-port", port, env=environment)
    entrypoint = services["traffic"]["entrypoint"][1:]
    with subprocess.Popen([sys.executable, *entrypoint, *command_of("traffic")]) as traffic:
        try:
            wait_until(lambda: committed(health_ports["sink"]), 180, ignoring=httpx.TransportError)
        finally:
            traffic.terminate()

    assert traffic.returncode == 0
    for name, port in health_ports.items():
        wait_until(lambda name=name, port=port: is_healthy(name, port))
    received = cli.json("show", "-c", config, "orders-delivered", env=environment)
    assert received["profiles"][0]["records"] > 0


def committed(health_port):
    backlogs = httpx.get(f"http://127.0.0.1:{health_port}/status").json()["backlogs"]
    return any(sink["transactions"] for backlog in backlogs for sink in backlog["sinks"].values())
