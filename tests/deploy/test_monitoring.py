import json
import re

import pytest
from ruamel.yaml import YAML

from stream.web.metrics import COUNTERS, GAUGES, PREFIX

# Values a minute apart, in promtool's notation: start+step x count.
HEALTHY = {
    'up{job="streamprofile"}': "1x240",
    "store_up": "1x240",
    "store_memory_used_bytes": "10x240",
    "store_memory_limit_bytes": "100x240",
    "dataset_halted": "0x240",
    "lag": "900000-1000x240",
    "checkpoint_age_seconds": "20x240",
    "end_offset": "100+10x240",
    "stored_offset": "90+10x240",
    "lost_offsets_total": "7x240",
    'messages_total{outcome="profiled"}': "0+10x240",
    'messages_total{outcome="skipped/tombstone"}': "0+900x240",
    'messages_total{outcome="skipped/unparseable"}': "0+1x240",
    'alerts_firing{monitor="drift"}': "0x240",
    "worker_failing": "0x240",
    "unmerged_pieces": "3x240",
    "delivery_wait_seconds": "0x240",
    'deliveries{state="pending"}': "2x240",
    'deliveries{state="in_doubt"}': "0x240",
    "delivered_total": "0x59 1x59 2x59 3x60",
}
FAULTS = {
    "ProcessDown": {'up{job="streamprofile"}': "0x240"},
    "NoConsumer": {"checkpoint_age_seconds": "20x60"},
    "StoreDown": {"store_up": "0x240"},
    "StoreFilling": {"store_memory_used_bytes": "75x240"},
    "DatasetHalted": {"dataset_halted": "1x240"},
    "FallingBehind": {"lag": "0+1000x240"},
    "CheckpointsStalled": {"checkpoint_age_seconds": "0+60x240"},
    "MessagesLost": {"lost_offsets_total": "_x230 7x10"},
    "DataAlert": {'alerts_firing{monitor="drift"}': "1x240"},
    "MostlyUndecodable": {'messages_total{outcome="skipped/unparseable"}': "0+20x240"},
    "WorkerFailing": {"worker_failing": "1x240"},
    "MergerBehind": {"unmerged_pieces": "0+5x240"},
    "DeliveryLate": {"delivery_wait_seconds": "0+60x240"},
    "NothingSealed": {"delivered_total": "3x240"},
    "DeliveryInDoubt": {'deliveries{state="in_doubt"}': "1x240"},
}


@pytest.fixture
def alerts_file(root):
    return root / "deploy/prometheus/alerts.yml"


@pytest.fixture
def alerts(alerts_file):
    return {rule["alert"]: rule for rule in YAML().load(alerts_file)["groups"][0]["rules"]}


@pytest.fixture
def dashboard_queries(root):
    panels = json.loads((root / "deploy/grafana/dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def test_prometheus_accepts_its_config_and_the_rules(promtool, root):
    assert "rules found" in promtool("check", "config", root / "deploy/prometheus/prometheus.yml")


def test_prometheus_accepts_the_dashboards_queries(promtool, dashboard_queries, tmp_path):
    rules = [{"record": f"panel{n}", "expr": query} for n, query in enumerate(dashboard_queries)]
    path = tmp_path / "rules.yml"
    path.write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))

    assert f"{len(rules)} rules found" in promtool("check", "rules", path)


def test_every_metric_in_the_alerts_and_the_dashboard_exists(alerts, dashboard_queries):
    queries = " ".join([*dashboard_queries, *(rule["expr"] for rule in alerts.values())])
    named = set(re.findall(rf"{PREFIX}(\w+)", queries))

    assert named
    assert named <= GAUGES.keys() | COUNTERS.keys()


def test_the_operations_page_explains_every_alert_and_metric(alerts, root):
    page = (root / "docs/operations.md").read_text()
    names = [*(name.removeprefix("Streamprofile") for name in alerts), *GAUGES, *COUNTERS]

    assert [name for name in names if f"`{name}`" not in page] == []


def test_each_fault_fires_its_own_alert_and_health_fires_none(
    promtool, alerts, alerts_file, tmp_path
):
    def case(changes, firing):
        series = [
            {"series": name if name.startswith("up") else PREFIX + name, "values": values}
            for name, values in (HEALTHY | changes).items()
        ]
        expectation = {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": "4h",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
        }
        return {"interval": "1m", "input_series": series, "promql_expr_test": [expectation]}

    faults = {f"Streamprofile{name}": changes for name, changes in FAULTS.items()}
    cases = [case({}, []), *(case(faults[name], [name]) for name in alerts)]
    path = tmp_path / "cases.yml"
    path.write_text(json.dumps({"rule_files": [str(alerts_file)], "tests": cases}))

    assert "SUCCESS" in promtool("test", "rules", path)
