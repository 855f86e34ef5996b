"""Registers the fixtures in `tests/support`, and keeps tests apart from the machine's own setup."""

import os
from pathlib import Path

import pytest

pytest_plugins = [
    f"tests.support.{path.stem}"
    for path in sorted(Path(__file__).with_name("support").glob("*.py"))
    if "@pytest.fixture" in path.read_text()
]

for name in list(os.environ):
    if name.startswith(("STREAMPROFILE_", "WHYLABS_", "AWS_")) and "_TEST_" not in name:
        del os.environ[name]
os.environ.update(WHYLOGS_NO_ANALYTICS="1", AWS_EC2_METADATA_DISABLED="true")


def pytest_collection_modifyitems(items):
    """The longest go first, or one worker would be left to finish alone."""
    items.sort(key=lambda item: item.path.parent.name != "end_to_end")


@pytest.fixture(autouse=True)
def _private_data_folder(tmp_path_factory, monkeypatch):
    """So that no test opens the embedded store of the person who runs it."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
