import json
from contextlib import closing

from confluent_kafka import Consumer

from stream.store.checkpoints import Checkpoints
from tests.support.waiting import free_port, wait_until


def records(invoke, *arguments):
    shown = json.loads(invoke("show", *arguments, "--json").stdout)
    return sum(profile["records"] for profile in shown["profiles"])


def test_run_needs_no_config_and_a_second_drain_adds_only_what_is_new(invoke, kafka):
    topic = kafka.topic(partitions=2)
    arguments = ["run", "--brokers", kafka.address, "--topic", topic, "--port", 0, "--drain"]
    kafka.produce(topic, [{"price": n} for n in range(10)])
    assert invoke(*arguments).exit_code == 0
    kafka.produce(topic, [{"price": 1}] * 5)
    assert invoke(*arguments).exit_code == 0

    assert records(invoke, topic) == 15


def test_a_drained_run_delivers_the_current_hour_to_its_own_api(invoke, cli, kafka):
    topic, port = kafka.topic(), free_port()
    kafka.produce(topic, [{"price": 1}] * 7)
    sink = {
        "type": "whylabs",
        "endpoint": f"http://127.0.0.1:{port}",
        "api_key": "any",
        "dataset_ids": {"orders": "received"},
    }
    config = cli.config(
        {
            "kafka": kafka.settings(),
            "datasets": {"orders": {"topics": [topic]}},
            "sinks": {"own": sink},
        }
    )

    assert invoke("run", "-c", config, "--port", port, "--drain").exit_code == 0
    assert records(invoke, "-c", config, "received") == 7


def test_sigterm_checkpoints_what_was_read_and_status_follows_along(invoke, cli, kafka, valkey):
    def status():
        return json.loads(invoke("status", "-c", config, "--json").stdout)

    def has_read_all():
        consumers = [instance["consumer"] for instance in status()["instances"]]
        return [(p["end"], p["lag"]) for c in consumers for p in c["partitions"]] == [(9, 0)]

    topic = kafka.topic()
    kafka.produce(topic, [{"price": 1}] * 9)
    config = cli.config(
        {
            "kafka": kafka.settings(),
            "store": valkey.url,
            "checkpoint_interval": "1h",
            "datasets": {"orders": {"topics": [topic]}},
        }
    )
    consumer = cli.start("consume", "-c", config)
    wait_until(has_read_all)
    assert f":{consumer.process.pid} " in invoke("status", "-c", config).stdout
    only_the_store = cli.folder / "store.yaml"
    only_the_store.write_text(f"store: {valkey.url}")
    assert "orders is being read" in invoke("show", "orders", "-c", only_the_store).stderr

    assert consumer.stop() == 0
    kafka.produce(topic, [{"price": 1}] * 4)
    assert records(invoke, "-c", config, "orders") == 9
    assert status()["instances"] == []
    assert status()["datasets"][0]["lag"] == 4


def test_a_fenced_static_member_exits_with_the_reason(cli, kafka, valkey, store):
    topic = kafka.topic()
    settings = kafka.settings(**{"group.instance.id": "one", "heartbeat.interval.ms": 200})
    config = {"kafka": settings, "store": valkey.url, "checkpoint_interval": "1s"}
    config = cli.config(config | {"datasets": {"orders": {"topics": [topic]}}})
    first = cli.start("consume", "-c", config)
    kafka.produce(topic, [{"price": 1}])
    wait_until(lambda: Checkpoints(store, "orders").load().topics, 120)

    with closing(Consumer(settings)) as usurper:
        usurper.subscribe([topic])
        wait_until(lambda: usurper.poll(0.1) or first.process.poll() is not None)

    assert first.process.returncode == 1
    assert "shut this consumer out" in first.output.splitlines()[-1]
