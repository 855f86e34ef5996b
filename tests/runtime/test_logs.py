import json
import logging

import pytest
import structlog

from stream.runtime.logs import RepeatLimiter, configure_logging, without_secrets


@pytest.fixture
def logged(capsys, monkeypatch):
    """Returns a function that reads the events logged so far."""
    monkeypatch.setattr(logging.root, "handlers", [])
    configure_logging()
    yield lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    structlog.reset_defaults()


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("no redis://me:p@ss@host:1/0 here", "no redis://***@host:1/0 here"),
        ("PUT 'https://s3/x?Signature=abc' failed", "PUT 'https://s3/x?***' failed"),
        ("mail me@example.com? http://host/path", "mail me@example.com? http://host/path"),
    ],
)
def test_credentials_and_queries_of_urls_are_masked(text, masked):
    assert without_secrets(text) == masked


def test_off_a_terminal_each_event_is_a_line_of_json_with_no_secret(logged):
    structlog.get_logger().warning("down", error=OSError("redis://:hunter2@host"))

    (event,) = logged()
    assert (event["level"], event["event"], event["error"]) == (
        "warning",
        "down",
        "redis://***@host",
    )


def test_a_repeated_warning_is_held_back_but_another_subjects_is_not(logged):
    for dataset in ["a", "a", "b", "a"]:
        structlog.get_logger().warning("down", dataset=dataset)

    assert [event["dataset"] for event in logged()] == ["a", "b"]


def test_after_half_a_minute_a_warning_shows_again_with_the_count_held_back():
    now = 0
    limiter = RepeatLimiter(lambda: now)
    limiter(None, "warning", {"event": "down"})
    for _ in range(3):
        with pytest.raises(structlog.DropEvent):
            limiter(None, "warning", {"event": "down"})
    now = 31

    assert limiter(None, "warning", {"event": "down"}) == {"event": "down", "repeats": 3}


def test_a_librarys_warnings_that_differ_only_in_their_numbers_are_one_kind(logged):
    for milliseconds in range(5):
        logging.getLogger("kafka").warning("refused after %d ms", milliseconds)

    assert [(e["library"], e["event"]) for e in logged()] == [("kafka", "refused after 0 ms")]
