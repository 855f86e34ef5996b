from pathlib import Path

import pytest

from stream.cli.fabrication.sources import read_spec
from stream.cli.fabrication.spec_file import write_spec
from stream.errors import Refused
from tests.fabricate.making import lines_of, made, spec_of

OVERRIDES = """\
overrides:
  fields:
    price: {numbers: [[7, 7, 1]]}  # agreed with billing
    coupon: {types: {string: 1}, values: {SPRING: 1}}
  segments:
    region=us: {records: 0}
"""


def orders(**fields):
    records = [{"region": region, "price": 1, "size": 1} | fields for region in ["eu", "us"] * 9]
    return spec_of(records, segments=["region"])


def test_a_written_spec_makes_the_same_records_as_its_source(tmp_path):
    texts = ["no", "null", "1", "1e3", "2020-01-01", "a: b\n#", "${HOME}", "é", "", "<<", "="]
    records = [{text: text, "x": n * 1e-9, "at": f"10:{n:02}"} for n in range(9) for text in texts]
    spec = spec_of([*records, {"at": "11:11"}])

    write_spec(spec, tmp_path / "spec.yaml")

    assert lines_of(read_spec(tmp_path / "spec.yaml"), 500) == lines_of(spec, 500)


def test_an_update_keeps_overrides_and_comments_and_says_what_changed(tmp_path):
    path = tmp_path / "spec.yaml"
    write_spec(orders(), path)
    path.write_text(
        path.read_text().replace("overrides:\n  fields: {}\n  segments: {}\n", OVERRIDES)
    )

    lines = write_spec(orders(size=None), path)

    assert OVERRIDES in path.read_text()
    assert "`size` is null in 100% (was 0%)" in lines
    assert "Kept your override of `coupon`, which the profiles do not have." in lines
    expected = {"region": "eu", "price": 7, "size": None, "coupon": "SPRING"}
    assert made(read_spec(path), 20) == [expected] * 20


def test_an_edit_to_the_measured_part_is_used_and_never_overwritten(tmp_path):
    path = tmp_path / "spec.yaml"
    write_spec(orders(), path)
    edited = path.read_text().replace("null_rate: 0.0", "null_rate: 1")
    path.write_text(edited)

    with pytest.raises(Refused, match="move the edits under `overrides`"):
        write_spec(orders(), path)

    assert path.read_text() == edited
    assert made(read_spec(path), 1) == [{"price": None, "region": None, "size": None}]


def test_a_spec_of_version_1_still_opens_and_updates(tmp_path):
    path = tmp_path / "spec.yaml"
    path.write_bytes(Path(__file__).with_name("spec-v1.yaml").read_bytes())

    assert {record["region"] for record in made(read_spec(path), 100)} == {"eu", "us"}
    assert write_spec(orders(), path)[-1] == f"Updated {path}."


def test_an_unknown_version_is_refused(tmp_path):
    (tmp_path / "spec.yaml").write_text("version: 2\nsegments: {}")

    with pytest.raises(Refused, match="version: Input should be 1"):
        read_spec(tmp_path / "spec.yaml")
