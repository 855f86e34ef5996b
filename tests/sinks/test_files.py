import io
import json
import zipfile

import pytest

from sinks.errors import Rejected, Unacceptable, Unreachable
from sinks.files.place import Place
from stream.clock import HOUR
from tests.sinks.depot import TEN, Crash, count_records, crash_at, once_at

POINTS = ["delivery.sealed", "delivery.archive_written", "delivery.manifest_written"]
LIMIT = 1 << 20


@pytest.fixture(params=["folder", "s3"])
def url(request, tmp_path):
    if request.param == "folder":
        return str(tmp_path / "our profiles #1")
    return request.getfixturevalue("s3_place")


def received(url):
    place = Place(url)
    for name in place.names():
        delivery, data = place.read(name, LIMIT)
        archive = zipfile.ZipFile(io.BytesIO(data))
        yield from ((delivery.dataset, delivery.start, archive.read(n)) for n in archive.namelist())


@pytest.mark.parametrize("point", POINTS)
def test_a_reader_sees_all_or_nothing_after_a_crash_and_each_delivery_once(depot, url, point):
    depot.write(TEN)
    with pytest.raises(Crash):
        depot.to_files(url, crash_at(point)).drain()
    visible = point == "delivery.manifest_written"
    assert count_records(received(url)) == (depot.written if visible else {})
    depot.write(TEN - HOUR, TEN)
    depot.to_files(url).drain()
    assert count_records(received(url)) == depot.written


@pytest.mark.parametrize("point", POINTS)
def test_two_sinks_that_race_write_each_delivery_once(depot, url, point):
    depot.write(TEN - HOUR, TEN)
    depot.to_files(url, once_at(point, depot.to_files(url).drain)).drain()
    assert count_records(received(url)) == depot.written


def test_a_retry_changes_nothing(depot, tmp_path):
    def snapshot():
        return {path: path.stat().st_ino for path in tmp_path.rglob("*")}

    depot.write(TEN)
    with pytest.raises(Crash):
        depot.to_files(str(tmp_path), crash_at("delivery.manifest_written")).drain()
    before = snapshot()
    depot.to_files(str(tmp_path)).drain()
    assert snapshot() == before
    assert depot.outbox.figures().delivered == 1


def test_a_check_leaves_nothing_for_a_reader(url):
    Place(url).check()
    assert Place(url).names() == []


def test_a_missing_bucket_is_named_and_nothing_is_lost(depot, s3_url):
    depot.write(TEN)
    with pytest.raises(Unreachable, match="no-such-bucket"):
        depot.to_files(s3_url("no-such-bucket")).step()
    assert depot.outbox.figures().waiting == 1


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"sha256": "0"}, "does not match"),
        ({"version": 2}, "version 1"),
        ({"archive": "../elsewhere.zip"}, "archive"),
        ({"delivery": {"id": "x", "dataset": "orders", "start": 0, "end": 0}}, "a copy"),
    ],
)
def test_a_damaged_delivery_is_refused(depot, tmp_path, change, complaint):
    depot.write(TEN)
    depot.to_files(str(tmp_path)).drain()
    (manifest,) = tmp_path.glob("orders/*.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(Unacceptable, match=complaint):
        list(received(str(tmp_path)))


def test_a_delivery_that_is_not_there_is_not_taken_for_an_outage(url):
    with pytest.raises(Unacceptable, match=r"orders/a\.json is missing"):
        Place(url).read("orders/a", LIMIT)


def test_a_version_1_manifest_is_read_within_the_size_limit(tmp_path):
    (tmp_path / "orders").mkdir()
    (tmp_path / "orders/a.zip").write_bytes(b"abc")
    (tmp_path / "orders/a.json").write_text(
        '{"version":1,"delivery":{"id":"a","dataset":"orders","start":0,"end":3600},'
        '"archive":"a.zip","size":3,'
        '"sha256":"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}'
    )
    place = Place(tmp_path.as_uri())
    assert place.read("orders/a", 3).archive == b"abc"
    with pytest.raises(Unacceptable, match="limit of 2 bytes"):
        place.read("orders/a", 2)


@pytest.mark.parametrize(
    "url", ["", "ftp://127.0.0.1/x", "s3://key:hush@bucket/x", "s3://key:hush/hush@bucket/x"]
)
def test_a_url_of_another_kind_or_with_keys_is_refused(url):
    with pytest.raises(Rejected, match="expected") as caught:
        Place(url)
    assert "hush" not in str(caught.value)
