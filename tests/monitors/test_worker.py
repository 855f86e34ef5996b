from contextlib import suppress
from dataclasses import replace
from functools import cache

import httpx
import msgspec
import pytest

from stream.clock import DAY, HOUR
from stream.config.monitors import Monitor
from stream.config.root import Config
from stream.consume.status import ConsumerStatus, PartitionStatus
from stream.errors import Refused, Unavailable
from stream.profile.keys import ProfileKey
from stream.quality.alerts import Subject
from stream.runtime.alerting.webhook import Notifier
from stream.runtime.alerting.worker import MonitorWorker
from stream.runtime.roles import Role
from stream.runtime.service import Service
from stream.store import history, instances
from stream.store.alerts import read_alerts, watching
from stream.store.checkpoints import Gap
from stream.store.revisions import Outdated
from stream.web.status import InstanceStatus
from tests.store.writer import MONDAY, ORDERS, Writer, segment
from tests.support.profiles import profile_of
from tests.support.waiting import free_port, wait_until

CONSUMER = ConsumerStatus(True, (), {}, {}, {}, None, None, None, (), {}, {})
INSTANCE = InstanceStatus(("consume",), "host", 1, "", None, 0, (), (), (), None, None)
NULL_PRICES = Subject(Monitor.NULL_RATE, "price")


@cache
def prices(records=200, nulls=0):
    return profile_of([{"price": None if n < nulls else n % 7} for n in range(records)])


class Site(Writer):
    """Three steady days in the store, a consumer's reports, the monitors and a webhook."""

    def __init__(self, store, webhook):
        super().__init__(store)
        self.webhook = webhook
        self.config = Config(datasets={"orders": {}}, alerts={"webhook": webhook.url})
        self.today = MONDAY + 3 * DAY
        self.now = self.today
        self.worker = self.new_worker()
        self.notifier = self.new_notifier(self.config)
        self.consume(dict.fromkeys(range(-72, 0), prices()))

    def new_worker(self):
        return MonitorWorker(self.config, self.store, self.clock)

    def new_notifier(self, config):
        return Notifier(config.alerts.webhook, ["orders"], self.store, self.clock)

    def consume(self, hours, lag=0, others=None):
        """Checkpoints region eu's profiles, by hours since today began."""
        self.now += 10
        regions = {"eu": hours, "us": others or dict.fromkeys(hours, prices())}
        self.commit(
            {
                ProfileKey(self.today + hour * HOUR, segment(region)): profile
                for region, profiles in regions.items()
                for hour, profile in profiles.items()
            }
        )
        self.merge()
        self.report(lag)

    def report(self, lag):
        offset = self.checkpoints.load().topics["orders"].offsets[0]
        partition = PartitionStatus("orders", "orders", 0, offset, offset + lag, lag)
        status = replace(INSTANCE, consumer=replace(CONSUMER, partitions=(partition,)))
        instances.report(self.store, "consumer", msgspec.json.encode(status), 600)

    def news(self, minute=None):
        """Runs the monitors at a minute of today, and returns what the webhook is told."""
        self.now = self.now if minute is None else self.today + 60 * minute
        self.worker.drain()
        self.notifier.drain()
        posts, self.webhook.posts = self.webhook.posts, []
        alerts = [alert for post in posts for alert in post["alerts"]]
        return [(a["state"], a["monitor"], *a["segment"].values()) for a in alerts]


@pytest.fixture
def site(store, webhook):
    site = Site(store, webhook)
    assert site.news() == []
    return site


def test_an_alert_fires_at_a_checkpoint_and_resolves_once_across_rivals_and_a_restart(site):
    rival = site.new_worker()
    site.consume({0: prices(nulls=150)})
    rival.drain()
    assert site.news() == [("firing", "null_rate"), ("firing", "null_rate", "eu")]

    site.worker.close()
    site.worker = rival
    assert site.news() == []

    site.now = site.today + 2 * HOUR + 600
    site.consume({1: prices(), 2: prices(20)})
    assert site.news() == [("resolved", "null_rate"), ("resolved", "null_rate", "eu")]
    assert site.news() == []
    assert read_alerts(site.store, "orders").firing == []


def test_monitors_wait_for_a_merger_that_is_far_behind_but_not_for_long(site):
    def firing_after(seconds):
        site.now += seconds
        while site.worker.step():
            pass
        return read_alerts(site.store, "orders").firing

    site.consume({0: prices(nulls=150)})
    for _ in range(30):
        site.commit({ProfileKey(site.today, segment("eu")): prices(1, nulls=1)})

    assert not firing_after(100)
    assert firing_after(300)


def test_of_two_processes_that_judge_at_once_only_one_is_heard(site):
    with pytest.raises(Outdated), watching(site.store, "orders", site.now) as slow:
        slow.see(NULL_PRICES, "all null", site.today)
        with watching(site.store, "orders", site.now) as quick:
            quick.see(NULL_PRICES, "all null", site.today)
    site.notifier.drain()

    assert [post["text"] for post in site.webhook.posts] == ["[Firing] orders: all null"]


def test_silence_is_raised_and_is_not_repeated_as_low_volume(site):
    site.now = site.today + HOUR
    site.consume({0: prices(), 1: prices(3)})
    assert site.news() == []

    assert site.news(minute=69) == []
    assert site.news(minute=72) == [("firing", "silence")]
    assert site.news(minute=150) == []

    site.consume({2: prices(20)})
    assert site.news() == [("resolved", "silence")]
    assert site.news() == []


def test_a_lagging_consumer_is_neither_silence_nor_low_volume_and_old_faults_are_not_posted(site):
    for minute in range(20, 600, 20):
        site.report(lag=minute)
        assert site.news(minute) == []
    site.consume({0: prices(5), 1: prices(nulls=150), 2: prices(5)}, lag=1)
    assert site.news() == []

    site.consume({0: prices(195), 2: prices(195), **dict.fromkeys(range(3, 10), prices())})
    site.checkpoints.reset(
        {"orders": replace(site.checkpoints.load().topics["orders"], offsets={0: 99})}
    )
    site.report(lag=0)

    assert site.news() == []
    recent = read_alerts(site.store, "orders").recent
    assert {(a.subject.monitor, a.since) for a in recent} == {
        (Monitor.NULL_RATE, site.today + HOUR)
    }


def test_without_a_consumer_nothing_is_called_silent(site):
    instances.withdraw(site.store, "consumer")

    assert site.news(minute=600) == []


def test_a_backfill_of_bad_history_raises_nothing(site):
    site.consume(dict.fromkeys(range(-30, -3), prices(5000, nulls=5000)))

    assert site.news() == []


def test_volume_waits_for_the_full_hour(site):
    for minute, hour in (8, 0), (16, 0), (61, 1):
        site.now = site.today + 60 * minute
        site.consume({hour: prices(3)})
        assert site.news() == []

    site.now += 300
    site.consume({1: prices(3)})
    assert site.news() == [("firing", "volume", "eu")]


def test_a_round_reads_only_the_hours_that_changed(site, monkeypatch):
    site.consume({0: prices(3)})
    site.news()
    asked, read = [], history.read_profiles
    monkeypatch.setattr(
        history, "read_profiles", lambda *args: asked.append(args[2]) or read(*args)
    )

    site.news()
    assert asked == []
    site.consume({0: prices(3)})
    site.news()
    assert [query.start for query in asked] == [site.today] * 3


def test_offsets_that_left_kafka_unread_are_alerted_for_an_hour(site):
    instances.withdraw(site.store, "consumer")
    site.checkpoints.commit(0, [], {}, [Gap("orders", 0, 10, 510, site.now)])

    assert site.news() == [("firing", "lost_offsets")]
    assert read_alerts(site.store, "orders").firing[0].summary.startswith("500 offsets of orders")
    assert site.news(minute=61) == [("resolved", "lost_offsets")]


def raise_alert(store, summary, now):
    with watching(store, "orders", now) as watch:
        watch.see(NULL_PRICES, summary, int(now))


def test_a_failing_webhook_is_tried_again_later_and_its_url_stays_secret(site):
    raise_alert(site.store, "<!channel> & <http://a|b>\nforged", site.now)
    site.webhook.status = 500
    with pytest.raises(Unavailable, match=r"^the webhook answered 500$"):
        site.notifier.step()
    nowhere = Config(alerts={"webhook": f"http://127.0.0.1:{free_port()}/the-secret"})
    with pytest.raises(Unavailable, match=r"^the webhook is out of reach: ConnectError$"):
        site.new_notifier(nowhere).step()

    site.webhook.status = 200
    with suppress(Unavailable):
        site.notifier.step()
    assert site.webhook.posts == []
    site.now += 5
    site.notifier.step()
    site.notifier.drain()

    [post] = site.webhook.posts
    assert post["text"] == "[Firing] orders: &lt;!channel&gt; &amp; &lt;http://a|b&gt; forged"
    assert "the-secret" not in repr(site.config)


def test_a_webhook_that_is_no_url_is_refused_without_being_quoted():
    with pytest.raises(ValueError, match="expected an http") as refusal:
        Config(alerts={"webhook": "hooks.example/the-secret"})
    assert "the-secret" not in str(refusal.value)


def test_alerts_stored_by_version_1_still_open_and_a_later_version_is_refused(store):
    firing = (
        '[{"id":"a","subject":["drift","price",[["region",null]]],"summary":"moved","since":0,'
        '"last_seen":0,"until":null,"accepted":false,"announced":true,"calm_records":0}]'
    )
    store.call("HSET", ORDERS.key("alerts"), "version", 1, "firing", firing)
    assert list(map(str, read_alerts(store, "orders").firing)) == ["Where region=(null): moved"]

    store.call("HSET", ORDERS.key("alerts"), "version", 2)
    with pytest.raises(Refused, match="upgrade"):
        read_alerts(store, "orders")


def test_from_kafka_an_alert_reaches_the_webhook_the_metrics_and_status(
    store, kafka, webhook, cli, invoke
):
    topic = kafka.topic(partitions=2)
    settings = {
        "store": store.url,
        "kafka": kafka.settings(),
        "checkpoint_interval": 0.2,
        "datasets": {"orders": {"topics": [topic], "monitors": {"max_null_rate": {"price": 0.1}}}},
        "alerts": {"webhook": webhook.url},
    }
    kafka.produce(topic, [{"price": None}] * 50)
    service = Service([Role.CONSUME], Config.model_validate(settings), store)
    with service.running():
        [post] = wait_until(lambda: webhook.posts)
        metrics = httpx.get(f"{service.health_url}/metrics", timeout=60).text
        status = invoke("status", "-c", cli.config(settings), "--json").stdout

    assert post["text"] == "[Firing] orders: price is null or missing in 100% (the limit is 10%)"
    assert 'streamprofile_alerts_firing{dataset="orders",monitor="null_rate"} 1.0' in metrics
    assert "orders: price is null or missing in 100%" in status
