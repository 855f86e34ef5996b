import pytest

from stream.config.loading import validate
from stream.config.root import Config
from stream.consume.clients import kafka_settings
from stream.consume.cluster import Cluster
from stream.consume.routes import Routes
from stream.errors import Refused


def config(kafka=(), **settings):
    kafka = {"bootstrap.servers": "127.0.0.1:1", **dict(kafka)}
    return validate(Config, {"kafka": kafka, **settings}, "the config")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("enable.auto.commit", True),
        ("isolation.level", "read_uncommitted"),
        ("auto.offset.reset", "latest"),
        ("topic.auto.offset.reset", "latest"),
    ],
)
def test_a_setting_that_would_break_exactly_once_is_refused(name, value):
    with pytest.raises(Refused, match=f"{name}: expected"):
        config({name: value})


def test_secrets_reach_the_client_and_no_printed_config():
    secret = config({"sasl.password": "hunter2", "ssl.key.pem": "hunter3"})
    assert "hunter" not in repr(secret) + secret.model_dump_json()
    assert kafka_settings(secret)["sasl.password"] == "hunter2"


def test_a_misspelt_setting_is_named_without_its_value():
    with pytest.raises(Refused, match=r"sasl\.pasword") as refusal:
        Cluster(config({"sasl.pasword": "hunter2"}))
    assert "hunter2" not in str(refusal.value)


def test_missing_brokers_are_refused():
    with pytest.raises(Refused, match=r"bootstrap\.servers"):
        kafka_settings(Config())


def test_each_embedded_store_has_a_default_group_of_its_own(tmp_path):
    def group(**settings):
        return kafka_settings(config(**settings))["group.id"]

    one, two = ({"directory": tmp_path / name} for name in ("one", "two"))
    assert group(store="redis://127.0.0.1:1") == "streamprofile"
    assert len({"streamprofile", group(embedded=one), group(embedded=two)}) == 3
    assert group(kafka={"group.id": "mine"}) == "mine"


def test_a_topic_feeds_the_dataset_that_names_it_or_else_the_first_that_matches():
    topics = {"shops": ["^shop-"], "rest": ["^.*"], "eu": ["shop-eu"]}
    routes = Routes(config(datasets={k: {"topics": v} for k, v in topics.items()}).datasets)
    found = map(routes.dataset_of, ["shop-eu", "shop-us", "workshop-a", "__consumer_offsets"])
    assert list(found) == ["eu", "shops", "rest", None]


def test_a_broken_pattern_is_refused():
    with pytest.raises(Refused, match=r"datasets\.a\.topics.*not a regular expression"):
        Routes(config(datasets={"a": {"topics": ["^("]}}).datasets)
