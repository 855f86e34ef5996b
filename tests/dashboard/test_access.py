import httpx
import pytest

from tests.dashboard.shop import KEY
from tests.upload.calls import ask_plain

OTHER_KEY = "another-key-that-is-long"


@pytest.fixture
def server(start_server):
    server = start_server(serve={"api_keys": [KEY, OTHER_KEY]})
    del server.http.headers["X-API-Key"]
    return server


def sign_in(server, key):
    return server.http.post("/api/v1/session", headers={"X-API-Key": key})


def test_the_page_and_every_query_need_a_key(server):
    paths = server.app.openapi()["paths"]
    queries = [path for path in paths if path.startswith("/api/") and "get" in paths[path]]

    for path in ["/", *queries]:
        assert server.http.get(path.format(dataset="orders")).status_code == 401, path
    assert server.http.get("/api/v1/datasets", headers={"X-API-Key": KEY}).status_code == 200


def test_signing_in_gives_a_cookie_that_reads_and_can_neither_upload_nor_renew_itself(server):
    assert sign_in(server, "a-wrong-key").status_code == 401
    cookie = sign_in(server, KEY).headers["Set-Cookie"]

    assert "HttpOnly" in cookie
    assert KEY not in cookie
    assert [server.http.get(path).status_code for path in ("/", "/api/v1/datasets")] == [200, 200]
    assert ask_plain(server).status_code == 401
    assert server.http.post("/api/v1/session").status_code == 401


def test_a_cookie_works_on_any_instance_that_still_has_its_key(server, start_server):
    cookies = sign_in(server, KEY).cookies

    for keys, status in (([KEY], 200), ([OTHER_KEY], 401)):
        url = start_server(serve={"api_keys": keys}).url
        response = httpx.get(f"{url}/api/v1/datasets", cookies=cookies, trust_env=False, timeout=60)
        assert response.status_code == status


def test_behind_https_the_cookie_never_travels_in_the_clear(start_server):
    server = start_server(serve={"api_keys": [KEY], "public_url": "https://profiles.example"})

    assert "Secure" in sign_in(server, KEY).headers["Set-Cookie"]


def test_only_the_dashboard_s_own_files_are_served(server):
    names = ("main.js", "routes.py", "..%2Froutes.py")

    assert [server.http.get(f"/static/{name}").status_code for name in names] == [200, 404, 404]


def test_the_policy_forbids_markup_from_strings_and_inline_scripts(server):
    policy = server.http.get("/").headers["content-security-policy"]

    assert "default-src 'none'" in policy
    assert "script-src 'self';" in policy
    assert "require-trusted-types-for 'script'" in policy
