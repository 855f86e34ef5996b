import pytest

from stream.clock import DAY, HOUR
from stream.errors import Refused
from stream.profile.keys import OVERFLOW_SEGMENT, Granularity, ProfileKey
from stream.store import backlog, queries
from stream.store.catalog import list_datasets
from stream.store.cells import read_cells
from stream.store.queries import list_segments
from tests.store.writer import MONDAY, ORDERS, Crash, crash_at, profile_of, profiles, segment

COUNTS = {(1, "eu"): 1, (23, "us"): 2, (24, "eu"): 4, (47, None): 8, (48, "eu"): 16, (170, "eu"): 3}


@pytest.fixture(params=["unmerged", "merged"])
def written(request, writer):
    writer.write(COUNTS)
    if request.param == "merged":
        writer.merge()
    return writer


def test_any_span_of_hours_has_exactly_its_records(written):
    edges = [0, 1, 2, 23, 24, 25, 48, 49, 200]
    for first in edges:
        for last in edges:
            expected = sum(n for (hour, _), n in COUNTS.items() if first <= hour < last)
            assert written.total(start=MONDAY + first * HOUR, end=MONDAY + last * HOUR) == expected


def test_a_span_is_widened_to_whole_hours(written):
    assert written.total(start=MONDAY + 23 * HOUR + 1800, end=MONDAY + 24 * HOUR + 1) == 6


def test_weeks_are_merged_from_days(written):
    weeks = {(0, "eu"): 21, (0, "us"): 2, (0, None): 8, (168, "eu"): 3}
    assert written.counts(Granularity.WEEK) == weeks


def test_one_segment_is_read_alone(written):
    assert written.counts(Granularity.DAY, segment=segment("us")) == {(0, "us"): 2}


def test_the_segments_of_a_span_are_listed(written, store):
    assert list_segments(store, ORDERS) == [segment("eu"), segment("us")]
    assert list_segments(store, ORDERS, start=MONDAY + DAY) == [segment("eu")]


def test_datasets_are_listed_with_their_last_write(written, store):
    (dataset,) = list_datasets(store)
    assert (dataset.keys, dataset.last_write) == (ORDERS, written.now)


def test_a_total_does_not_read_the_segments(writer, valkey):
    writer.write({(0, f"region {n}"): 1 for n in range(200)})
    writer.merge()
    valkey.client.config_resetstat()
    assert writer.total() == 200
    assert valkey.client.info("commandstats")["cmdstat_hget"]["calls"] == 2


def test_a_merge_in_the_middle_of_a_query_is_counted_once(writer, monkeypatch):
    def merge_first(*arguments):
        writer.merger().step()
        return unmerged_cells(*arguments)

    unmerged_cells = queries.unmerged_cells
    writer.write({(0, "eu"): 5})
    monkeypatch.setattr(queries, "unmerged_cells", merge_first)
    assert writer.total() == 5


def test_a_publication_half_merged_during_a_query_is_seen_whole(writer, monkeypatch):
    def publish_before_reading(store, cells):
        located = list(cells)
        monkeypatch.setattr(queries, "read_cells", read_cells)
        writer.write({(0, None): 10, (24, None): 10})
        with pytest.raises(Crash):
            writer.merger(reached=crash_at("merge.written")).step()
        return read_cells(store, located)

    writer.write({(0, None): 1, (24, None): 1})
    writer.merge()
    monkeypatch.setattr(backlog, "_BATCH_BYTES", 1)
    monkeypatch.setattr(queries, "read_cells", publish_before_reading)
    assert writer.total() == 22


def test_a_query_outlasts_mergers_that_never_rest(writer, monkeypatch):
    def write_and_merge_first(*arguments):
        writer.write({(0, "eu"): 1})
        writer.merger().step()
        return unmerged_cells(*arguments)

    unmerged_cells = queries.unmerged_cells
    monkeypatch.setattr(queries, "unmerged_cells", write_and_merge_first)
    assert writer.total() == writer.checkpoints.load().topics["orders"].offsets[0]
    assert not writer.store.call("EXISTS", ORDERS.readers)


def test_a_segment_is_partial_in_a_span_in_which_it_may_have_overflowed(writer):
    overflow = {ProfileKey(MONDAY + DAY, OVERFLOW_SEGMENT): profile_of(2)}
    writer.commit(profiles({(0, "eu"): 1}) | overflow)
    (whole_span,) = writer.ask(segment=segment("eu")).report.entries
    (first_day,) = writer.ask(segment=segment("eu"), end=MONDAY + DAY).report.entries
    (total,) = writer.ask().report.entries
    assert (whole_span.partial, first_day.partial, total.partial) == (True, False, False)


def test_a_query_too_large_for_memory_is_refused(written, monkeypatch):
    monkeypatch.setattr(queries, "MAX_QUERY_BYTES", 100)
    with pytest.raises(Refused, match="shorter span"):
        written.counts()
