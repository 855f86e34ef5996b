"""Stock whylogs, in its own environment, as the outside judge of our files and our API."""

import json
import subprocess
import textwrap
from pathlib import Path

import pytest

from tests.support.needs import skip_without

PYTHON = Path(__file__).parents[2] / ".tools" / "whylogs" / "bin" / "python"
API_KEY = "0123456789." + "k" * 53
NOWHERE = "http://127.0.0.1:1"

_PRELUDE = """
import json, sys
from datetime import datetime, timedelta, timezone
import pandas as pd
import whylogs as why
from whylogs.core import DatasetProfileView
given, result = json.loads(sys.stdin.read()), None
"""
_POSTLUDE = "\nprint('\\n' + json.dumps(result, default=lambda value: value.item()))"


class Stock:
    def __init__(self, folder):
        self.folder = folder

    def run(self, script, given=None, *, endpoint=NOWHERE, dataset="model-1", key=API_KEY):
        """Runs `script` in `folder`. It reads `given`, and what it puts in `result` comes back.

        `why`, `pd`, `DatasetProfileView` and the names of `datetime` are already imported.
        """
        # Left to itself, whylogs reports its use on import and uploads to the hosted service.
        environment = {
            "HOME": str(self.folder),
            "WHYLOGS_NO_ANALYTICS": "1",
            "WHYLOGS_CONFIG_PATH": str(self.folder / "whylogs.ini"),
            "WHYLABS_API_ENDPOINT": endpoint,
            "WHYLABS_API_KEY": f"{key}:org-1",
            "WHYLABS_DEFAULT_DATASET_ID": dataset,
        }
        done = subprocess.run(
            [PYTHON, "-c", _PRELUDE + textwrap.dedent(script) + _POSTLUDE],
            input=json.dumps(given),
            env=environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    if not PYTHON.exists():
        skip_without("stock whylogs", "run `make test`, which installs it")
    return Stock(tmp_path_factory.mktemp("whylogs"))
