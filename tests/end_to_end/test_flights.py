"""The main job on real data: a year of flights, from Kafka to the receiver, through two crashes."""

from contextlib import closing

import pandas as pd
import pytest

from stream.profile.keys import Granularity
from stream.store.connection import Store
from stream.store.keys import DatasetKeys, Namespace
from stream.store.outbox import Outbox
from stream.store.queries import Query, read_profiles
from tests.support.flights import flight_lines, flights_frame
from tests.support.progress import partitions_of, stored_offsets
from tests.support.waiting import free_port, wait_until

FLIGHTS = 336_776
API_KEY = "0123456789.flights"
PATIENCE = 600


def computed_by_pandas():
    flights = flights_frame()
    hours = pd.to_datetime(flights["time_hour"]).dt.as_unit("s").astype("int64")
    groups = flights.groupby([hours.rename("hour"), flights["origin"].rename("segment")])
    numbers = flights.select_dtypes("number").columns
    records = groups.size()
    figures = {
        "records": records.to_frame(""),
        "null": groups.count().rsub(records, axis="index"),
        "min": groups[numbers].min(),
        "max": groups[numbers].max(),
    }
    return pd.concat(figures, axis="columns").astype("float64")


def received(store, figures):
    query = Query(granularity=Granularity.HOUR, by_segment=True)
    report = read_profiles(store, DatasetKeys("flights", Namespace.UPLOADED), query).report
    rows = {}
    for start, segment, profile, _ in report.entries:
        rows[start, dict(segment)["origin"]] = [
            getattr(profile.columns[column] if column else profile, figure)
            for figure, column in figures
        ]
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows), figures, "float64")


def stored_messages(store):
    return sum(stored_offsets(store, "flights").values())


@pytest.mark.timeout(900)
def test_every_flight_arrives_once_though_a_consumer_and_the_sink_are_killed(
    cli, kafka, valkey, store, start_valkey
):
    topic, port, receiver = (
        kafka.topic(partitions=6),
        free_port(),
        start_valkey("appendfsync everysec"),
    )
    sink = {"type": "whylabs", "endpoint": f"http://127.0.0.1:{port}", "api_key": API_KEY}
    config = cli.config(
        {
            "kafka": kafka.settings(),
            "store": valkey.url,
            "checkpoint_interval": "2s",
            "datasets": {
                "flights": {"topics": [topic], "time_field": "time_hour", "segments": ["origin"]}
            },
            "sinks": {"receiver": sink},
        }
    )
    serving = {"store": receiver.url, "serve": {"port": port, "api_keys": [API_KEY]}}
    cli.start("serve", "-c", cli.config(serving, "receiver.yaml"))
    consumers = [cli.start("consume", "-c", config) for _ in range(3)]
    outbox = Outbox(store, "flights", "receiver")

    lines, third = flight_lines(), FLIGHTS // 3
    wait_until(lambda: all(len(partitions_of(store, each)) == 2 for each in consumers), PATIENCE)
    kafka.produce(topic, lines[:third])
    wait_until(lambda: stored_messages(store), PATIENCE)
    kafka.produce(topic, lines[third:-third])
    consumers[0].kill()
    kafka.produce(topic, lines[-third:])
    wait_until(lambda: stored_messages(store) == FLIGHTS, PATIENCE)

    doomed = cli.start("sink", "-c", config, "--drain")
    wait_until(lambda: outbox.figures().delivered, PATIENCE)
    doomed.kill()
    left = outbox.figures()
    assert left.waiting + left.pending
    assert cli.start("sink", "-c", config, "--drain").process.wait(PATIENCE) == 0

    expected = computed_by_pandas()
    with closing(Store(receiver.url)) as received_store:
        actual = received(received_store, expected.columns)
    assert actual["records"].sum() == FLIGHTS
    pd.testing.assert_frame_equal(
        actual, expected, check_exact=True, check_names=False, check_index_type=False
    )
