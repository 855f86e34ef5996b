"""Columns that are converted in bulk must come out as they do by way of JSON Lines."""

import pyarrow.parquet as pq
import pytest

from stream.errors import Refused
from stream.testdata import parquet
from stream.testdata.fabricate import records
from stream.testdata.fabricate.spec import Spec
from stream.testdata.output import write_records


def numbers(low, high, **types):
    return {"types": types, "numbers": [[low, high, 1]]}


def words(*values, **types):
    return {"types": {"string": 1, **types}, "values": dict.fromkeys(values, 1 / len(values))}


PLAIN = {
    "integer": numbers(-5, 5, integer=1),
    "long": numbers(-(2**63), 2**63 - 1, integer=1),
    "float": numbers(-1, 1, float=1),
    "whole float": numbers(2, 2, float=1),
    "boolean": {"types": {"boolean": 1}},
    "word": words("", "null", "true", "1.5", "2027-01-01", "é"),
}
AWKWARD = {
    "huge": numbers(0, 2**64, integer=1),
    "exponent": numbers(1e-300, 1e300, float=1),
    "number": numbers(0, 9, integer=30, float=1),
    "inexact": numbers(0, 2**60, integer=1, float=30),
    "not finite": numbers(0, 1, float=30, nan=1, infinity=1),
    "bit": numbers(0, 1, integer=1, boolean=30),
    "count": numbers(0, 1, integer=30, boolean=1),
    "price": words("1.5", float=30),
    "label": words("a", "b", integer=0.03),
    "escaped": words('"', "\\", "a\nb", "\0", "plain"),
    "list": {"types": {"array": 1}, "array_lengths": [[0, 2, 1]]},
    "list[].id": numbers(0, 9, integer=1),
    "nothing": {"null_rate": 1},
    "rare": {"types": {"boolean": 1}, "missing_rate": 0.99},
    "never": {"types": {"boolean": 1}, "missing_rate": 1},
}


def spec_with(*fields, **rates):
    filled = [{path: rates | field for path, field in each.items()} for each in fields]
    segments = {str(n): {"records": 1, "fields": each} for n, each in enumerate(filled)}
    return Spec.model_validate({"version": 1, "segments": segments})


@pytest.mark.parametrize("edges", [False, True])
@pytest.mark.parametrize("rates", [{}, {"null_rate": 0.3, "missing_rate": 0.3}])
@pytest.mark.parametrize("fields", [[PLAIN | AWKWARD], [PLAIN, {}, AWKWARD]])
def test_columns_give_what_lines_give(tmp_path, monkeypatch, fields, rates, edges):
    monkeypatch.setattr(records, "_ROWS_PER_SEGMENT", 7)
    monkeypatch.setattr(parquet, "_GROUP_BYTES", 20_000)
    chunks = list(records.fabricate(spec_with(*fields, **rates), 500, seed=1, edges=edges))

    write_records(chunks, tmp_path / "columns.parquet")
    write_records(map(list, chunks), tmp_path / "lines.parquet")

    columns, lines = (pq.read_table(tmp_path / f"{name}.parquet") for name in ("columns", "lines"))
    assert columns.num_rows == 500
    assert sorted(columns.schema, key=str) == sorted(lines.schema, key=str)
    assert repr(columns.to_pylist()) == repr(lines.to_pylist())
    assert pq.read_metadata(tmp_path / "columns.parquet").num_row_groups > 1


@pytest.mark.parametrize("rates", [{}, {"null_rate": 0.3, "missing_rate": 0.3}])
def test_plain_columns_never_become_python_objects(tmp_path, monkeypatch, rates):
    monkeypatch.delattr(parquet, "_loads")

    write_records(records.fabricate(spec_with(PLAIN, **rates), 500, seed=1), tmp_path / "a.parquet")

    types = {field.name: str(field.type) for field in pq.read_schema(tmp_path / "a.parquet")}
    assert [types[name] for name in PLAIN] == [
        "int64",
        "int64",
        "double",
        "double",
        "bool",
        "string",
    ]


def test_records_that_are_maps_by_id_are_refused(tmp_path):
    lines = [b'{"%d": 1}' % n for n in range(parquet.MAX_FIELDS + 1)]

    with pytest.raises(Refused, match="over 10,000 fields"):
        write_records([lines], tmp_path / "a.parquet")
