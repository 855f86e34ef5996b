import json

import pytest
from click.testing import CliRunner

from stream.cli.commands.deliveries import command
from stream.clock import DAY, HOUR
from stream.errors import Refused
from tests.sinks.depot import SINK, TEN, count_records
from tests.support.flawed_whylabs import fail_after_copying


@pytest.fixture
def config(cli, valkey):
    return cli.config({"store": valkey.url})


@pytest.fixture
def deliveries(config):
    def invoke(*arguments):
        return (
            CliRunner().invoke(command, ["-c", config, *arguments], catch_exceptions=False).stdout
        )

    return invoke


@pytest.fixture
def torn(depot, receiver):
    """The ids of two deliveries in doubt. Only the first has arrived."""
    depot.write(TEN - HOUR, TEN)
    receiver.serves_traces = False
    receiver.on("commit", fail_after_copying(1))
    depot.run(depot.to_api(receiver))
    depot.sleep(DAY)
    depot.to_api(receiver).drain()
    return [doubt.delivery.id for doubt in depot.outbox.doubts()]


def test_deliveries_in_doubt_are_listed_with_their_reasons(cli, config, deliveries, torn):
    output = cli.run("deliveries", "-c", config).stdout
    assert f"{torn[1]}\n  orders from 2027-01-01T10:00:00Z to platform: its commit may" in output
    (outbox,) = json.loads(deliveries("--json"))["outboxes"]
    assert [doubt["delivery"]["id"] for doubt in outbox["doubts"]] == torn


def test_settling_each_way_ends_with_every_record_there_once(depot, receiver, deliveries, torn):
    deliveries("--delivered", torn[0])
    deliveries("--send-again", "all", "--sink", SINK)
    depot.to_api(receiver).drain()
    assert count_records(receiver.received()) == depot.written
    assert depot.outbox.figures().in_doubt == 0


def test_a_wrong_id_settles_nothing(depot, deliveries, torn):
    with pytest.raises(Refused, match="no delivery typo is in doubt"):
        deliveries("--delivered", torn[0], "--delivered", "typo")
    assert depot.outbox.figures().in_doubt == 2


def test_a_dropped_sink_leaves_nothing_and_collects_no_more(depot, valkey, deliveries, torn):
    depot.write(TEN, TEN + HOUR)
    depot.outbox.seal(before=TEN + HOUR)
    deliveries("--drop-sink", SINK)
    depot.write(TEN, sinks=[])
    assert valkey.client.keys(f"*{SINK}*") == []


def test_a_sink_that_is_still_configured_cannot_be_dropped(cli, valkey, deliveries):
    cli.config({"store": valkey.url, "sinks": {SINK: {"type": "files", "url": "here"}}})
    with pytest.raises(Refused, match="out of every role's config"):
        deliveries("--drop-sink", SINK)
