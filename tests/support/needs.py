"""Tests that need an outside program skip without it, except in CI, where they must run."""

import os

import pytest


def skip_without(what, install):
    """Ends the test or fixture that cannot do without `what`, and says how to get it."""
    message = f"needs {what}: {install}"
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)
