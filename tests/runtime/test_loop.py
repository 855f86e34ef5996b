import logging
import threading
from contextlib import contextmanager

import httpx
from structlog.testing import capture_logs

from stream.errors import Unavailable
from stream.runtime.loop import Loop
from stream.runtime.readiness import stalled
from tests.support.waiting import wait_until


class ScriptedWorker:
    def __init__(self, error=None):
        self.error = error
        self.threads = {}
        self.may_return = threading.Event()
        self.may_return.set()

    def step(self):
        self.threads["step"] = threading.current_thread()
        self.may_return.wait()
        if self.error:
            raise self.error
        return False

    def drain(self):
        self.threads["drain"] = threading.current_thread()
        self.step()

    def close(self):
        self.threads["close"] = threading.current_thread()


@contextmanager
def running(worker, **options):
    loop = Loop("worker", worker, **options)
    loop.start()
    try:
        yield loop
    finally:
        worker.may_return.set()
        loop.stop()
        assert loop.join(60)


def test_a_workers_urls_stay_out_of_a_host_programs_logs_and_the_hosts_own_do_not(caplog):
    client = httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(200)))
    caplog.set_level(logging.INFO)

    with running(ScriptedWorker()) as loop:
        assert loop.run_between_steps(lambda: client.post("http://127.0.0.1/hook/secret")) is None
    client.get("http://127.0.0.1/own")

    assert "/own" in caplog.text
    assert "secret" not in caplog.text


def test_a_failing_worker_is_stepped_again_and_its_error_clears_when_it_recovers():
    worker = ScriptedWorker(Unavailable("the store is down"))
    with running(worker) as loop:
        wait_until(lambda: loop.status().errors >= 2)
        assert loop.status().error == "the store is down"
        worker.error = None
        wait_until(lambda: loop.status().error is None)


def test_a_surprise_shows_its_type_and_place_but_not_its_text_which_may_quote_a_record():
    with capture_logs() as events, running(ScriptedWorker(KeyError("4111-1111"))) as loop:
        assert wait_until(lambda: loop.status().error) == "unexpected KeyError"

    assert "test_loop.py" in events[0]["stack"]
    assert "4111-1111" not in str(events)


def test_step_drain_and_close_share_one_thread():
    worker = ScriptedWorker()
    with running(worker) as loop:
        assert loop.run_between_steps(worker.drain) is None

    assert worker.threads["step"] is worker.threads["drain"] is worker.threads["close"]
    assert worker.threads["step"] is not threading.current_thread()


def test_a_failed_drain_returns_its_reason():
    worker = ScriptedWorker(Unavailable("no"))
    with running(worker) as loop:
        assert loop.run_between_steps(worker.drain) == "no"


def test_a_worker_stuck_in_a_step_is_stalled_and_can_be_left_behind():
    now = 0
    worker = ScriptedWorker()
    worker.may_return.clear()
    with running(worker, clock=lambda: now) as loop:
        wait_until(lambda: worker.threads)
        assert stalled([loop.status()], limit=300) == ()
        now = 301
        assert stalled([loop.status()], limit=300) == ("worker has been in one step for 301 s",)
        loop.stop()
        assert not loop.join(0.01)
