import pytest

from stream.errors import Refused
from stream.store.references import Reference, References
from tests.support.profiles import profile_of
from tests.upload.calls import ORG, TEN_O_CLOCK, file_of, reference_url


def records(references, alias):
    return {segment: profile.records for segment, profile in references.load(alias).items()}


def test_a_reference_is_kept_under_its_alias_and_joins_no_window(server, store):
    server.http.put(reference_url(server, "training"), content=file_of(4))

    references = References(store, "orders")
    assert [(item.alias, item.timestamp) for item in references.listing()] == [
        ("training", TEN_O_CLOCK)
    ]
    assert records(references, "training") == {(): 4}
    assert server.uploaded("orders") == []


def test_a_newer_reference_replaces_its_alias_and_a_repeated_put_does_not(server, store, valkey):
    older, newer = reference_url(server, "training"), reference_url(server, "training")

    for url, count in [(older, 1), (newer, 2), (older, 1), (newer, 2)]:
        server.http.put(url, content=file_of(count)).raise_for_status()

    assert records(References(store, "orders"), "training") == {(): 2}
    assert [valkey.client.ttl(key) for key in valkey.client.keys("*:reference:*")] == [-1]


def test_a_segmented_reference_shows_once_all_its_segments_have_arrived(server, store):
    references = References(store, "orders")
    body = {"alias": "training", "segments": [{"tags": []}, {"tags": []}]}
    path = f"{ORG}/dataset-profiles/models/orders/reference-profile"
    first, second = server.http.post(path, json=body).json()["uploadUrls"]

    for _ in range(2):
        server.http.put(first, content=file_of(1, region="eu"))
    assert references.listing() == []
    server.http.put(second, content=file_of(2, region="us"))

    assert records(references, "training") == {(("region", "eu"),): 1, (("region", "us"),): 2}


def test_asking_for_an_unknown_alias_names_the_known_ones(store):
    references = References(store, "orders")
    references.save(Reference.new("launch day", 0, 0), [((), profile_of([{"a": 1}]))])

    with pytest.raises(Refused, match="no reference profile 'other'; it has: launch day"):
        references.load("other")
