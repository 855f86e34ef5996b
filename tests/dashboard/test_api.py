import math
from contextlib import closing

import pytest

from stream.clock import DAY, HOUR
from stream.config.root import Config
from stream.consume.consumer import Consumer
from stream.profile.keys import Granularity, ProfileKey
from stream.profile.whylogs import from_whylogs
from stream.quality.alerts import Subject
from stream.store.alerts import watching
from stream.store.references import Reference, References
from tests.dashboard.shop import BAD_HOUR, NOW, ORDERS, get, store_records
from tests.store.writer import MONDAY
from tests.support.profiles import profile_of
from tests.upload.calls import TEN_O_CLOCK, file_of, upload

EU = '{"region":"eu"}'
TUESDAY = {"from_": "2024-01-02", "to": "2024-01-03"}


def shares(categories):
    return [(each["value"], each["share"], each["baseline_share"]) for each in categories]


def test_seventeen_uploads_within_an_hour_show_as_one_profile_of_its_hour_day_and_week(server):
    for number in range(17):
        upload(server, file_of(3), time=TEN_O_CLOCK + 200 * number).raise_for_status()

    starts = {"hour": "2027-01-01T10", "day": "2027-01-01T00", "week": "2026-12-28T00"}
    for granularity, start in starts.items():
        (profile,) = get(server, "profiles", source="uploaded", granularity=granularity)["profiles"]
        assert (profile["start"], profile["records"]) == (f"{start}:00:00Z", 51)
        assert profile["columns"]["price"]["present"] == 51


def test_a_record_sent_to_kafka_shows_through_the_api(kafka, valkey, store, server):
    topic = kafka.topic()
    settings = {"kafka": kafka.settings(), "datasets": {"orders": {"topics": [topic]}}}
    kafka.produce(topic, [{"price": 4.5}])
    with closing(Consumer(Config(store=valkey.url, **settings), store)) as consumer:
        consumer.drain()

    (profile,) = get(server, "profiles")["profiles"]
    assert (profile["records"], profile["columns"]["price"]["max"]) == (1, 4.5)


def test_profiles_are_exactly_what_show_prints(shop, server):
    printed = shop.ask(granularity=Granularity.DAY, by_segment=True).to_json()

    answer = get(server, "profiles", granularity="day", by_segment=True)

    assert len(answer["profiles"]) == 4
    assert answer == {"source": "consumed", **printed, "next": None}


def test_pages_of_profiles_hold_whole_windows_and_leave_none_out(shop, server):
    pages, start = [], MONDAY
    while start:
        asked = {"granularity": "hour", "by_segment": True, "column": "gift", "limit": 41}
        page = get(server, "profiles", from_=start, **asked)
        pages.append(page["profiles"])
        start = page["next"]

    assert [len(page) for page in pages] == [40, 40, 16]
    assert len({(p["start"], p["segment"]["region"]) for page in pages for p in page}) == 96
    assert {path for page in pages for p in page for path in p["columns"]} == {"gift"}


def test_datasets_are_listed_by_source_and_before_they_have_data(store, server):
    upload(server, file_of(1)).raise_for_status()

    listed = server.http.get("/api/v1/datasets").json()["datasets"]

    assert [(each["name"], each["source"], each["last_day"]) for each in listed] == [
        ("orders", "consumed", None),
        ("orders", "uploaded", "2027-01-01T00:00:00Z"),
    ]
    assert get(server, "columns", source="consumed")["columns"] == []


def test_a_segment_and_a_span_narrow_the_series(shop, server):
    series = get(server, "series", granularity="hour", segment=EU, **TUESDAY)

    assert get(server, "segments") == [{"region": "eu"}, {"region": "us"}]
    assert (series["total"]["records"], series["total"]["incorrect"]) == (240, 10)
    assert [w["start"] for w in series["windows"] if w["incorrect"]] == ["2024-01-02T10:00:00Z"]


def test_an_hour_in_which_nothing_could_be_decoded_is_wholly_incorrect(store, server):
    store_records(store, [b"not json"] * 3 + [{"ts": MONDAY, "price": 1}])

    series = get(server, "series", granularity="hour")

    assert [(w["records"], w["incorrect_share"]) for w in series["windows"]] == [(1, 0), (0, 1)]
    assert series["skipped"] == {"unparseable": 3}


def test_sparklines_agree_with_the_column_pages(store, server):
    hours = [
        [{"a": 1, "lines": [{"sku": "x"}, {}]}, {"a": 3, "flag": True}, {"flag": False}],
        [{"a": None, "lines": [{}]}],
        [{"a": "text"}],
    ]
    timed = [{"ts": MONDAY + n * HOUR, **record} for n, some in enumerate(hours) for record in some]
    store_records(store, timed)

    lines = {line["path"]: line for line in get(server, "columns", granularity="hour")["columns"]}

    assert lines["lines[].sku"]["null_rates"] == [0.5, 1, None]
    assert lines["a"]["trend_values"] == [2, None, None]
    assert lines["flag"]["trend_values"] == [0.5, None, None]
    for path, line in lines.items():
        history = get(server, "column", path=path, granularity="hour")["history"]
        assert line["null_rates"] == pytest.approx(history["null_rates"], abs=1e-6), path


def test_a_column_is_compared_with_the_span_before(shop, server):
    price = get(server, "column", path="price", granularity="hour", segment=EU, **TUESDAY)

    assert price["history"]["null_rates"] == [hour == BAD_HOUR for hour in range(24, 48)]
    assert price["history"]["quantiles"]["0.5"][9:12] == [9, None, 9]
    assert (price["summary"]["median"], price["baseline"]["median"]) == (9, 4)
    bins = {b["up_to"]: (b["share"], b["baseline_share"]) for b in price["histogram"]}
    assert [*bins[0], *bins[7], *bins[14]] == pytest.approx([0, 0.1, 0.1, 0.1, 0.1, 0])


def test_a_column_is_compared_with_a_reference(shop, store, server):
    usual = profile_of([{"channel": "web"}, {"channel": "fax"}])
    References(store, "orders").save(Reference.new("usual", NOW, NOW), [((), usual)])

    found = get(server, "column", path="channel", reference="usual")["categories"]

    assert shares(found) == [("web", 0.7, 0.5), ("app", 0.3, 0), ("fax", 0, 0.5)]


def test_a_baseline_with_one_bound_keeps_out_of_the_span(shop, server):
    for bound in ({"baseline_from": "2024-01-01"}, {"baseline_to": "2024-01-02"}):
        assert get(server, "column", path="price", **TUESDAY, **bound)["baseline"]["max"] == 9


def test_a_value_keeps_its_share_where_it_is_rare_or_among_another_type(store, server):
    monday = [{"status": 200, "shop": f"shop-{n // 2}"} for n in range(199)]
    monday.append({"status": "n/a", "shop": "rare"})
    store_records(store, [{"ts": MONDAY, **record} for record in monday])
    store_records(store, [{"ts": MONDAY + DAY, "status": 200, "shop": "rare"}] * 9)

    status, shop = (get(server, "column", path=path, **TUESDAY) for path in ("status", "shop"))
    both_days = get(server, "column", path="shop", granularity="day")

    assert shares(status["categories"])[0] == (200, 1, 0.995)
    assert shares(shop["categories"])[0] == ("rare", 1, 0.005)
    assert both_days["history"]["top"][0]["shares"] == [0.005, 1]


def test_long_values_that_begin_alike_count_together_and_are_marked(store, server):
    beginning = "é" * 128
    urls = [beginning + "a"] * 3 + [beginning + "b"] * 2 + ["short"] * 4 + [""]
    store_records(store, [{"ts": MONDAY, "url": url} for url in urls])

    found = get(server, "column", path="url")["categories"]

    assert shares(found) == [(beginning, 0.5, None), ("short", 0.4, None), ("", 0.1, None)]
    assert [each["shortened"] for each in found] == [True, False, False]


@pytest.mark.parametrize(
    "values",
    [
        [5],
        [0.5],
        [0.0, 5e-324],
        [-1.7e308, 1.7e308],
        [2**70, 2**70 + 1],
        [1, math.nan, "a", True],
    ],
)
def test_the_histogram_of_awkward_numbers_adds_up(store, server, values):
    store_records(store, [{"ts": MONDAY, "x": value} for value in values])

    assert sum(b["share"] for b in get(server, "column", path="x")["histogram"]) == pytest.approx(1)
    assert get(server, "columns", granularity="hour")["columns"][-1]["path"] == "x"


def test_values_stored_before_a_field_was_redacted_stay_hidden_beside_later_ones(store, server):
    store_records(store, [{"ts": MONDAY, "note": "private", "pay": 4321}])
    later = [{"ts": MONDAY + DAY, "note": "private", "pay": 4321}]
    store_records(store, later, privacy={"redact": ["note", "pay"]})

    for span in ({}, TUESDAY):
        answers = [get(server, "columns", granularity="day", **span)]
        for path in ("note", "pay"):
            answers.append(get(server, "column", path=path, granularity="day", **span))
            assert answers[-1]["summary"]["redacted"]
        assert "private" not in str(answers)
        assert "4321" not in str(answers)


def test_the_breakdown_shows_which_segment_has_the_nulls(shop, server):
    segments = get(server, "breakdown", path="price")["segments"]

    assert {s["segment"]["region"]: s["null_rate"] for s in segments} == {"eu": 10 / 480, "us": 0}


def test_quality_has_a_row_for_each_day_and_rule(shop, server):
    rows = get(server, "quality", segment=EU)["rows"]

    assert [(r["day"], r["rule"], r["records"], r["incorrect"]) for r in rows] == [
        ("2024-01-01", None, 240, 0),
        ("2024-01-01", "has-price", 240, 0),
        ("2024-01-02", None, 240, 10),
        ("2024-01-02", "has-price", 240, 10),
    ]
    assert len(get(server, "quality", by_segment=True, **TUESDAY)["rows"]) == 6


def test_drift_names_the_column_that_moved(shop, server):
    drift = get(server, "drift", **TUESDAY)

    worst = drift["comparisons"][0]["changes"][0]
    assert drift["baseline"] == {"from": "2024-01-01T00:00:00Z", "to": "2024-01-02T00:00:00Z"}
    assert (worst["column"], worst["drifted"], worst["score"]) == ("price", True, 0.5)


def test_alerts_are_listed_with_their_dataset(store, server):
    with watching(store, "orders", NOW) as watch:
        watch.see(Subject("null_rate", "price"), "price is null", MONDAY)

    (alert,) = server.http.get("/api/v1/alerts").json()["firing"]

    assert (alert["dataset"], alert["summary"]) == ("orders", "price is null")
    assert server.http.get("/api/v1/alerts?dataset=other").json()["firing"] == []


def test_a_profile_downloads_as_a_whylogs_file(shop, server):
    response = server.http.get(f"{ORDERS}/whylogs", params={"from": "2024-01-02", "segment": EU})

    file = from_whylogs(response.content)
    assert ProfileKey(file.timestamp, file.segment) == (MONDAY + DAY, (("region", "eu"),))
    assert (file.profile.records, file.profile.columns["price"].null) == (240, 10)


def test_a_baseline_or_download_that_lacks_folded_hours_says_so(shop, server):
    shop.now += 10 * DAY
    shop.merge()

    for start, partial in (("2024-01-01", False), ("2024-01-01T12:00", True)):
        baseline = {"baseline_from": start, "baseline_to": "2024-01-03"}
        assert get(server, "column", path="price", **baseline)["baseline_partial"] is partial
        file = from_whylogs(server.http.get(f"{ORDERS}/whylogs", params={"from": start}).content)
        assert ("streamprofile.partial" in file.metadata) is partial


def test_a_bad_request_is_refused_with_its_cause(server):
    cases = {
        "/api/v1/datasets/nope/series": (404, "It has: orders"),
        f"{ORDERS}/series?granularity=month": (400, "granularity"),
        f"{ORDERS}/series?from=yesterday": (400, "from"),
        f"{ORDERS}/series?from=20240102": (400, "expected a date such as"),
        f"{ORDERS}/drift?baseline_to=2024": (400, "expected a date such as"),
        f"{ORDERS}/quality?to=0001-01-01": (400, "between the years"),
        f"{ORDERS}/series?from=2024-01-02&to=2024-01-01": (400, "start before it ends"),
        f"{ORDERS}/series?segment=eu": (400, "segment: expected JSON"),
        f"{ORDERS}/column?path=a&reference=nope": (400, "no reference profile"),
        f"{ORDERS}/whylogs": (404, "no records"),
    }

    for path, (status, cause) in cases.items():
        response = server.http.get(path)
        assert (response.status_code, cause in response.json()["message"]) == (status, True), path


def test_openapi_describes_every_query_and_its_answer(server):
    document = server.http.get("/openapi.json").json()
    queries = [path["get"] for path in document["paths"].values() if "get" in path]
    queries = [query for query in queries if "query" in query["tags"]]

    assert len(queries) == 12
    for query in queries:
        assert query["description"]
        assert all(parameter["description"] for parameter in query.get("parameters", []))
        ((kind, answer),) = query["responses"]["200"]["content"].items()
        assert kind != "application/json" or {"$ref", "items"} & answer["schema"].keys()
