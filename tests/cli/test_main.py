import subprocess
import sys

import pytest

from stream.cli.main import main


def test_help_lists_every_command_with_a_summary_and_imports_none():
    program = (
        "import sys; from stream.cli.main import main; main(['--help'], standalone_mode=False);"
        "print('imported:', *sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    listing, imported = output.split("imported:")

    summaries = dict(
        line.split(maxsplit=1)
        for line in listing.split("Commands:\n")[1].splitlines()
        if line[2] != " "
    )
    assert summaries.keys() == set(main.list_commands(None)) >= {"demo", "run", "status"}
    assert not {"numpy", "pydantic", "structlog", "stream.cli.commands"} & set(imported.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["consume"], "consume needs `store`"),
        (["sink"], "expected `sinks`"),
        (["status"], "there is no store yet"),
        (["run"], "give --brokers and --topic"),
        (["run", "--topic", "orders", "--port", "0"], "kafka.bootstrap.servers is not set"),
        (["run", "--segment", "region"], "go with --topic"),
        (["serve", "--host", "0.0.0.0"], "expected api_keys"),
        (["check", "-c", "absent.yaml"], "cannot read absent.yaml"),
    ],
)
def test_a_mistake_gets_a_message_and_exit_code_1(invoke, arguments, message):
    result = invoke(*arguments)

    assert result.exit_code == 1
    assert message in result.stderr
