import gzip
import json

import pytest

from stream.clock import HOUR
from stream.config.dataset import Dataset
from stream.config.root import Config
from stream.decode.files import json_lines
from stream.decode.files.reader import Files
from stream.errors import Refused
from stream.profile.fingerprints import fingerprints
from stream.profile.keys import Granularity
from stream.runtime.backfill.loader import Backfill
from stream.store.keys import DatasetKeys
from stream.store.queries import Query, read_profiles
from tests.files.reading import written
from tests.support.profiles import NOW, batch_of

START = NOW - 100 * HOUR


class Crash(Exception):
    pass


def lines(numbers):
    return "".join(json.dumps({"ts": START + n * HOUR, "n": n}) + "\n" for n in numbers)


@pytest.fixture
def load(store, tmp_path, monkeypatch):
    """Checkpoints after every four lines."""
    monkeypatch.setattr(json_lines, "CHUNK_RECORDS", 4)
    config = Config(checkpoint_interval=1)
    ticks = iter(range(NOW, NOW + HOUR))

    def load(content, name="a.jsonl", as_new=False, reached=lambda point: None, **settings):
        path, dataset = str(written(tmp_path, name, content)), Dataset(time_field="ts", **settings)
        backfill = Backfill(config, store, "orders", dataset, (), ticks.__next__, reached)
        return backfill.load(path, Files([path]).chunks(path, dataset), as_new)

    return load


@pytest.fixture
def stored(store):
    """The number of each stored record's hour, as often as it was counted."""

    def stored():
        query = Query(granularity=Granularity.HOUR)
        entries = read_profiles(store, DatasetKeys("orders"), query).report.entries
        return [(e.start - START) // HOUR for e in entries for _ in range(e.profile.records)]

    return stored


def test_a_file_counts_once_however_it_is_named_packed_or_laid_out(load, stored):
    assert load(lines(range(10))).loaded == 10
    records = list(map(json.loads, lines(range(10)).splitlines()))
    for name, content in {
        "a.jsonl": lines(range(10)),
        "b.jsonl.gz": gzip.compress(lines(range(10)).replace("\n", "\r\n").encode()),
        "c.json": json.dumps(records, indent=1, sort_keys=True),
    }.items():
        outcome = load(content, name)
        assert (outcome.loaded, outcome.already_loaded) == (0, 10)
    assert stored() == [*range(10)]


def test_of_a_file_that_grew_only_the_new_end_is_loaded(load, stored):
    load(lines(range(6)))
    assert load(lines(range(11))).loaded == 5
    assert load(lines(range(6)), "old copy.jsonl").loaded == 0
    assert stored() == [*range(11)]


def test_an_append_that_changes_the_type_of_a_csv_column_still_counts_once(load, stored):
    first = f"ts,postcode\n{START},90210\n"
    load(first, "a.csv")
    load(f"{first}{START + HOUR},01234\n", "a.csv")
    assert stored() == [0, 1]


@pytest.mark.parametrize("point", ["checkpoint.staged", "checkpoint.published"])
@pytest.mark.parametrize("survived", [0, 1, 2])
def test_a_rerun_after_a_crash_counts_each_record_once(load, stored, point, survived):
    passes = []

    def crash(reached):
        passes.append(reached)
        if passes.count(point) > survived:
            raise Crash

    with pytest.raises(Crash):
        load(lines(range(10)), reached=crash)
    done = min(4 * (survived + (point == "checkpoint.published")), 10)
    assert load(lines(range(10))).already_loaded == done
    assert stored() == [*range(10)]


def test_of_two_runs_at_once_one_is_stopped(load, stored):
    with pytest.raises(Refused, match="being loaded elsewhere"):
        load(lines(range(10)), reached=lambda point: load(lines(range(10)), "b.jsonl"))
    assert stored() == [*range(10)]


@pytest.mark.parametrize(("numbers", "how"), [([0, 7, 8, 9, 10], "differs"), ([0, 7], "shorter")])
def test_another_file_with_the_same_beginning_is_refused_unless_it_is_new(
    load, stored, numbers, how
):
    load(lines(range(4)))
    with pytest.raises(Refused, match=f"{how}.*--as-new"):
        load(lines(numbers), "b.jsonl")
    assert stored() == [0, 1, 2, 3]
    for _ in range(2):
        load(lines(numbers), "b.jsonl", as_new=True)
    assert stored() == sorted([0, 1, 2, 3, *numbers])


def test_records_with_no_readable_time_are_reported_and_put_in_no_hour(load, stored):
    outcome = load("oops\n" + lines([0]) + '{"ts": "soon"}\n{"n": 1}\n')
    assert outcome.skipped == {"bad_time": 2, "unparseable": 1}
    assert outcome.skipped_lines["unparseable"] == 1
    assert stored() == [0]


def test_a_file_with_no_readable_time_is_left_for_a_run_with_the_right_format(load, stored):
    content = '{"ts": "28/12/2026 06"}\n'
    with pytest.raises(Refused, match="--time-format"):
        load(content)
    load(content, time_format="%d/%m/%Y %H")
    assert stored() == [0]


def test_a_full_store_stops_the_load_and_a_rerun_finishes_it(load, stored, valkey):
    with pytest.raises(Refused, match="nearly full"):
        load(lines(range(10)), reached=lambda at: at == "checkpoint.published" and valkey.fill())
    valkey.make_room()
    load(lines(range(10)))
    assert stored() == [*range(10)]


def test_fingerprints_are_those_that_stores_already_hold():
    records = [{"a": 1, "b": ["x", 2.5, None]}, {"a": "1"}, b"oops"]
    assert fingerprints(batch_of(records)).tolist() == [3062699274906987570, 3344618904838784785, 0]


def test_the_command_loads_into_the_embedded_store(cli):
    written(cli.folder, "a.csv", "ts,v\n2026-03-01T10:00,1\nnever,2\n2026-03-02T10:00,3\n")
    command = ["backfill", "a.csv", "--dataset", "orders", "--time-field", "ts"]
    assert "2 records loaded, 1 skipped as bad_time (see line 3)" in cli.run(*command).stdout
    assert cli.json(*command)["files"][0]["already_loaded"] == 3
    report = cli.json("show", "orders", "--granularity", "day")
    assert [profile["records"] for profile in report["profiles"]] == [1, 1]
    assert "1 skipped as bad_time, such as a.csv:3\n" in cli.run("show", "orders").stdout
