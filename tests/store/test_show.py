import pytest

from stream.clock import DAY
from stream.config.root import Config
from stream.profile.keys import ProfileKey
from stream.profile.whylogs import from_whylogs, to_whylogs
from stream.store.opening import open_store
from stream.store.uploads import Upload, Uploads
from tests.store.writer import MONDAY, Writer, profile_messages, profile_of


@pytest.fixture
def config(cli, valkey):
    return cli.config({"store": valkey.url, "datasets": {"quiet": {"topics": ["quiet"]}}})


def rows(shown):
    return [(entry["start"], entry["segment"], entry["records"]) for entry in shown["profiles"]]


def test_a_span_is_shown_by_hour_and_segment(cli, config, writer):
    writer.write({(0, "eu"): 1, (1, "eu"): 2, (1, "us"): 3, (2, "eu"): 4})
    span = ["--from", "2024-01-01T01:00", "--to", "2024-01-01T02:00"]
    shown = cli.json("show", "orders", "-c", config, *span, "--granularity", "hour", "--by-segment")
    assert rows(shown) == [
        ("2024-01-01T01:00:00Z", {"region": "eu"}, 2),
        ("2024-01-01T01:00:00Z", {"region": "us"}, 3),
    ]


def test_the_embedded_store_is_read_after_its_owner_has_gone(cli):
    with open_store(Config()) as store:
        Writer(store).commit({ProfileKey(MONDAY): profile_messages([b'{"price": 1}', b"{"])})
    output = cli.run("show", "orders").stdout
    assert "price" in output
    assert "1 skipped as unparseable, such as orders[0]@1" in output


def test_hours_that_have_folded_away_are_mentioned(cli, config, writer):
    writer.write({(0, "eu"): 1})
    writer.merge()
    writer.now += 8 * DAY
    writer.merge()
    output = cli.run("show", "orders", "-c", config, "--granularity", "hour").stdout
    assert "folded into their days" in output


def test_consumed_and_uploaded_data_of_one_name_are_never_added(cli, config, writer, store):
    file = from_whylogs(to_whylogs(ProfileKey(MONDAY), profile_of(7)))
    Uploads(store, "orders", writer.clock).add(Upload("one", MONDAY * 1000, [file]), DAY)
    assert rows(cli.json("show", "orders", "-c", config)) == [(None, {}, 7)]
    writer.write({(0, None): 1})
    assert rows(cli.json("show", "orders", "-c", config)) == [(None, {}, 1)]
    assert rows(cli.json("show", "orders", "-c", config, "--uploaded")) == [(None, {}, 7)]


def test_an_unknown_dataset_is_refused_but_a_declared_one_is_only_empty(cli, config, writer):
    writer.write({(0, None): 1})
    assert "It has: orders, quiet" in cli.run("show", "odrers", "-c", config, code=1).stderr
    assert rows(cli.json("show", "quiet", "-c", config)) == []
