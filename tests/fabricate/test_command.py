import json
from datetime import UTC, datetime, timedelta

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from confluent_kafka import Consumer, TopicPartition

from stream.cli.commands.fabricate import command
from stream.cli.fabrication.topic import paced
from stream.errors import Refused
from tests.fabricate.making import spec_of, write_lines
from tests.support.waiting import wait_until

FLIGHTS = [{"origin": "JFK" if n % 4 else "EWR", "dep_time": n % 40 or None} for n in range(400)]


def run(*arguments, code=0):
    result = CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture
def profile(tmp_path):
    path = tmp_path / "profile.json"
    spec = spec_of(FLIGHTS).model_dump(mode="json")
    path.write_text(json.dumps({"fabrication": spec}))
    return path


def test_what_profile_prints_can_be_piped_in(cli):
    source = write_lines(cli.folder / "flights.jsonl", FLIGHTS)
    printed = cli.run("profile", source, "--segment", "origin", "--json").stdout

    output = cli.run("fabricate", "--from", "-", "--rows", 4000, "--seed", 3, input=printed).stdout

    records = [json.loads(line) for line in output.splitlines()]
    assert len(records) == 4000
    cancelled = [record["origin"] for record in records if record["dep_time"] is None]
    assert set(cancelled) == {"EWR"}
    assert len(cancelled) == pytest.approx(100, abs=3)


@pytest.mark.parametrize("segments", [[], ["origin"]])
def test_a_stored_dataset_is_followed_with_times_in_its_span(cli, valkey, segments):
    start = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(2)
    moments = [(start + timedelta(seconds=n)).isoformat() for n in range(2000)]
    records = [flight | {"when": at} for flight, at in zip(FLIGHTS * 5, moments, strict=True)]
    dataset = {"time_field": "when", "segments": segments}
    config = cli.config({"store": valkey.url, "datasets": {"flights": dataset}})
    cli.run("backfill", write_lines(cli.folder / "flights.jsonl", records), "-c", config)

    made = [json.loads(line) for line in run("flights", "-c", config).splitlines()]

    assert sum(record["origin"] == "EWR" for record in made) == pytest.approx(250, abs=3)
    assert {datetime.fromisoformat(record["when"]).date() for record in made} == {start.date()}
    with pytest.raises(Refused, match="no records in this span"):
        run("flights", "-c", config, "--until", "2001-01-01")


def test_parquet_holds_the_same_records_as_json_lines(profile, tmp_path):
    run("--from", profile, "-o", tmp_path / "out.parquet")

    expected = [json.loads(line) for line in run("--from", profile).splitlines()]
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected


def test_the_check_fails_a_tidy_fixture_and_passes_one_with_edge_cases(profile, tmp_path):
    fixture = write_lines(tmp_path / "fixture.jsonl", FLIGHTS[1:40])

    assert run("--from", profile, "--check", fixture, code=1) == (
        "`dep_time` is never null here, and null in 2.5% of production\n"
    )
    run("--from", profile, "--edge-cases", "--rows", 10, "-o", fixture)
    run("--from", profile, "--check", fixture)


def test_the_check_of_a_spec_goes_by_its_overrides(profile, tmp_path):
    spec = tmp_path / "spec.yaml"
    run("--from", profile, "--write-spec", spec)
    run("--from", profile, "--check", spec)

    spec.write_text(spec.read_text().replace("fields: {}", "fields: {dep_time: {null_rate: 0}}"))

    assert "`dep_time` is never null here" in run("--from", profile, "--check", spec, code=1)


def test_a_topic_gets_every_record_and_a_mistyped_one_is_not_created(cli, kafka, profile):
    topic, config = kafka.topic(), cli.config({"kafka": kafka.settings()})

    run("--from", profile, "-c", config, "--topic", topic, "--rate", 5000)

    consumer, values = Consumer(kafka.settings()), []
    consumer.assign([TopicPartition(topic, 0, 0)])
    wait_until(
        lambda: values.extend(m.value() for m in consumer.consume(1000, 0.5)) or values[999:]
    )
    consumer.close()
    assert values == run("--from", profile).encode().splitlines()
    with pytest.raises(Refused, match="there is no topic"):
        run("--from", profile, "-c", config, "--topic", topic + "x")


def test_records_are_paced_and_a_stall_brings_no_flood():
    now, sent = [0.0], []

    def sleep(seconds):
        now[0] += seconds

    for index, _ in enumerate(paced([b""] * 100, 10, lambda: now[0], sleep)):
        sent.append(now[0])
        if index == 49:
            sleep(60)

    assert sent[:50] == pytest.approx([n / 10 for n in range(50)])
    assert sent[99] - sent[50] == pytest.approx(3.9)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "either DATASET or --from"),
        (["orders", "--from", "p.json"], "either DATASET or --from"),
        (["orders", "--rate", 5], "--rate needs --topic"),
        (["orders", "--topic", "t", "-o", "x"], "--output does not go with --topic"),
        (["--from", "p.json", "--since", "2027-01-01"], "--from does not go with --since"),
    ],
)
def test_options_that_would_be_ignored_are_refused(arguments, complaint):
    assert complaint in run(*arguments, code=2)


@pytest.mark.parametrize("text", ['{"a": 1}\n{"a": 2}', '{"a": 1}', "[]", ""])
def test_a_file_that_is_no_profile_is_refused(tmp_path, text):
    (tmp_path / "data.json").write_text(text)

    with pytest.raises(Refused, match="expected what `profile --json` printed"):
        run("--from", tmp_path / "data.json")
