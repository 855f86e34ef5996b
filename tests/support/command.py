"""The real `streamprofile` command, run as a process."""

import json
import logging
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
import structlog
from click.testing import CliRunner

from stream.cli.main import main
from tests.support.waiting import wait_until

COMMAND = [sys.executable, "-m", "stream.cli"]


class Running:
    """A command in the background. Both of its output streams go to one file."""

    def __init__(self, arguments, log, env):
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [*COMMAND, *map(str, arguments)],
                cwd=log.parent,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                process_group=0,
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, text, timeout=120):
        wait_until(lambda: text in self.output or self.process.poll() is not None, timeout)
        assert text in self.output, self.output

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """Sends SIGKILL to the command and to what it started."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Cli:
    """Runs commands in one folder."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def config(self, settings, name="config.yaml"):
        path = self.folder / name
        path.write_text(json.dumps(settings))
        return path

    def run(self, *arguments, code=0, env=None, input=None):
        """Runs a command to its end, and checks its exit code."""
        result = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            input=input,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert result.returncode == code, result.stdout + result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, env=None):
        log = self.folder / f"{arguments[0]}-{len(self.started)}.log"
        self.started.append(Running(arguments, log, os.environ | (env or {})))
        return self.started[-1]

    def close(self):
        for running in self.started:
            running.kill()
            print(running.output)  # pytest shows it if the test failed


@pytest.fixture
def cli(tmp_path):
    commands = Cli(tmp_path)
    yield commands
    commands.close()


@pytest.fixture
def invoke(monkeypatch):
    """Runs a command inside this process, which is far quicker, and returns click's result."""
    monkeypatch.setattr(logging.root, "handlers", [])
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield lambda *arguments: CliRunner().invoke(
        main, [*map(str, arguments)], catch_exceptions=False
    )
    structlog.reset_defaults()
    for number, handler in handlers.items():
        signal.signal(number, handler)
