from contextlib import closing

import pytest

from sinks.errors import Rejected
from sinks.files.place import Place
from stream.config.loading import validate
from stream.config.root import Config
from stream.errors import Refused
from stream.runtime.forwarders import forwarders
from tests.sinks.depot import SINK, TEN


def build(depot, datasets=("orders",), **sinks):
    settings = {"datasets": {name: {} for name in datasets}, "sinks": sinks}
    return forwarders(validate(Config, settings, "config"), depot.store, depot.clock)


def to_api(depot, datasets=("orders",), **settings):
    return closing(build(depot, datasets, platform={"type": "whylabs", **settings})[SINK])


def test_the_usual_variables_are_enough(depot, receiver, monkeypatch):
    monkeypatch.setenv("WHYLABS_API_ENDPOINT", receiver.url + "/public")
    monkeypatch.setenv("WHYLABS_PRIVATE_API_ENDPOINT", receiver.url + "/")
    monkeypatch.setenv("WHYLABS_API_KEY", receiver.api_key)
    monkeypatch.setenv("WHYLABS_DEFAULT_DATASET_ID", "model-7")
    depot.write(TEN)
    with to_api(depot) as forwarder:
        forwarder.drain()
    assert {dataset for dataset, _, _ in receiver.received()} == {"model-7"}


def test_datasets_go_to_their_ids_and_each_sink_has_its_own_progress(depot, receiver, tmp_path):
    for dataset in ("orders", "refunds"):
        depot.write(TEN, dataset=dataset, sinks=[SINK, "archive"])
    api = {"endpoint": receiver.url, "api_key": receiver.api_key, "dataset_ids": {"orders": "m-1"}}
    sinks = {SINK: {"type": "whylabs", **api}, "archive": {"type": "files", "url": str(tmp_path)}}
    for forwarder in build(depot, ["orders", "refunds"], **sinks).values():
        forwarder.drain()
        forwarder.close()
    assert {dataset for dataset, _, _ in receiver.received()} == {"m-1", "refunds"}
    assert len(Place(str(tmp_path)).names()) == 2


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"endpoint": None}, "sinks.platform: there is no default endpoint"),
        ({"endpoint": "localhost:8080"}, "expected an endpoint such as"),
        ({"endpoint": "http://me:hush@127.0.0.1"}, "no user, password"),
        ({"api_key": "hush\n"}, "no spaces or line breaks"),
        ({"dataset_ids": {"ordres": "m"}}, "'ordres', which is not among"),
        ({"dataset_ids": {"orders": "refunds"}}, "would be added together"),
        ({"interval": 0}, "interval"),
    ],
)
def test_a_bad_setting_is_named_and_no_secret_is(depot, settings, complaint):
    with pytest.raises(Refused, match=complaint) as caught:
        to_api(depot, ["orders", "refunds"], **{"endpoint": "http://127.0.0.1:1"} | settings)
    assert "hush" not in str(caught.value)


def test_a_check_tries_the_key_and_delivers_nothing(depot, receiver):
    depot.write(TEN)
    with to_api(depot, endpoint=receiver.url, api_key=receiver.api_key) as forwarder:
        forwarder.check()
    assert [request.call for request in receiver.requests] == ["start", "abort"]
    with (
        to_api(depot, endpoint=receiver.url, api_key="wrong") as forwarder,
        pytest.raises(Rejected, match="401"),
    ):
        forwarder.check()
