import json
import re

import pytest
from playwright.sync_api import expect

from stream.clock import DAY, HOUR
from stream.profile.whylogs import from_whylogs
from stream.quality.alerts import Subject
from stream.store.alerts import watching
from tests.dashboard.shop import KEY, NOW, SETTINGS, orders, store_records
from tests.store.writer import MONDAY

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def tile(page, label):
    return page.locator(".tiles > div", has=page.get_by_text(label, exact=True)).locator(".figure")


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def read_chart(page, title, *keys):
    """The tooltip that these keys bring up."""
    expect(page.locator("[aria-busy]")).to_have_count(0)
    chart = card(page, title).locator(".plot:has(canvas)")
    for key in keys:
        chart.press(key)
    return chart.locator(".tooltip")


def write_report(invoke, folder, records, *options):
    data, config, report = (folder / name for name in ("shop.jsonl", "config.yml", "report.html"))
    data.write_text("\n".join(r if isinstance(r, str) else json.dumps(r) for r in records))
    config.write_text(json.dumps({"datasets": {"orders": SETTINGS}}))
    assert invoke("profile", data, "-c", config, "--html", report, *options).exit_code == 0
    return report.as_uri()


def test_an_incident_is_followed_from_the_overview_to_its_hour_and_segment(shop, server, page):
    with watching(shop.store, "orders", NOW) as watch:
        watch.see(Subject("null_rate", "price"), "price has gone null", NOW - HOUR)

    page.goto(server.url)
    expect(card(page, "Datasets").locator("tbody")).to_contain_text(
        re.compile("960.*1.04%.*1 firing")
    )
    follow(page, "price has gone null")
    expect(card(page, "Segments").locator("tbody tr").first).to_contain_text("region = eu")
    follow(page, "region = eu")
    expect(tile(page, "Null or missing")).to_have_text("2.08%")

    expect(read_chart(page, "Distinct values", "End")).to_contain_text("23:00 UTC · so far")
    tooltip = read_chart(page, "Null or missing", "End", *["ArrowLeft"] * 13)
    expect(tooltip).to_have_text(re.compile("Jan 2, 10:00 UTC.*100%"))

    card(page, "Quantiles").locator(".u-over").hover()
    expect(card(page, "Quantiles").locator(".tooltip")).to_be_visible()

    follow(page, "Quality")
    expect(card(page, "Rules").locator("tbody")).to_contain_text(re.compile("has-price.*worse"))
    follow(page, "Operations")
    expect(card(page, "Datasets")).to_contain_text("orders")


def test_the_address_holds_every_choice(shop, server, page):
    page.goto(f"{server.url}/#/dataset?dataset=orders")
    follow(page, "24h")
    expect(card(page, "What changed")).to_contain_text("price")
    follow(page, "day")
    expect(card(page, "Records by day")).to_be_visible()
    page.get_by_label("Segment", exact=True).select_option(label="region = us")
    expect(tile(page, "Records")).to_have_text("240")
    page.get_by_label("Search columns").fill("mail")

    page.reload()

    expect(card(page, "Records by day")).to_be_visible()
    expect(tile(page, "Records")).to_have_text("240")
    expect(card(page, "Columns").locator("tbody tr")).to_have_text([re.compile("emailredacted")])
    with page.expect_download() as download:
        follow(page, "Download as whylogs")
    assert from_whylogs(download.value.path().read_bytes()).profile.records == 240
    page.go_back()
    expect(tile(page, "Records")).to_have_text("480")


def test_a_span_is_chosen_by_dragging_or_by_typing(shop, server, page):
    page.goto(f"{server.url}/#/dataset?dataset=orders&from=2024-01-01&to=2024-01-03")
    read_chart(page, "Records by hour", "Home")
    box = page.locator(".u-over").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 12.5 / 48, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 23.5 / 48, box["y"] + 20, steps=3)
    page.mouse.up()
    expect(tile(page, "Records")).to_have_text("240")

    page.locator("summary").click()
    page.get_by_label("from (UTC)").fill("2024-01-01T21:00")
    page.get_by_role("button", name="Show").click()
    expect(tile(page, "Records")).to_have_text("60")


def test_a_time_with_no_offset_in_the_address_is_in_utc(shop, server, page):
    page.goto(f"{server.url}/#/dataset?dataset=orders&from=2024-01-02T10:00&to=2024-01-02T11:00")

    expect(tile(page, "Incorrect")).to_have_text("50%")


def test_seven_hundred_columns_are_searched_without_losing_the_keyboard(store, server, page):
    store_records(store, [{"ts": NOW, **{f"sensor_{n:03}": n for n in range(699)}}])
    page.goto(f"{server.url}/#/dataset?dataset=orders")
    rows = card(page, "Columns").locator("tbody tr")
    page.get_by_role("button", name="Show all 700").click()
    expect(rows).to_have_count(700)

    page.get_by_label("Search columns").press_sequentially("69 SENS")

    expect(rows).to_have_count(16)


def test_a_page_refreshes_itself_and_outlives_an_outage(shop, server, valkey, page):
    page.clock.install()
    page.goto(f"{server.url}/#/dataset?dataset=orders")
    page.get_by_label("Search columns").fill("price")

    store_records(shop.store, [{"ts": NOW}])
    page.clock.fast_forward("30:00")
    expect(tile(page, "Records")).to_have_text("961")
    expect(page.get_by_label("Search columns")).to_be_focused()

    valkey.stop()
    page.clock.fast_forward("30:00")
    expect(page.locator("#freshness")).to_contain_text("The store is down")
    expect(tile(page, "Records")).to_have_text("961")


def test_old_data_is_found_and_what_retention_took_is_marked(store, start_server, page):
    writer = store_records(store, orders())
    writer.merge()
    writer.now += 10 * DAY
    writer.merge()
    store_records(store, [{"ts": MONDAY}], now=writer.now)
    url = start_server(lambda: writer.now).url

    page.goto(f"{url}/#/dataset?dataset=orders")
    expect(tile(page, "Records")).to_have_text("961")
    page.goto(f"{url}/#/dataset?dataset=orders&from=2024-01-01&to=2024-01-02")
    expect(page.locator("main > .notice")).to_contain_text("folded into their days")
    expect(tile(page, "Records")).to_have_text("1partial")
    follow(page, "24h")
    expect(page.locator(".empty")).to_contain_text("latest records are of Tue, Jan 2, 2024")


def test_estimates_are_marked_and_exact_figures_are_not(store, server, page):
    extremes = [-1.7e308, 1.7e308]
    records = [{"ts": NOW, "many": n, "few": extremes[n % 2], "id": 2**62 + 1} for n in range(3000)]
    store_records(store, records)

    for column, distinct, marks in (("many", "≈[23],", 3), ("few", "2$", 2), ("id", "1$", 2)):
        page.goto(f"{server.url}/#/column?dataset=orders&column={column}")
        expect(tile(page, "Distinct")).to_have_text(re.compile(f"^{distinct}"))
        expect(read_chart(page, "Histogram", "Home")).to_contain_text("%")
        expect(page.locator(".badge.approximate")).to_have_count(marks)
    expect(card(page, "Most frequent")).to_contain_text(str(2**62 + 1))


def test_an_empty_server_and_an_unknown_dataset_say_what_to_do(start_server, page):
    url = start_server().url

    page.goto(f"{url}/#/dataset?dataset=nope")
    expect(page.get_by_role("alert")).to_contain_text("no dataset named “nope”")
    follow(page, "Back to the start")
    expect(page.locator("main")).to_contain_text("streamprofile run --brokers")


def test_signing_in_keeps_the_key_out_of_addresses_and_storage(shop, start_server, page):
    url = start_server(lambda: NOW, serve={"api_keys": [KEY]}).url
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{url}/#/dataset?dataset=orders")

    page.get_by_label("API key").fill("a-wrong-key")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(tile(page, "Records")).to_have_text("960")

    assert all(address.startswith(url) for address in asked)
    assert KEY not in str([asked, page.context.storage_state()])
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()


@pytest.mark.parametrize("exported", [False, True])
def test_markup_in_names_and_values_stays_text(store, server, page, invoke, tmp_path, exported):
    records = [
        {"ts": MONDAY + n * HOUR, "region": MARKUP, MARKUP: MARKUP * (n % 2)} for n in range(4)
    ]
    if exported:
        page.goto(write_report(invoke, tmp_path, records, "--granularity", "hour"))
    else:
        store_records(store, records)
        page.goto(f"{server.url}/#/dataset?dataset=orders&from=2024-01-01&to=2024-01-01T04:00Z")

    follow(page, f"region = {MARKUP}")
    expect(card(page, "Segments")).to_have_count(0)
    follow(page, MARKUP)

    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("#segment option:checked")).to_contain_text(MARKUP)
    expect(card(page, "Top values").locator(".legend")).to_contain_text(MARKUP)
    expect(read_chart(page, "Top values", "End")).to_contain_text(MARKUP)
    expect(page.locator("body script, body img[onerror]")).to_have_count(0)


def test_a_report_has_the_same_views_in_one_file(invoke, tmp_path, page):
    url = write_report(invoke, tmp_path, [*orders(), "not json"], "--granularity", "hour")
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    page.goto(url)
    expect(tile(page, "Records")).to_have_text("960")
    follow(page, "Quality")
    expect(tile(page, "Incorrect")).to_have_text("11")
    follow(page, "Columns")
    follow(page, "price")
    expect(tile(page, "Null or missing")).to_have_text("1.04%")
    follow(page, "region = eu")
    expect(tile(page, "Null or missing")).to_have_text("2.08%")
    expect(read_chart(page, "Quantiles", "Home")).to_contain_text("Jan 1, 00:00 UTC")

    assert [address for address in asked if not address.startswith("data:")] == [url]
    assert "shop.example" not in (tmp_path / "report.html").read_text()


def test_a_report_of_the_whole_file_has_no_charts_over_time(invoke, tmp_path, page):
    page.goto(write_report(invoke, tmp_path, orders()))
    follow(page, "price")

    expect(read_chart(page, "Histogram", "Home")).to_contain_text("%")
    expect(page.locator(".plot")).to_have_count(1)
    follow(page, "Quality")
    expect(tile(page, "Incorrect")).to_have_text("10")


def test_a_report_by_the_week_does_not_pass_its_weeks_off_as_days(invoke, tmp_path, page):
    records = [{"ts": MONDAY + day * DAY, "region": "eu"} for day in (1, 2, 10)]
    page.goto(write_report(invoke, tmp_path, records, "--granularity", "week"))

    follow(page, "Quality")

    expect(tile(page, "Incorrect")).to_have_text("3")
    assert card(page, "Days").count() == tile(page, "Worst day").count() == 0


def test_a_report_says_how_many_segments_it_leaves_out(invoke, tmp_path, page, monkeypatch):
    monkeypatch.setattr("stream.web.dashboard.export._SEGMENT_BUDGET", 50)
    records = [{"ts": MONDAY, "region": region} for region in ("eu", "us", "us", "asia")]

    page.goto(write_report(invoke, tmp_path, records))

    expect(card(page, "Segments")).to_contain_text("2 segments are left out")
    expect(page.locator("#segment option")).to_have_text(["All segments", "region = us"])
