from collections import Counter
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from stream.clock import DAY, HOUR
from stream.config.root import Config
from stream.errors import Refused
from stream.profile.profiler import Profiler
from stream.profile.verdicts import RuleId, Verdict
from stream.quality.inspectors import inspectors_for
from stream.quality.snapshots import Snapshot, Subject
from stream.store.quality import QualityQuery, read_quality
from stream.store.snapshots import from_bytes
from stream.store.snapshotter import GRACE, Snapshotter
from tests.store.writer import MONDAY, ORDERS, Crash, Writer, crash_at
from tests.support.flights import flight_lines, flights_frame
from tests.support.profiles import batch_of

HAS_PRICE = {"has-price": {"field": "price", "required": True}}
EU = (("region", "eu"),)


def order(day, price=1, region="eu"):
    return {"ts": MONDAY + day * DAY + HOUR, "price": price, "region": region}


class Orders(Writer):
    def __init__(self, store, **settings):
        super().__init__(store)
        self.now = MONDAY + 3 * DAY + GRACE
        self.configure(**settings)

    def configure(self, **settings):
        dataset = {"time_field": "ts", "segments": ["region"], "rules": HAS_PRICE, **settings}
        self.config = Config(datasets={"orders": dataset})
        self.dataset = self.config.datasets["orders"]

    def send(self, records, merge=True):
        profiler = Profiler(self.dataset, clock=self.clock, inspectors=inspectors_for(self.dataset))
        for first in range(0, len(records), 20_000):
            profiler.add(batch_of(records[first : first + 20_000]))
        self.commit(profiler.drain())
        if merge:
            self.merge()

    def snapshotter(self, **options):
        return Snapshotter(self.config, self.store, self.clock, **options)

    def snapshot(self):
        run_until_idle(self.snapshotter())

    def rows(self, **query):
        return list(read_quality(self.store, ORDERS, self.dataset, QualityQuery(**query), self.now))

    def trend(self, segment=(), **query):
        """(day of the month, records, incorrect, revision) over all rules."""
        rows = self.rows(by_segment=bool(segment), **query)
        return [
            (row.day.day, row.verdict.records, row.verdict.incorrect, row.revision)
            for row in rows
            if row.subject == Subject(segment)
        ]


def run_until_idle(worker):
    while worker.step():
        pass


@pytest.fixture
def orders(store):
    return Orders(store)


def test_every_ended_day_gets_its_rows_even_with_no_traffic(orders):
    orders.send([order(0), order(0, None), order(2), order(3, None)])
    orders.snapshot()
    assert orders.trend() == [(1, 2, 1, 1), (2, 0, 0, 1), (3, 1, 0, 1), (4, 1, 1, None)]
    rows = [row.to_json() for row in orders.rows(by_segment=True)]
    assert len({row["id"] for row in rows}) == len(rows) == 3 * 4 + 2
    assert [(r["rule"], r["share"]) for r in rows if r["day"] == "2024-01-02"] == [
        (None, None),
        ("has-price", None),
    ]
    assert rows[3] | {"id": "", "rule_version": ""} == {
        "id": "",
        "dataset": "orders",
        "day": "2024-01-01",
        "segment": {"region": "eu"},
        "rule": "has-price",
        "rule_version": "",
        "records": 2,
        "undecodable": 0,
        "incorrect": 1,
        "share": 0.5,
        "revision": 1,
        "asof_timestamp": "2024-01-04T00:05:00Z",
    }
    assert rows[0]["id"] == "20ff80ca95efd65bd17181a439254ec8"


def test_figures_are_current_with_no_role_running(orders):
    orders.send([order(2, None), order(2), b"garbage", None], merge=False)
    assert orders.trend() == [(3, 2, 1, None), (4, 0, 1, None)]
    assert orders.trend(EU) == [(3, 2, 1, None)]


@pytest.mark.parametrize("cleared", [True, False])
def test_a_round_waits_five_minutes_for_the_merger_to_clear_a_long_backlog(orders, cleared):
    for _ in range(30):
        orders.send([order(2)], merge=False)
    snapshotter = orders.snapshotter()
    run_until_idle(snapshotter)
    assert orders.trend()[0] == (3, 30, 0, None)

    if cleared:
        orders.merge()
    else:
        orders.now += 300
    run_until_idle(snapshotter)
    assert orders.trend()[0] == (3, 30, 0, 1)


def test_a_late_record_revises_its_day_and_the_earlier_figure_stays(orders):
    day = {"last": date(2024, 1, 1)}
    orders.send([order(0), order(0, region="us")])
    orders.snapshot()
    orders.now += HOUR
    orders.send([order(0, None)])
    assert orders.trend(**day) == [(1, 3, 1, None)]
    orders.snapshot()

    assert orders.trend(**day) == [(1, 3, 1, 2)]
    assert orders.trend(history=True, **day) == [(1, 2, 0, 1), (1, 3, 1, 2)]
    assert orders.trend((("region", "us"),), history=True) == [(1, 1, 0, 1)]
    first, second = orders.rows(history=True, **day)[:2]
    assert (first.id, first.asof + HOUR) == (second.id, second.asof)


def test_snapshots_wait_for_their_time_and_missed_days_are_made_up(orders):
    orders.send([order(2)])
    worker = orders.snapshotter()
    orders.now -= 1
    run_until_idle(worker)
    assert orders.trend()[0] == (3, 1, 0, None)
    orders.now += 1
    run_until_idle(worker)
    orders.send([order(2)])
    run_until_idle(worker)
    orders.snapshot()
    assert orders.trend(history=True)[:2] == [(3, 1, 0, 1), (3, 2, 0, None)]

    orders.now += 200 * DAY
    orders.merge()
    run_until_idle(worker)
    assert [revision for *_, revision in orders.trend()] == [2, *[1] * 200, None]


def test_a_worker_that_is_overtaken_writes_nothing(orders):
    def overtake(point):
        orders.send([order(2)])
        orders.snapshot()

    orders.send([order(2)])
    run_until_idle(orders.snapshotter(reached=overtake))
    orders.snapshotter().drain()
    assert orders.trend(history=True) == [(3, 2, 0, 1), (4, 0, 0, None)]


def test_a_round_that_fails_is_made_again(orders):
    orders.send([order(2)])
    points = iter([crash_at("snapshot.computed")])
    worker = orders.snapshotter(reached=lambda point: next(points, str)(point))
    with pytest.raises(Crash):
        worker.step()
    run_until_idle(worker)
    assert orders.trend()[0] == (3, 1, 0, 1)


def test_segment_rows_outlive_the_segments_profiles(orders):
    orders.send([order(0), order(0, None)])
    orders.snapshot()
    orders.now += 100 * DAY
    orders.merge()
    assert not orders.ask(by_segment=True).report.entries
    orders.send([order(0)])
    orders.snapshot()
    assert orders.trend()[0] == (1, 3, 1, 2)
    assert orders.trend(EU, history=True) == [(1, 2, 1, 1)]


def test_an_edited_rule_gets_rows_of_its_own(orders):
    orders.send([order(0, None), order(0), order(0)])
    orders.configure(rules={"has-price": {"field": "price", "required": True, "min": 5}})
    orders.send([order(0)])
    rows = orders.rows(last=date(2024, 1, 1))
    assert {row.verdict for row in rows} == {Verdict(4, 2), Verdict(3, 1), Verdict(1, 1)}


@pytest.mark.parametrize(
    "zone", ["Asia/Kolkata", "Asia/Kathmandu", "America/St_Johns", "Pacific/Kiritimati"]
)
def test_local_days_are_exact_across_a_clock_change_after_hours_have_folded(store, zone):
    orders = Orders(store, time_zone=zone)
    start = int(datetime(2024, 3, 9, tzinfo=UTC).timestamp())
    orders.now = start + 4 * DAY
    times = range(start, start + 3 * DAY, 299)
    orders.send([{"ts": ts, "region": "eu", "price": ts % 3 or None} for ts in times])
    orders.now += 10 * DAY
    orders.merge()
    assert not orders.counts()
    orders.snapshot()

    days = {ts: datetime.fromtimestamp(ts, ZoneInfo(zone)).day for ts in times}
    incorrect = Counter(day for ts, day in days.items() if ts % 3 == 0)
    expected = [(day, n, incorrect[day], 1) for day, n in Counter(days.values()).items()]
    assert orders.trend(EU) == orders.trend()[:4] == expected
    by_rule = [row.verdict for row in orders.rows() if row.subject.rule]
    assert by_rule[:4] == [Verdict(n, broken) for _, n, broken, _ in expected]


def test_garbage_belongs_to_its_local_day_even_with_no_rules(store):
    orders = Orders(store, time_zone="America/New_York", rules={})
    orders.send([b"garbage"])
    assert orders.trend() == [(3, 0, 1, None)]


def test_one_ancient_record_does_not_bring_centuries_of_rows(orders):
    orders.send([{"ts": "1200-01-01T00:00Z"}])
    days = [row.day for row in orders.rows(last=date(1970, 1, 1)) if not row.subject.rule]
    assert days == [date(1200, 1, 1), date(1200, 1, 2), date(1970, 1, 1)]


def test_stored_version_1_opens_and_a_later_one_is_refused():
    blob = bytes.fromhex(
        "0193ce65920080919390c093050201c42028b52ffd2017b9000091939192"
        "a6726567696f6ea2657592a172a17693050200"
    )
    figures = {Subject(): Verdict(5, 2, 1), Subject(EU, RuleId("r", "v")): Verdict(5, 2)}
    assert from_bytes(blob, by_segment=True) == Snapshot(MONDAY, figures)
    with pytest.raises(Refused, match="upgrade"):
        from_bytes(b"\x02" + blob[1:], by_segment=True)


def test_the_cancelled_flights_of_every_utc_day_match_pandas(store):
    rules = {"departed": {"field": "dep_time", "required": True}}
    flights = Orders(store, time_field="time_hour", segments=[], rules=rules)
    flights.now = datetime(2014, 1, 2, 1, tzinfo=UTC).timestamp()
    flights.send(flight_lines())
    flights.snapshot()
    taken = [row for row in flights.rows() if row.revision and row.subject == Subject()]
    found = {str(row.day): [row.verdict.incorrect, row.verdict.records] for row in taken}

    frame = flights_frame()
    by_day = frame.dep_time.isna().groupby(frame.time_hour.str[:10]).agg(["sum", "size"])
    assert found == dict(zip(by_day.index, by_day.values.tolist(), strict=True))
    assert len(found) == 366
    assert sum(incorrect for incorrect, _ in found.values()) == 8255
    assert found["2013-02-09"] == [520, 748]
