import re
import signal
from collections import Counter
from itertools import takewhile

import httpx
import psutil

from stream.cli.demo.orders import INCIDENT_REGION, incident, orders
from stream.clock import DAY, HOUR
from tests.support.waiting import free_port, wait_until


def start_demo(cli, *arguments):
    return cli.start("demo", "--port", free_port(), *arguments, env={"TMPDIR": str(cli.folder)})


def processes_of(cli):
    """Whatever inherited the demo's environment, even if it has lost its parent."""
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("TMPDIR") == str(cli.folder)
    ]


def test_the_demo_commits_a_transaction_and_ctrl_c_leaves_nothing_behind(cli):
    demo = start_demo(cli)
    wait_until(
        lambda: re.search(r" [1-9]\d* transactions", demo.output) or demo.process.poll(), 240
    )
    serve_url = re.search(r"dashboard is at (\S+)", demo.output)[1]
    assert httpx.get(f"{serve_url}/healthz").status_code == 200
    assert len(processes_of(cli)) >= 6

    demo.process.send_signal(signal.SIGINT)
    assert demo.process.wait(60) == 0
    assert processes_of(cli) == []
    assert list(cli.folder.glob("streamprofile-*")) == []


def test_a_demo_that_is_killed_leaves_no_process_behind(cli):
    demo = start_demo(cli)
    demo.wait_for("dashboard is at", 240)
    assert len(processes_of(cli)) >= 6

    demo.process.kill()
    wait_until(lambda: not processes_of(cli))


def test_a_demo_with_a_duration_ends_by_itself(cli):
    assert start_demo(cli, "--duration", 0.1).process.wait(240) == 0
    assert processes_of(cli) == []


def test_orders_have_a_daily_cycle_and_null_prices_in_one_region_for_some_hours():
    midnight = 20_000 * DAY
    broken = incident(midnight + DAY)
    day = takewhile(lambda order: order["ts"] < (midnight + DAY) * 1000, orders(midnight, broken))
    volume, nulls = Counter(), Counter()
    for order in day:
        hour = order["ts"] // 1000 // HOUR % 24
        volume[hour] += 1
        nulls[hour, order["region"]] += order["price"] is None

    assert volume[15] > 3 * volume[3]
    assert {place for place, count in nulls.items() if count > 20} == {
        (hour, INCIDENT_REGION) for hour in (15, 16, 17, 18)
    }
