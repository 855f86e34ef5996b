import json

import pytest

from tests.support.waiting import free_port


@pytest.fixture
def check(invoke, cli):
    """Returns what failed, by subject."""

    def check(**settings):
        result = invoke("check", "-c", cli.config(settings), "--json")
        findings = json.loads(result.stdout)["findings"]
        failures = {f["subject"]: f["detail"] for f in findings if f["verdict"] == "failed"}
        assert result.exit_code == bool(failures)
        return failures

    return check


def test_a_sound_setup_passes(check, valkey, kafka, flawed_whylabs, tmp_path):
    api = {"type": "whylabs", "endpoint": flawed_whylabs.url, "api_key": flawed_whylabs.api_key}
    assert not check(
        store=valkey.url,
        kafka=kafka.settings(),
        datasets={"orders": {"topics": [kafka.topic()]}},
        sinks={"api": api, "archive": {"type": "files", "url": str(tmp_path / "archive")}},
    )


def test_checking_leaves_no_embedded_store_behind(check, tmp_path):
    assert not check(embedded={"directory": str(tmp_path / "store")})
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("setting", "advice"),
    [("maxmemory-policy allkeys-lru", "noeviction"), ("appendonly no", "appendonly yes")],
)
def test_an_unfit_store_fails_with_the_setting_to_change(check, start_valkey, setting, advice):
    assert advice in check(store=start_valkey(setting).url)["store"]


def test_every_failure_is_explained_at_once_and_no_secret_shows(check, kafka, flawed_whylabs):
    failures = check(
        store=f"redis://:hunter2@127.0.0.1:{free_port()}",
        kafka=kafka.settings(),
        datasets={"orders": {"topics": ["no-such-topic"]}},
        sinks={"api": {"type": "whylabs", "endpoint": flawed_whylabs.url, "api_key": "hunter2"}},
    )

    assert "unavailable" in failures["store"]
    assert "no-such-topic" in failures["kafka"]
    assert "key" in failures["sinks.api"]
    assert "hunter2" not in str(failures)
