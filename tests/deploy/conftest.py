import json
import os
import shutil
import subprocess

import pytest

from tests.support.needs import skip_without

API_KEY = "0123456789.a-key-for-the-tests"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def tool(name, install):
    path = shutil.which(name) or skip_without(name, install)
    return lambda *arguments, **options: run(path, *arguments, **options)


@pytest.fixture
def root(pytestconfig):
    return pytestconfig.rootpath


@pytest.fixture
def promtool():
    return tool("promtool", "install Prometheus")


@pytest.fixture
def kubectl():
    return tool("kubectl", "install kubectl")


@pytest.fixture
def compose_file(root):
    """docker-compose.yml as Compose itself reads it, with every profile."""
    if shutil.which("docker-compose"):
        command = ["docker-compose"]
    elif shutil.which("docker") and "Compose" in run("docker", "--help"):
        command = ["docker", "compose"]
    else:
        skip_without("Docker Compose", "install it; no Docker engine is needed")
    environment = os.environ | {"STREAMPROFILE_API_KEY": API_KEY}
    arguments = ["--profile", "monitoring", "config", "--format", "json"]
    return json.loads(run(*command, *arguments, cwd=root, env=environment))
