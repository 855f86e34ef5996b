import pytest

from stream.testdata.fabricate.compare import changes, shortcomings
from tests.fabricate.making import made, spec_of


def orders(count, **fields):
    usual = ({"price": n % 100, "status": "paid" if n % 4 else "open"} for n in range(count))
    return [order | fields for order in usual]


def check(here, production, **options):
    return shortcomings(spec_of(here).segments, spec_of(production).segments, **options)


@pytest.mark.parametrize(
    ("odd", "line"),
    [
        ({"price": None}, "`price` is never null here, and null in 2.5% of production"),
        ({"price": "9"}, "`price` is never a string here, and a string in 2.5% of production"),
        ({"gift": {"to": "x"}}, "`gift` is never here, and is in 2.5% of production"),
    ],
)
def test_what_only_production_shows_is_named_unless_it_is_to_be_ignored(odd, line):
    production = orders(975) + orders(25, **odd)

    assert check(orders(100), production) == [line]
    assert check(orders(100), production, ignore_below=0.03) == []


@pytest.mark.parametrize(
    ("odd", "line"),
    [
        ({"old": 1}, "`old` is here, and never in production"),
        ({"price": "9"}, "`price` is a string in 100% here, and never in production"),
        ({"price": 500}, "`price` is at most 99 in 0% here, and in 100% of production"),
        ({"status": "open"}, '`status` is "open" in 100% here, and in 25% of production'),
    ],
)
def test_a_stale_fixture_is_named(odd, line):
    assert line in check(orders(100, **odd), orders(1000))


def test_a_small_fixture_is_not_blamed_for_chance():
    assert check(orders(3), orders(1000)) == []


def test_a_field_that_one_segment_lacks_counts_as_missing():
    production = spec_of(
        orders(300, region="eu", vat=1) + orders(100, region="us"), segments=["region"]
    )
    fixture = spec_of(orders(4, region="eu", vat=1))

    assert shortcomings(fixture.segments, production.segments) == [
        "`vat` is never missing here, and missing in 25% of production"
    ]
    assert shortcomings(spec_of(made(production, 400)).segments, production.segments) == []


def test_changes_name_what_came_went_and_moved():
    old = spec_of(orders(100, region="eu", old=1), segments=["region"]).segments
    new = spec_of(orders(100, region="us", new=1, price=None), segments=["region"]).segments

    assert changes(old, old) == []
    assert set(changes(old, new)) >= {
        "segment region=us is new",
        "segment region=eu is gone",
        "`new` is new",
        "`old` is gone",
        "`price` is null in 100% (was 0%)",
    }
