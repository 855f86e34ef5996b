import json
import math
import random
import tracemalloc
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from stream.config.loading import validate
from stream.errors import Refused
from stream.profile.report import Entry
from stream.profile.whylogs import from_whylogs
from stream.testdata.fabricate.compare import shortcomings
from stream.testdata.fabricate.measure import measure
from stream.testdata.fabricate.records import fabricate
from stream.testdata.fabricate.spec import Spec
from stream.testdata.fabricate.times import Clues
from tests.fabricate.making import like, lines_of, made, spec_of


def column(records, key="x"):
    return [record[key] for record in records]


def values_like(values, rows=10_000, **dataset):
    return column(like([{"x": value} for value in values], rows, **dataset))


def written(fields):
    segments = {"all": {"records": 1, "fields": fields}}
    return validate(Spec, {"version": 1, "segments": segments}, "spec")


def test_a_seed_gives_the_same_records_and_another_gives_others():
    spec = spec_of([{"id": f"order-{n}", "price": n / 4} for n in range(500)])

    assert lines_of(spec, 100, seed=1) == lines_of(spec, 100, seed=1)
    assert not {*lines_of(spec, 100, seed=1)} & {*lines_of(spec, 100, seed=2)}


def test_fields_are_independent_of_each_other():
    records = like([{"a": n % 2, "b": n % 2} for n in range(100)])

    pairs = Counter((record["a"], record["b"]) for record in records)
    assert list(pairs.values()) == pytest.approx([2500] * 4, rel=0.1)


def test_segments_keep_their_own_fields_even_when_tiny():
    source = [{"region": "eu", "vat": 20}] * 98 + [{"region": "us", "tip": 1.0}, {"region": None}]

    counts = Counter(map(json.dumps, like(source, segments=["region"])))

    assert counts == pytest.approx(Counter(map(json.dumps, source * 100)), abs=3)


@pytest.mark.parametrize(
    "draw",
    [
        lambda r: r.choice([0, 0, 0, 1000]),
        lambda r: 0 if r.random() < 0.6 else r.lognormvariate(3, 2),
        lambda r: r.choice([r.randrange(100), r.random() * 100]),
        lambda r: round(r.expovariate(0.1), 2),
        lambda r: r.randrange(2**62, 2**63),
        lambda r: r.randrange(2**70),
        lambda r: r.uniform(-1, 1) * 1.7e308,
    ],
    ids=["two values", "zeros", "mixed types", "cents", "long", "huge", "vast"],
)
def test_awkward_numbers_keep_their_distribution_types_and_range(draw):
    generator = random.Random(5)
    source = [draw(generator) for _ in range(10_000)]

    values = values_like(source)

    assert ks_2samp([*map(float, source)], [*map(float, values)], method="asymp").statistic < 0.03
    assert Counter(map(type, values)) == pytest.approx(Counter(map(type, source)), abs=10)
    assert min(source) <= min(values) <= max(values) <= max(source)
    assert len(set(values)) == pytest.approx(len(set(source)), rel=0.1)


def test_prices_keep_their_decimal_places():
    assert all(round(x, 2) == x for x in values_like([n * 37 / 100 for n in range(5000)]))


def test_rare_strings_are_invented_with_their_lengths_and_stay_out_of_the_spec():
    rare = [f"patient-{n:03}" for n in range(100)] + [a + b for a in "abcd" for b in "efghi"]
    spec = spec_of([{"x": text} for text in ["common"] * 760 + rare * 2])

    values = column(made(spec, 10_000))

    assert "patient" not in spec.model_dump_json()
    assert not set(values) & set(rare)
    assert len(set(values)) == 121
    assert Counter(map(len, values)) == pytest.approx({6: 7600, 11: 2000, 2: 400}, abs=10)


def test_a_busy_user_among_many_is_still_rare():
    users = ["robot"] * 100 + ["regular"] * 20 + [f"user-{n % 600}" for n in range(4000)]

    assert set(values_like(users)) & set(users) == {"robot"}


def test_a_profile_by_stock_whylogs_can_be_followed(stock):
    stock.run("""
        frame = pd.DataFrame({"price [usd]": [1.5, 2.5] * 50, "size": ["S", "M", "M", None] * 25})
        why.log(frame).view().write("stock.bin")
    """)
    profile = from_whylogs((stock.folder / "stock.bin").read_bytes()).profile

    records = made(Spec.model_validate(measure([Entry(None, (), profile)], Clues())), 1000)

    assert set(column(records, "price [usd]")) == {1.5, 2.5}
    sizes = Counter(column(records, "size"))
    assert sizes == pytest.approx({"S": 250, "M": 500, None: 250}, abs=5)


def test_identifiers_never_repeat_across_chunks_and_segments():
    source = [{"x": f"{n:010}", "side": n % 2} for n in range(200)]

    assert len(set(column(like(source, 40_000, segments=["side"])))) == 40_000


def test_redacted_fields_keep_types_and_cardinality_and_no_value():
    source = [{"email": f"u{n % 7}@example.com", "x": [1234, 5678]} for n in range(700)]

    records = like(source, privacy={"redact": ["x"]})

    assert len(set(column(records, "email"))) == 7
    assert not any("example" in text for text in column(records, "email"))
    assert {len(pair) for pair in column(records)} == {2}
    numbers = {number for pair in column(records) for number in pair}
    assert len(numbers) == 2
    assert not numbers & {1234, 5678}
    assert {len(str(number)) for number in numbers} == {9}


def test_arrays_keep_their_lengths_and_what_their_elements_lack():
    source = [[], [{"a": 1}], [{"a": 1, "b": None}, {"a": 1}, {"a": 1}], None] * 10

    values = values_like(source)

    lengths = Counter(None if value is None else len(value) for value in values)
    assert lengths == pytest.approx(dict.fromkeys([None, 0, 1, 3], 2500), abs=10)
    elements = Counter(json.dumps(element) for value in values for element in value or ())
    assert elements == pytest.approx({'{"a": 1}': 7500, '{"a": 1, "b": null}': 2500}, abs=30)


@pytest.mark.parametrize(
    "layout",
    ["%Y-%m-%d", "%d/%m/%Y %H:%M", "%Y-%m-%dT%H:%M:%S.%f+02:00", "%Y-%m-%d %H:%M:%S", "%H:%M:%S"],
)
def test_rare_times_come_out_valid_and_in_their_format(layout):
    start, step = datetime(2021, 3, 1, tzinfo=UTC), timedelta(days=1, seconds=61, microseconds=7)

    values = values_like([(start + n * step).strftime(layout) for n in range(300)], 1000)

    moments = [datetime.strptime(text, layout).replace(tzinfo=UTC) for text in values]
    assert [moment.strftime(layout) for moment in moments] == values
    assert len(set(values)) >= 300
    assert {moment.year for moment in moments} == {2021 if "%Y" in layout else 1900}


def test_times_too_varied_to_leave_examples_are_told_by_name_and_length():
    texts = [f"2021-03-01T10:00:{n // 1000:02}.{n % 1000:03}Z" for n in range(5000)]

    records = like([{"created_at": text, "format": text} for text in texts], 100)

    assert all(datetime.fromisoformat(text) for text in column(records, "created_at"))
    assert {len(text) for record in records for text in record.values()} == {24}
    assert all(text.isalpha() for text in column(records, "format"))


@pytest.mark.parametrize("count", [500, 5000])
@pytest.mark.parametrize("fault", ["yesterday", "-"])
def test_a_few_faulty_times_do_not_turn_the_others_into_letters(count, fault):
    texts = [f"2021-03-01T10:00:{n // 1000:02}.{n % 1000:03}+01:00" for n in range(count)]
    source = [{"when": text} for text in texts + [fault] * (count // 250)]

    records = like(source, 100, time_field="when")

    assert all(datetime.fromisoformat(text) for text in column(records, "when"))


def test_codes_with_the_name_and_length_of_a_date_are_not_taken_for_one():
    codes = [f"MD-{n:06}X" for n in [*range(5000), *[7] * 30]]

    records = like([{"mandate": code} for code in codes], 100)

    assert all(text.isalpha() for text in column(records, "mandate"))


def test_edge_cases_come_first_however_rare():
    oddities = [None, -5, 10**20, 2.5, math.nan, "", "z" * 300, True, [], [[None]], {"deep": None}]
    source = [{"x": 1}] * 50_000 + [{}] + [{"x": value} for value in oddities]

    first = made(spec_of(source), 1000, edges=True)[:20]

    assert {} in first
    shown = {json.dumps(record.get("x", 1)) for record in first}
    assert shown >= {json.dumps(value) for value in oddities if value != "z" * 300}
    assert 302 in map(len, shown)


def test_too_few_rows_for_the_edge_cases_are_refused():
    with pytest.raises(Refused, match="take 3 rows"):
        fabricate(spec_of([{"x": 1}, {"x": None}, {}]), 2, seed=0, edges=True)


_keys = st.sampled_from(["a", "b", "", "a.b", "[]", 'q"\\', "é\n", "%Y"])
_scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
_values = st.recursive(_scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(_keys, v))


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.dictionaries(_keys, _values), min_size=1, max_size=6))
def test_any_records_give_edge_cases_that_lack_nothing_and_add_nothing(source):
    production = spec_of(source)

    fixture = spec_of(made(production, 200, edges=True))

    assert [x for x in shortcomings(fixture.segments, production.segments) if "never" in x] == []


def test_memory_does_not_grow_with_the_number_of_rows():
    spec = spec_of([{"id": f"{n:020}", "x": n / 3} for n in range(1000)])
    lines_of(spec, 10)

    def peak(rows):
        tracemalloc.start()
        try:
            assert sum(map(len, fabricate(spec, rows, seed=0))) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(200_000) < 1.5 * peak(20_000)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"x": {"null_rate": 2}}, "null_rate"),
        ({"x": {"nul_rate": 1}}, "unknown key"),
        ({"x": {"numbers": [[2, 1, 1]]}}, "lowest is the greater"),
        ({"x[0]": {}}, "expected a path"),
        ({".".join("x" * 100): {}}, "at most 64 deep"),
        ({"x": {"times": {"format": "%b", "first": "2020-01-01", "last": "2020-01-02"}}}, "%Y"),
        (
            {
                "x" + "[]" * n: {"types": {"array": 1}, "array_lengths": [[999, 999, 1]]}
                for n in range(5)
            },
            "over 16 MiB",
        ),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(fields, complaint):
    with pytest.raises(Refused, match=complaint):
        fabricate(written(fields), 1, seed=0)
