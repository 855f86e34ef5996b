from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stream.decode.cells import Kind
from stream.errors import Refused
from stream.profile.keys import OVERFLOW_SEGMENT, ProfileKey
from stream.profile.profile import Profile, merge
from stream.profile.sketches.counts import Counts
from stream.profile.whylogs import from_whylogs, segment_tags, to_whylogs
from stream.profile.whylogs.layout import Reader
from stream.profile.whylogs.tags import segment_from_tags
from tests.support.profiles import NOW, profile_of
from tests.whylogs_format.samples import AWKWARD, everything_in, orders

VERSION_1 = Path(__file__).with_name("awkward-v1.bin")


def round_trip(profile):
    return from_whylogs(to_whylogs(ProfileKey(NOW), profile)).profile


@pytest.mark.parametrize(
    "records",
    [AWKWARD, [{}], orders(1), orders(700), orders(20_000)],
    ids=["awkward", "no columns", "one", "past exact HLL images", "compacted"],
)
def test_our_own_files_lose_nothing(records):
    profile = profile_of(records)

    assert everything_in(round_trip(profile)) == everything_in(profile)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=5,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), VALUES), min_size=1, max_size=6))
def test_any_records_survive_a_round_trip(records):
    profile = profile_of(records)

    assert everything_in(round_trip(profile)) == everything_in(profile)


def test_values_read_from_a_file_meet_their_equals_in_a_merge():
    profile = profile_of(AWKWARD)

    merged = merge([profile, round_trip(profile)])

    assert everything_in(merged) == everything_in(merge([profile, profile]))


def test_the_overflow_column_stays_redacted():
    profile = profile_of([{"a": 1, "b": "secret", "c": 7}], max_columns=1)

    assert b"secret" not in to_whylogs(ProfileKey(NOW), profile)
    assert everything_in(round_trip(profile)) == everything_in(profile)


def test_a_redacted_column_has_only_counts_types_and_cardinality():
    profile = profile_of([{"a": True, "b": "x", "c": 7}], privacy={"redact": ["*"]})

    for _, metrics in Reader(to_whylogs(ProfileKey(NOW), profile)).columns():
        assert {path.partition("/")[0] for path in metrics} == {"counts", "types", "cardinality"}


@pytest.mark.parametrize("start", [NOW, 0, -86_400])
def test_time_segment_and_metadata_come_back(start):
    key = ProfileKey(start, (("a=b", None), ("region", "")))

    file = from_whylogs(to_whylogs(key, Profile(), {"owner": "payments"}))

    assert (file.timestamp, file.segment, file.metadata) == (*key, {"owner": "payments"})


TAG_TEXT = st.lists(
    st.sampled_from(["[null]", "[empty]", "[text:", "]", "%41", "=", "&", " ", "\n", "é", "a"])
).map("".join)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(TAG_TEXT, TAG_TEXT | st.none(), max_size=3))
@example(dict(OVERFLOW_SEGMENT))
def test_every_segment_has_tags_that_whylabs_accepts_and_that_spell_it_back(fields):
    segment = tuple(sorted(fields.items()))

    tags = segment_tags(segment)

    assert segment_from_tags(tags) == segment
    for text in (*tags, *tags.values()):
        assert text.strip() and "=" not in text and "&" not in text


def test_ordinary_text_is_its_own_tag():
    fields = {"a.b": "50% off", "city": "São Paulo", "shop": "null"}

    assert segment_tags(tuple(fields.items())) == fields


def test_integers_past_64_bits_stop_at_the_limit_instead_of_wrapping():
    data = to_whylogs(ProfileKey(NOW), profile_of([{"id": 5}, {"id": 2**64 + 1}]))

    metrics = dict(Reader(data).columns())["id"]

    assert (metrics["ints/min"], metrics["ints/max"]) == (5, 2**63 - 1)


def test_a_file_with_extras_of_version_1_still_opens():
    profile = from_whylogs(VERSION_1.read_bytes()).profile

    columns = profile.columns
    assert (profile.records, profile.tallies["skipped/tombstone"]) == (6, 1)
    assert profile.examples["skipped/unparseable"] == (("test", 0, 6),)
    assert columns["mixed"].counts == Counts(null=1, true=1, integer=1, float=1, string=1)
    assert (columns["mixed"].missing, columns["flag"].distinct) == (1, 3)
    assert (columns["big"].min, columns["big"].max) == (-(2**70), 2**64 + 1)
    assert (columns["exact"].min, columns["lines[].p"].mean) == (2**63 - 2, 4)
    assert [top.shortened for top in columns["url"].top()] == [False, True, True]
    assert [item.longest for item in columns["lines"].lengths(Kind.ARRAY)] == [0, 2]


def test_extras_of_a_later_version_are_refused_rather_than_dropped():
    data = VERSION_1.read_bytes()
    checksum = Reader(data).checksum().encode()

    with pytest.raises(Refused, match="newer streamprofile"):
        from_whylogs(data.replace(b"1 " + checksum, b"2 " + checksum))
