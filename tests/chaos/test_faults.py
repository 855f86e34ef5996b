"""A short run of the fault harness, and proof that it can fail. `make chaos` is the long one."""

import shutil
from pathlib import Path

import pytest

import stream
from tests.chaos.trial import Trial

OFFSET_COMPARISON = "(stored(move.offset_field) or '') ~= move.from"

pytestmark = pytest.mark.timeout(900)


def test_nothing_is_lost_or_counted_twice_through_faults(tmp_path):
    faults = [
        "kill a consumer",
        "drop a consumer's store call",
        "freeze a consumer",
        "restart the store",
        "cut all connections",
        "fill the store",
        "answer 5xx",
        "kill a sink",
        "drop an API call",
        "freeze a sink's merger",
        "answer 429",
    ]
    outcome = Trial(seed=2, folder=tmp_path).run(faults, records=20_000)

    assert outcome.problems == []
    assert outcome.differences == []
    assert sorted(outcome.faults) == sorted(faults)


def test_without_the_compare_and_swap_a_frozen_consumer_is_caught_counting_twice(tmp_path):
    # Processes start in this folder, so they import the copy.
    copy = shutil.copytree(Path(stream.__file__).parent, tmp_path / "stream")
    script = copy / "store" / "lua" / "checkpoint.lua"
    assert OFFSET_COMPARISON in script.read_text()
    script.write_text(script.read_text().replace(OFFSET_COMPARISON, "false"))

    outcome = Trial(seed=1, folder=tmp_path).run(["freeze a consumer"], records=0)

    surplus = [at for at in outcome.differences if at.counted.records > at.produced.records]
    assert {"the store by hour", "the receiver"} <= {at.place for at in surplus}
