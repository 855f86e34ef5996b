"""The scripts in `examples/`."""

import runpy
import sys
from pathlib import Path
from unittest.mock import patch

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, *arguments):
    """Runs it in this process, as `python` would."""
    with patch.object(sys, "argv", [name, *map(str, arguments)]):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
