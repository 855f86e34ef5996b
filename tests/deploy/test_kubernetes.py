import pytest
from ruamel.yaml import YAML

from stream.config.loading import load_config


@pytest.fixture
def manifests(kubectl, root):
    built = kubectl("kustomize", root / "deploy/kubernetes")
    by_kind = {}
    for manifest in YAML(typ="safe").load_all(built):
        by_kind.setdefault(manifest["kind"], []).append(manifest)
    return by_kind


@pytest.fixture
def config(manifests, tmp_path, monkeypatch):
    for name in (
        "KAFKA_BROKERS",
        "STORE_URL",
        "WHYLABS_API_ENDPOINT",
        "WHYLABS_API_KEY",
        "API_KEY",
    ):
        monkeypatch.setenv(name, "redis://127.0.0.1:1" if name == "STORE_URL" else "x" * 20)
    (config_map,) = manifests["ConfigMap"]
    (tmp_path / "config.yaml").write_text(config_map["data"]["config.yaml"])
    return load_config(tmp_path / "config.yaml")


def test_every_role_is_probed_where_the_config_listens_and_has_time_to_stop(manifests, config):
    roles = []
    for deployment in manifests["Deployment"]:
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        roles += container["args"]

        assert container["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "health"}
        assert container["readinessProbe"]["httpGet"] == {"path": "/readyz", "port": "health"}
        assert ports["health"] == config.health.port
        assert ports.get("http", config.serve.port) == config.serve.port
        assert pod["terminationGracePeriodSeconds"] > 10
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["resources"]["limits"]["memory"]
        assert (
            pod["volumes"][0]["configMap"]["name"] == manifests["ConfigMap"][0]["metadata"]["name"]
        )
    assert sorted(roles) == ["consume", "serve", "sink"]


def test_the_service_reaches_only_the_api_of_serve(manifests):
    (service,) = manifests["Service"]
    selected = [
        deployment["metadata"]["name"]
        for deployment in manifests["Deployment"]
        if service["spec"]["selector"].items()
        <= deployment["spec"]["template"]["metadata"]["labels"].items()
    ]

    assert selected == ["streamprofile-serve"]
    assert [port["targetPort"] for port in service["spec"]["ports"]] == ["http"]
