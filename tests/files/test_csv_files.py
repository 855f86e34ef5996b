import csv
import gzip
import io
import math

import pytest
from structlog.testing import capture_logs

from stream.decode.files.chunks import CHUNK_RECORDS
from stream.decode.limits import MAX_MESSAGE_BYTES
from stream.errors import Refused
from tests.files.reading import as_topic, batches_in, written

ROWS = [
    ["id", "name", "postcode", "price", "paid", "day"],
    ["1", 'Zoë "Z", of\nLeeds', "01234", "2.5", "true", "2027-01-01"],
    ["2", "NA", "90210", "NA", "FALSE", "2027-01-02"],
    ["3", "", "10115", "4", "", "2027-01-02"],
    ["4", "1984", "10117", "-1e3", "True", "2027-01-03"],
    ["5", "Bob", "00501", "", "false", "2027-01-03"],
]
VALUES = [
    [1, 'Zoë "Z", of\nLeeds', "01234", 2.5, True, "2027-01-01"],
    [2, "NA", "90210", None, False, "2027-01-02"],
    [3, None, "10115", 4, None, "2027-01-02"],
    [4, "1984", "10117", -1000.0, True, "2027-01-03"],
    [5, "Bob", "00501", None, False, "2027-01-03"],
]
RECORDS = [dict(zip(ROWS[0], values, strict=True)) for values in VALUES]


def table(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def column(*cells):
    return table([["id", "v"], *enumerate(cells)], delimiter=";")


def records(*values):
    return [{"id": number, "v": value} for number, value in enumerate(values)]


FORMS = {
    "clean": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "spaces after commas": table(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "crlf": table().replace("\n", "\r\n"),
    "cr": table().replace("\n", "\r"),
    "byte-order mark": table().encode("utf-8-sig"),
    "utf-16": table(delimiter="\t").encode("utf-16"),
    "gzip": gzip.compress(table().encode()),
    "empty rows": table([[], *ROWS[:2], [], [" "], *ROWS[2:], [""] * 6]),
    "title": table([["Orders in January"], [], *ROWS]),
    "padded title": table([["Orders"] + [""] * 5, ["Exported", "2027-02-01"] + [""] * 4, *ROWS]),
    "units": table([ROWS[0], ["-", "", "", "EUR", "", ""], *ROWS[1:]]),
    "spaces around quotes": table(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "no last line end": table().rstrip(),
    "two files joined": table(ROWS[:3]) + "\ufeff" + table([ROWS[0], *ROWS[3:]]),
    "separator hint": "sep=;\n" + table(delimiter=";"),
    "trailing commas": table([[*row, ""] for row in ROWS]),
    "trailing commas below the header": table([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_gives_the_profile_of_a_topic_with_the_same_records(read, form):
    assert read("export", FORMS[form]) == as_topic(RECORDS)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "1.0", "NaN", "-inf", "1e999"], [1, 1.0, math.nan, -math.inf, math.inf]),
        (["5", str(2**63), str(-(2**70))], [5, 2**63, -(2**70)]),
        (["3", "n/a", "4", "NULL", r"\N", "#N/A"], [3, "n/a", 4, None, None, None]),
        (["true", "1", "+1.5", ".5"], [True, 1, 1.5, 0.5]),
        (["+4930123", "4930124"], ["+4930123", "4930124"]),
        (["12e345", "ab12cd", "ff00ff"], ["12e345", "ab12cd", "ff00ff"]),
        (["-0", "0.5", "-0.5", "-01", "1.", "1x"], [0, 0.5, -0.5, "-01", 1.0, "1x"]),
        (["a\0", "b"], ["a\0", "b"]),
        (["", ""], [None, None]),
    ],
)
def test_cells_are_typed_by_their_column(read, cells, values):
    assert read("a.csv", column(*cells)) == as_topic(records(*values))


@pytest.mark.parametrize("step", [1, -1])
def test_one_leading_zero_keeps_a_long_column_text_wherever_it_is(read, step):
    cells = (["90210"] * CHUNK_RECORDS * 2 + ["01234"])[::step]
    types = read("a.csv", column(*cells))["columns"]["v"]["types"]
    assert (types["string"], types["integer"]) == (len(cells), 0)


@pytest.mark.parametrize(
    ("decimal", "cells"),
    [(",", ["7", "1.250", "2,5", "1\u00a0234,5"]), (".", ["7", "1,250", "2.5", "1,234.5"])],
)
def test_commas_in_numbers_are_refused_until_their_meaning_is_given(read, decimal, cells):
    with pytest.raises(Refused, match=r"line [34]: a number in 'v' has a comma.*--decimal"):
        read("a.csv", column(*cells))
    assert read("a.csv", column(*cells), decimal=decimal) == as_topic(records(7, 1250, 2.5, 1234.5))


def test_text_among_numbers_is_pointed_out(read):
    with capture_logs() as logs:
        read("a.csv", column("1", "2", "(3)"))
    assert [(log["column"], log["first_line"]) for log in logs] == [("v", 4)]


@pytest.mark.parametrize("cells", [["$5", "$1,200.50"], ["5%", "7.5 %"], ["(5)", "\u22126", "7-"]])
def test_a_column_of_numbers_with_signs_is_text_and_is_pointed_out(read, cells):
    with capture_logs() as logs:
        assert read("a.csv", column(*cells)) == as_topic(records(*cells))
    assert [(log["column"], log["cells"]) for log in logs] == [("v", len(cells))]


def test_words_under_every_name_are_refused_until_called_a_record(read):
    text = "name,weight\ntext,kg\nAnn,60\nBob,70\n"
    with pytest.raises(Refused, match=r"line 2: .*units.*--header-line"):
        read("a.csv", text)
    assert read("a.csv", text, header_line=1)["records"] == 3


@pytest.mark.parametrize("first", ["Cy,n/a", ",n/a", ",-", "Cy,NA", "Cy,<5", "2027-01-01,late"])
def test_a_first_record_that_lacks_its_number_is_not_taken_for_units(read, first):
    assert read("a.csv", f"name,weight\n{first}\nAnn,60\nBob,70\n")["records"] == 3


@pytest.mark.parametrize(
    "last", ["Total;3.3", "Grand total:;3.30", "SUM;3.3\n;", "Total;3.3\n\nSource: us\nIn euros;"]
)
def test_a_last_row_that_adds_up_the_others_is_left_out(read, last):
    with capture_logs() as logs:
        found = read("a.csv", f"{column(1.1, 2.2)}{last}\n")
    assert found == as_topic(records(1.1, 2.2))
    assert [(log["event"], log["line"]) for log in logs] == [("left out a row of totals", 4)]


@pytest.mark.parametrize("count", [CHUNK_RECORDS - 1, CHUNK_RECORDS])
def test_totals_are_of_the_whole_file_however_it_is_cut(read, count):
    found = read("a.csv", f"{column(*[2] * count)}Total;{2 * count}\n")
    assert found["records"] == count


def test_a_last_row_that_is_only_called_total_counts_and_is_pointed_out(read):
    with capture_logs() as logs:
        found = read("a.csv", "firm,sales,fines\nBP,1,0\nShell,2,0\nTotal,4,0\n")
    firms = [("BP", 1), ("Shell", 2), ("Total", 4)]
    assert found == as_topic([{"firm": firm, "sales": n, "fines": 0} for firm, n in firms])
    assert [log["line"] for log in logs if "counts as a record" in log["event"]] == [4]


def test_a_row_of_another_length_is_skipped_and_counted(read):
    found = read("a.csv", table([*ROWS[:3], ["9", "cut"], [*ROWS[1], "extra"], *ROWS[3:]]))
    assert found == as_topic(RECORDS) | {"skipped": {"unparseable": 2}}


def test_rows_keep_their_lines_across_line_breaks_blank_rows_and_blocks(tmp_path):
    rows = '1,"a\n\nb"\n\n2,5" pipe\n3,"cut\nup",extra\n,\n4,c,\n'
    repeats = CHUNK_RECORDS // 4
    batches = [*batches_in(written(tmp_path, "a.csv", "n,v\n" + rows * repeats), delimiter=",")]
    found = [
        (line, is_record and record["v"])
        for batch in batches
        for line, is_record, record in zip(
            batch.messages.offsets, batch.is_record(), batch.records(range(len(batch))), strict=True
        )
    ]
    expected = [(2, "a\n\nb"), (6, '5" pipe'), (7, False), (10, "c")]
    assert found == [(line + 9 * n, value) for n in range(repeats) for line, value in expected]


def test_a_cell_may_be_longer_than_a_block(read):
    cells = ["a", "b\n" * 2**21 + "b", "c"]
    assert read("a.csv", column(*cells), delimiter=";") == as_topic(records(*cells))


def test_a_file_without_names_is_refused_and_its_values_are_not_printed(read):
    text = "ann@example.com,x\nbob@example.com,y\n"
    with pytest.raises(Refused, match="--header-line") as refusal:
        read("a.csv", text)
    assert "ann" not in str(refusal.value)
    found = read("a.csv", text, header_line=0)
    assert (found["records"], list(found["columns"])) == (2, ["column 1", "column 2"])


def test_numbers_can_be_names_once_the_user_says_so(read):
    found = read("a.csv", "country,2026\nDE,1\n", header_line=1)
    assert found == as_topic([{"country": "DE", "2026": 1}])


def test_an_unnamed_index_and_a_lone_column_are_read(read):
    assert read("a.csv", ",v\n0,a\n") == as_topic([{"column 1": 0, "v": "a"}])
    assert read("a.csv", "v\na b\nc\n") == as_topic([{"v": "a b"}, {"v": "c"}])


@pytest.mark.parametrize("text", ["", "\n\n", "a,b\n"])
def test_a_file_with_no_rows_has_no_records(read, text):
    assert read("a.csv", text)["records"] == 0


def test_another_encoding_is_refused_until_it_is_named(read):
    with pytest.raises(Refused, match=r"line 2: .*--encoding"):
        read("a.csv", table().encode("cp1252"))
    assert read("a.csv", table().encode("cp1252"), encoding="cp1252") == as_topic(RECORDS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n1,x\n2,"open\n3,y\n', "line 3: .*quote"),
        ('a,b\n1,x\n2,"open\n3,y\n4,"z"\n', "line 3: .*quote"),
        ('a,b\n1,x\n2,"say "hi" now"\n', "line 3: .*quote"),
        ("a,b,a\n1,2,3\n", "two columns are named 'a'"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(Refused, match=message):
        read("a.csv", text)


def test_an_endless_row_is_refused(read):
    with pytest.raises(Refused, match="line 3: the row is longer than 16 MiB"):
        read("a.csv", "a,b\n1,2\n3," + "x" * MAX_MESSAGE_BYTES)
