"""Stock whylogs judges what we write, and we read what it writes."""

import pytest

from stream.profile.keys import ProfileKey
from stream.profile.profile import merge
from stream.profile.whylogs import from_whylogs, to_whylogs
from tests.support.profiles import NOW, profile_of
from tests.whylogs_format.samples import AWKWARD, orders

ROWS = {"one": orders(2)[1:], "small": orders(300), "large": orders(20_000)}
SEGMENT = (("region", None), ("shop", "a&b"))

SCRIPT = """
def summary(view):
    columns = {name: column.to_summary_dict() for name, column in view.get_columns().items()}
    for column in columns.values():
        items = column.pop("frequent_items/frequent_strings", [])
        column["top"] = {item.value: item.est for item in items}
    return columns

def save(name, view):
    open(name + ".bin", "wb").write(view.serialize())

result = {}
for name, rows in given.items():
    ours, theirs = DatasetProfileView.read(f"ours-{name}.bin"), why.log(pd.DataFrame(rows)).view()
    save(f"theirs-{name}", theirs)
    save(f"merged-{name}", ours.merge(theirs))
    views = {"ours": ours, "theirs": theirs, "we first": ours.merge(theirs)}
    views["they first"] = theirs.merge(ours)
    result[name] = {side: summary(view) for side, view in views.items()}

awkward = DatasetProfileView.read("ours-awkward.bin")
result["awkward"] = summary(awkward)
result["time"] = awkward.dataset_timestamp.timestamp()
result["tags"] = {key: value for key, value in awkward.metadata.items() if ".tag." in key}

by_row = why.log({"v": 2.0, "s": "", "l": [1, 2]}).profile()
for row in [{"v": float("nan"), "s": "a"}, {"v": float("inf"), "s": ""}, {"v": 4.0, "s": None}]:
    by_row.track(row)
save("by-row", by_row.view())
"""


@pytest.fixture(scope="module")
def judged(stock):
    for name, rows in {**ROWS, "awkward": AWKWARD}.items():
        file = to_whylogs(ProfileKey(NOW, SEGMENT), profile_of(rows))
        (stock.folder / f"ours-{name}.bin").write_bytes(file)
    return stock.run(SCRIPT, ROWS)


@pytest.fixture
def read(stock, judged):
    return lambda name: from_whylogs((stock.folder / f"{name}.bin").read_bytes()).profile


@pytest.mark.parametrize("size", ["one", "small"])
def test_stock_sees_in_our_file_what_it_finds_in_the_rows_itself(judged, size):
    ours, theirs = judged[size]["ours"], judged[size]["theirs"]
    theirs["price"]["counts/nan"] = 0  # pandas made NaN of the nulls

    for name in ("id", "price", "shop", "paid"):
        assert ours[name].pop("top") == theirs[name].pop("top")
        assert ours[name] == pytest.approx({key: theirs[name][key] for key in ours[name]})
    assert ours["id"].keys() == theirs["id"].keys()


@pytest.mark.parametrize("order", ["we first", "they first"])
@pytest.mark.parametrize("size", ROWS)
def test_stock_merges_our_file_with_its_own_without_doubling_distinct_counts(judged, size, order):
    merged, theirs = judged[size][order], judged[size]["theirs"]

    for name, column in merged.items():
        distinct = len({row[name] for row in ROWS[size]} - {None})
        assert column["counts/n"] == 2 * len(ROWS[size])
        assert column["cardinality/est"] == pytest.approx(distinct, rel=0.04)
    assert (merged["id"]["ints/min"], merged["id"]["ints/max"]) == (
        theirs["id"]["ints/min"],
        theirs["id"]["ints/max"],
    )
    assert merged["price"]["distribution/n"] == 2 * theirs["price"]["distribution/n"]
    for figure, error in {"mean": 1e-9, "max": 0, "median": 0.03}.items():
        expected = theirs["price"][f"distribution/{figure}"]
        assert merged["price"][f"distribution/{figure}"] == pytest.approx(expected, rel=error)


def test_stock_reads_awkward_values_with_missing_as_null(judged):
    columns = judged["awkward"]

    assert (columns["yes"]["counts/n"], columns["yes"]["counts/null"]) == (6, 5)
    assert (columns["big"]["ints/min"], columns["big"]["ints/max"]) == (-(2**63), 2**63 - 1)
    assert [columns["real"][f"counts/{name}"] for name in ("null", "nan", "inf")] == [4, 1, 1]
    assert judged["time"] == NOW
    assert judged["tags"] == {"whylogs.tag.region": "[null]", "whylogs.tag.shop": "[text:a%26b]"}


@pytest.mark.parametrize("size", ROWS)
def test_we_see_in_its_file_what_we_find_in_the_rows_ourselves(read, size):
    theirs, ours = read(f"theirs-{size}"), profile_of(ROWS[size])
    merged = merge([theirs, ours])

    assert theirs.records == ours.records
    for path, expected in ours.columns.items():
        column = theirs.columns[path]
        for figure in ("present", "null", "types", "min", "max"):
            assert getattr(column, figure) == getattr(expected, figure), (path, figure)
        assert (column.mean, column.stddev) == pytest.approx((expected.mean, expected.stddev))
        median = pytest.approx(expected.quantiles([0.5]), rel=0.03, nan_ok=True)
        assert column.quantiles([0.5]) == median
        for profile in theirs, merged:
            assert profile.columns[path].distinct == pytest.approx(expected.distinct, rel=0.02)
    assert theirs.columns["shop"].top(1) == ours.columns["shop"].top(1)
    assert merged.columns["shop"].top(1)[0].at_least == 2 * ours.columns["shop"].top(1)[0].at_least


def test_our_extras_are_ignored_once_stock_has_merged_the_file(stock, read):
    merged = read("merged-small")

    assert b"streamprofile.extras" in (stock.folder / "merged-small.bin").read_bytes()
    assert (merged.records, merged.columns["price"].null) == (600, 60)


def test_nan_and_infinity_logged_row_by_row_do_not_spoil_the_figures(read):
    columns = read("by-row").columns
    number, text = columns["v"], columns["s"]

    assert (number.null, number.counts.nan, number.counts.inf, number.present) == (0, 1, 1, 4)
    assert (number.min, number.max, number.mean) == (2, 4, 3)
    assert (text.counts.empty, text.distinct, text.null) == (2, 2, 1)
    assert columns["l"].types["array"] == 1
