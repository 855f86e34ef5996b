from pathlib import Path

import pytest

from stream.cli.fabrication.sources import read_spec
from stream.cli.fabrication.spec_file import write_spec
from stream.errors import Refused
from stream.testdata.fabricate.spec import Spec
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


@pytest.mark.parametrize("text", ["a\x85b", "two  spaces\t" * 9, "a \\ b\n" * 20])
def test_line_breaks_and_long_strings_come_back_as_they_were(tmp_path, text):
    spec = spec_of([{"note": f"{'x' * n}{text}"} for n in range(12)] * 5)

    write_spec(spec, tmp_path / "spec.yaml")

    assert read_spec(tmp_path / "spec.yaml").segments == spec.segments


def overridden(**overrides):
    records = [{"region": "eu", "vat": 1}, {"region": "us"}] * 9
    measured = spec_of(records, segments=["region"]).model_dump(exclude_unset=True)
    return Spec.model_validate(measured | {"overrides": overrides})


def test_an_override_with_no_types_adds_nothing_to_a_segment_that_lacks_the_field():
    records = made(overridden(fields={"vat": {"numbers": [[7, 7, 1]]}}), 20)

    assert {str(record) for record in records} == {"{'region': 'eu', 'vat': 7}", "{'region': 'us'}"}


@pytest.mark.parametrize(
    "overrides",
    [
        {"fields": {"vta": {"null_rate": 0.2}}},
        {"segments": {"region=us": {"fields": {"vat": {"numbers": [[7, 7, 1]]}}}}},
    ],
)
def test_an_override_with_nothing_to_change_is_refused(overrides):
    with pytest.raises(Refused, match=r"there is no field `v..` to change"):
        made(overridden(**overrides), 1)


def test_an_override_of_a_segment_that_is_not_there_is_refused():
    with pytest.raises(
        Refused, match="no segment `region=usa` to change; the closest is `region=us`"
    ):
        made(overridden(segments={"region=usa": {"records": 0}}), 1)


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
