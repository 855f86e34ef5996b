import io

import pytest

from sinks.files.place import Place
from sinks.outbox import Delivery
from stream.clock import HOUR
from stream.config.serve import Serve
from stream.errors import Refused, Unavailable
from stream.web.upload.puller import Puller, pullers
from tests.upload.calls import TEN_O_CLOCK, Clock, file_of, zip_of


def deliver(url, name, archive, dataset="orders", finish=True):
    place, delivery = Place(str(url)), Delivery(name, dataset, TEN_O_CLOCK, TEN_O_CLOCK + HOUR)
    manifest = place.write_archive(delivery, io.BytesIO(archive))
    if finish:
        place.write_manifest(delivery, manifest)


def test_each_complete_delivery_counts_once_whoever_pulls_it_and_from_where(
    server, store, tmp_path
):
    for place in ("here", "copy"):
        deliver(tmp_path / place, "a", zip_of(file_of(1, region="eu"), file_of(2, region="us")))
        deliver(tmp_path / place, "b", zip_of(file_of(4)), dataset="payments")
    deliver(tmp_path / "here", "unfinished", zip_of(file_of(8)), finish=False)
    settings = Serve(pull=[str(tmp_path / "here"), str(tmp_path / "copy")])
    first, second = pullers(settings, store).values()

    assert first.step()  # it has now listed both deliveries, and taken one
    second.drain()
    assert first.step()

    assert not any(puller.step() for puller in pullers(settings, store).values())
    assert (server.records("orders"), server.records("payments")) == (3, 4)
    assert server.uploaded("orders", "hour")[0]["start"] == "2027-01-01T10:00:00Z"


def test_a_delivery_on_s3_counts_once(server, store, s3_place):
    deliver(s3_place, "a", zip_of(file_of(2)))

    for _ in range(2):
        Puller(s3_place, Serve(), store).drain()

    assert server.records("orders") == 2


def test_a_new_delivery_is_found_at_the_next_look(server, store, tmp_path):
    clock = Clock()
    puller = Puller(str(tmp_path), Serve(), store, clock)
    assert not puller.step()
    deliver(tmp_path, "a", zip_of(file_of(2)))

    assert not puller.step()
    clock.now += 30
    assert puller.step()
    assert server.records("orders") == 2


def test_a_place_that_is_slow_to_list_is_listed_less_often(store, tmp_path, monkeypatch):
    clock, looks = Clock(), []

    def names(_):
        looks.append(clock.now - TEN_O_CLOCK)
        clock.now += 10
        return []

    monkeypatch.setattr(Place, "names", names)
    puller = Puller(str(tmp_path), Serve(), store, clock)
    while len(looks) < 3:
        puller.step()
        clock.now += 1

    assert looks == [0, 200, 400]


def test_a_store_that_turns_us_away_is_not_blamed_on_the_delivery(server, store, valkey, tmp_path):
    clock = Clock()
    puller = Puller(str(tmp_path), Serve(), store, clock)
    deliver(tmp_path, "a", zip_of(file_of(2)))
    store.call("PING")

    valkey.client.execute_command("ACL SETUSER default -@scripting")
    with pytest.raises(Refused, match="denies this user"):
        puller.step()
    valkey.client.execute_command("ACL SETUSER default +@scripting")

    clock.now += 30
    assert puller.step()
    assert server.records("orders") == 2


def test_a_damaged_delivery_blocks_no_other_and_counts_once_mended(server, store, tmp_path):
    clock = Clock()
    puller = Puller(str(tmp_path), Serve(), store, clock)
    deliver(tmp_path, "a", zip_of(file_of(1), b"damaged"))
    deliver(tmp_path, "b", zip_of(file_of(2)))
    (tmp_path / "not a dataset").mkdir()
    (tmp_path / "not a dataset" / "notes.json").write_text("{}")

    with pytest.raises(Refused, match=r"orders/a .*'1.bin' in the ZIP"):
        puller.drain()
    assert server.records("orders") == 2

    deliver(tmp_path, "a", zip_of(file_of(1)))
    clock.now += HOUR - 1
    assert not puller.step()
    clock.now += 30
    assert puller.step()
    assert server.records("orders") == 3


def test_a_manifest_that_was_copied_before_its_archive_blocks_no_other(server, store, tmp_path):
    deliver(tmp_path, "a", zip_of(file_of(1)))
    deliver(tmp_path, "b", zip_of(file_of(2)))
    next(tmp_path.glob("orders/a.*.zip")).unlink()

    with pytest.raises(Refused, match=r"orders/a\..*zip is missing"):
        Puller(str(tmp_path), Serve(), store).drain()

    assert server.records("orders") == 2


def test_a_delivery_that_met_a_full_store_is_taken_later(server, store, valkey, tmp_path):
    puller = Puller(str(tmp_path), Serve(), store)
    deliver(tmp_path, "a", zip_of(file_of(2)))

    valkey.fill()
    with pytest.raises(Unavailable):
        puller.drain()
    valkey.make_room()
    puller.drain()

    assert server.records("orders") == 2


def test_a_place_of_another_kind_is_refused_at_start(store):
    with pytest.raises(Refused, match=r"serve\.pull: expected a folder"):
        pullers(Serve(pull=["ftp://127.0.0.1/profiles"]), store)
