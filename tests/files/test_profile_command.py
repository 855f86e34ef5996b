import gzip
import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from stream.profile.whylogs import from_whylogs
from tests.files.reading import written
from tests.support.command import COMMAND

ORDERS = """\
{"ts": "2026-03-01T10:05:00Z", "region": "eu", "price": 2, "email": "ann@example.com"}
{"ts": "2026-03-01T10:55:00Z", "region": "us", "price": 4.5}
{"ts": "2026-03-01T11:00:00Z", "region": "eu", "price": null}
oops
"""


@pytest.fixture
def orders(cli):
    return written(cli.folder, "orders.jsonl", ORDERS)


def test_a_table_speaks_of_one_record_and_of_a_files_line(invoke, tmp_path):
    (tmp_path / "o.jsonl").write_text('{"a": 1}\nnot JSON\n')
    output = invoke("profile", tmp_path / "o.jsonl").stdout
    assert "1 record " in output
    assert output.endswith("o.jsonl:2\n")


def test_a_table_shows_columns_redaction_and_the_skipped_line(cli, orders):
    result = cli.run("profile", orders.name, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(text in result.stdout for text in ("3 records", "eu (2)", "redacted", "1 skipped"))
    assert "ann@" not in result.stdout
    assert "pyarrow" not in result.stderr, "JSON should not wait for what other formats import"


def test_windows_and_segments_are_printed_and_written_as_whylogs_files(cli, orders):
    options = ["--time-field", "ts", "--granularity", "hour", "--segment", "region"]
    report = cli.json("profile", orders, *options, "--whylogs", "out")
    assert [(p["start"], p["segment"], p["records"]) for p in report["profiles"]] == [
        ("2026-03-01T10:00:00Z", {"region": "eu"}, 1),
        ("2026-03-01T10:00:00Z", {"region": "us"}, 1),
        ("2026-03-01T11:00:00Z", {"region": "eu"}, 1),
    ]
    assert report["skipped"]["unparseable"] == 1
    files = [from_whylogs(path.read_bytes()) for path in (cli.folder / "out").iterdir()]
    assert sorted((file.timestamp, file.segment[0][1]) for file in files) == [
        (1772359200, "eu"),
        (1772359200, "us"),
        (1772362800, "eu"),
    ]


def test_files_of_several_formats_and_compressed_input_make_one_profile(cli, orders):
    written(cli.folder, "more.csv", "region,price\neu,7\n")
    result = subprocess.run(
        [*COMMAND, "profile", "*.jsonl", "more.csv", "-", "--json"],
        cwd=cli.folder,
        input=gzip.compress(b"region;price\nus;9\n"),
        capture_output=True,
        check=True,
    )
    [profile] = json.loads(result.stdout)["profiles"]
    assert (profile["records"], profile["columns"]["price"]["max"]) == (5, 9)


def test_a_config_gives_the_settings_and_options_go_over_them(cli):
    written(cli.folder, "a.csv", "day,region,note\n01.03.2026,eu,x\n")
    dataset = {"time_field": "day", "segments": ["note"], "privacy": {"redact": ["region"]}}
    config = cli.config({"datasets": {"orders": dataset, "other": {}}})
    assert "--dataset: orders, other" in cli.run("profile", "a.csv", "-c", config, code=1).stderr
    command = ["profile", "a.csv", "-c", config, "--dataset", "orders", "--granularity", "day"]
    assert "cannot segment on 'region'" in cli.run(*command, "--segment", "region", code=1).stderr
    [profile] = cli.json(*command, "--time-format", "%d.%m.%Y")["profiles"]
    assert (profile["start"], profile["segment"]) == ("2026-03-01T00:00:00Z", {"note": "x"})
    assert profile["columns"]["region"]["redacted"]


def test_a_json_export_of_an_avro_dataset_is_read_as_json(cli, orders):
    schema = {"type": "record", "name": "Order", "fields": [{"name": "price", "type": "double"}]}
    path = written(cli.folder, "order.avsc", json.dumps(schema))
    config = cli.config({"datasets": {"orders": {"schema_file": {"path": str(path)}}}})
    assert cli.json("profile", orders, "-c", config)["profiles"][0]["records"] == 3


def test_unreadable_times_and_absent_fields_are_pointed_out(cli, orders):
    errors = cli.run("profile", orders, "--time-field", "region", "--segment", "regoin").stderr
    assert "--time-format" in errors
    assert "regoin" in errors


def test_windows_are_refused_if_no_time_can_be_read(cli, orders):
    by_day = "--time-field", "region", "--granularity", "day"
    done = cli.run("profile", orders, *by_day, code=1)
    assert "no record has a readable time" in done.stderr and "--time-format" in done.stderr
    assert done.stdout == ""


def test_a_privacy_pattern_that_matches_nothing_is_pointed_out(cli, orders):
    config = cli.config({"datasets": {"orders": {"privacy": {"redact": ["prise", "reg*"]}}}})
    errors = cli.run("profile", orders, "-c", config).stderr
    assert "prise" in errors
    assert "reg*" not in errors


def test_a_rule_on_a_field_that_no_record_has_is_pointed_out(cli, orders):
    rules = {"a": {"field": "prise", "min": 0}, "b": {"condition": "price < cost"}}
    config = cli.config({"datasets": {"orders": {"rules": rules}}})
    errors = cli.run("profile", orders, "-c", config).stderr
    assert "prise" in errors and "cost" in errors
    assert "price" not in errors


def test_a_narrow_terminal_gets_whole_names_and_numbers(invoke, tmp_path, monkeypatch):
    monkeypatch.setattr("stream.cli.tables._PIPE_WIDTH", 80)
    record = '{"shipped_at_ms": 1767225600000, "description": "a carpenter\'s hammer"}'
    lines = invoke("profile", written(tmp_path, "a.jsonl", record)).stdout.splitlines()
    assert any("shipped_at_ms" in line and "min 1767225600000" in line for line in lines)
    assert any("description" in line and "carpenter's" in line for line in lines)


def test_text_that_the_locale_lacks_is_escaped(cli):
    result = cli.run("profile", "-", input='{"a": "Zo\\u00eb"}', env={"PYTHONIOENCODING": "ascii"})
    assert r"Zo\xeb" in result.stdout


def test_a_config_indented_with_tabs_is_refused_at_its_line(cli, orders):
    config = written(cli.folder, "tabs.yaml", "datasets:\n\torders: {}\n")
    assert (
        "line 2: YAML is indented with" in cli.run("profile", orders, "-c", config, code=1).stderr
    )


def test_progress_goes_to_a_terminal_and_leaves_the_output_clean(orders):
    terminal, device = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "profile", orders, "--json"],
        stdout=subprocess.PIPE,
        stderr=device,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(device)
        shown = b""
        with suppress(OSError), os.fdopen(terminal, "rb", buffering=0) as screen:
            while data := screen.read(4096):
                shown += data
        assert json.load(process.stdout)["profiles"][0]["records"] == 3
    assert b"100%" in shown


def test_the_table_gives_the_lengths_of_arrays(cli):
    file = written(cli.folder, "a.jsonl", '{"tags": [], "at": [1, 2]}\n{"tags": [1, 2, 3]}\n')
    rows = [" ".join(line.split()) for line in cli.run("profile", file).stdout.splitlines()]
    assert {"tags array length 0 to 3", "at array 50% length 2"} <= set(rows)
