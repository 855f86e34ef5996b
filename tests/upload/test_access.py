import pytest

from stream.config.loading import validate
from stream.config.serve import Serve
from stream.errors import Refused
from tests.upload.calls import KEY, ask_plain, file_of, plain_url


def test_only_a_configured_key_is_accepted_with_any_org_suffix(start_server):
    other = "another-key-of-some-length"
    server = start_server(serve={"api_keys": [f"{KEY}:org-1", other]})
    expected = {KEY: 200, f"{KEY}:org-2": 200, other: 200, "": 401, KEY[:-1]: 401, ":org-1": 401}

    statuses = {key: ask_plain(server, headers={"X-API-Key": key}).status_code for key in expected}

    assert statuses == expected


def test_every_upload_call_needs_the_key_but_the_signed_put(start_server):
    server = start_server(serve={"api_keys": [KEY]})
    url = plain_url(server)
    del server.http.headers["X-API-Key"]
    calls = [
        (method, path.format(org="o", dataset="d", trace_id="t", name="n"))
        for path, methods in server.app.openapi()["paths"].items()
        for method, operation in methods.items()
        if "upload" in operation.get("tags", ()) and method != "put"
    ]

    assert [server.http.request(*call).status_code for call in calls] == [401] * 9
    assert server.http.put(url, content=file_of(1)).status_code == 200


def test_without_keys_only_local_programs_and_own_pages_are_served(server):
    cases = [
        ({"X-API-Key": "anything"}, 200),
        ({"Host": "localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Origin": server.url, "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "https://other.example", "Sec-Fetch-Dest": "document"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
    ]

    for headers, status in cases:
        assert ask_plain(server, headers=headers).status_code == status, headers


def test_with_keys_any_host_name_is_served(start_server):
    server = start_server(serve={"api_keys": [KEY]})

    assert ask_plain(server, headers={"Host": "profiles.example"}).status_code == 200


@pytest.mark.parametrize(
    "settings", [{"host": "0.0.0.0"}, {"host": "::"}, {"public_url": "https://profiles.example"}]
)
def test_settings_that_reach_beyond_loopback_need_keys(settings):
    with pytest.raises(Refused, match="expected api_keys"):
        validate(Serve, settings, "serve")
    assert validate(Serve, {**settings, "api_keys": [KEY]}, "serve").api_keys


def test_a_short_key_is_refused_without_being_shown():
    with pytest.raises(Refused, match="16 characters") as refusal:
        validate(Serve, {"api_keys": ["hunter2:org-1234567890"]}, "serve")
    assert "hunter2" not in str(refusal.value)


def test_there_are_no_pages_that_load_from_a_cdn(server):
    assert [server.http.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]
