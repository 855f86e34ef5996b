"""Whole commands, as people run them."""

import json
import math
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from uuid import uuid4

import psutil

from bench import streams
from bench.cases import CASES
from bench.inputs import PARTITIONS, Workshop
from bench.verdict import Verdict
from stream.store.connection import Store
from tests.support.command import Cli
from tests.support.progress import partitions_of
from tests.support.waiting import wait_until

_COMMAND = Path(sys.executable).with_name("streamprofile")


def start_up(workshop: Workshop, records: int) -> Iterator[Verdict]:
    small = _write_lines(workshop, 1000)
    yield Verdict("`--help`: seconds", _best_time("--help"), at_most=0.3)
    yield Verdict("`profile`, 1,000 records: seconds", _best_time("profile", small), at_most=1)
    large = _write_lines(workshop, records)
    yield Verdict(f"`profile`, {records:,} records: seconds", _best_time("profile", large))


def fabrication(workshop: Workshop, records: int) -> Iterator[Verdict]:
    profile = workshop.folder / "profile.json"
    profile.write_bytes(_run("profile", _write_lines(workshop, 100_000), "--json"))
    for suffix in "jsonl", "parquet":
        output = workshop.folder / f"fabricated.{suffix}"
        command = "fabricate", "--from", profile, "--rows", records, "--output", output
        rate = records / _best_time(*command, clock=_children_seconds)
        yield Verdict(f"`fabricate` to {suffix}: records a CPU second", rate, at_least=200_000)


def consumers(workshop: Workshop, records: int) -> Iterator[Verdict]:
    """CPU time from when the group has settled until it has read all; the best of three."""
    (case,) = (case for case in CASES if case.name == "kafka")
    batches = list(workshop.batches(case, records))
    costs = dict.fromkeys([1, PARTITIONS], math.inf)
    for count in [*costs] * 3:
        name, topic = uuid4().hex, workshop.kafka.topic(PARTITIONS)
        cli, store = Cli(workshop.new_folder(name)), Store(workshop.valkey.url)
        settings = {"kafka": workshop.kafka.settings(), "store": workshop.valkey.url}
        config = cli.config(settings | {"datasets": {name: case.dataset | {"topics": [topic]}}})
        group = [cli.start("consume", "-c", config) for _ in range(count)]
        try:
            costs[count] = min(costs[count], _consume(workshop, group, store, topic, batches))
        finally:
            for member in group:
                member.kill()
    yield Verdict("`consume`, 1 process: µs a record", costs[1] / records * 1e6)
    ratio = costs[PARTITIONS] / costs[1]
    yield Verdict(f"`consume`, {PARTITIONS} processes: times the CPU of 1", ratio, at_most=1.15)


def _consume(workshop, group, store, topic, batches) -> float:
    share = PARTITIONS // len(group)
    wait_until(lambda: all(len(partitions_of(store, member)) == share for member in group))
    processes = [psutil.Process(member.process.pid) for member in group]
    for process in processes:
        process.suspend()  # so that each meets a backlog, however fast the producer is
    for values in batches:
        workshop.kafka.produce(topic, values)
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    for process in processes:
        process.resume()
    total = sum(map(len, batches))

    def read() -> int:
        owned = (at for member in group for at in partitions_of(store, member))
        return sum(at["end"] - at["lag"] for at in owned if at["lag"] is not None)

    wait_until(lambda: read() == total)
    return sum(sum(process.cpu_times()[:2]) for process in processes) - before


def _write_lines(workshop: Workshop, records: int) -> Path:
    path = workshop.folder / f"flat-{records}.jsonl"
    with path.open("w") as file:
        file.writelines(json.dumps(record) + "\n" for record in islice(streams.flat(), records))
    return path


def _run(*arguments: object) -> bytes:
    return subprocess.run([_COMMAND, *map(str, arguments)], check=True, capture_output=True).stdout


def _best_time(*arguments: object, clock: Callable[[], float] = time.perf_counter) -> float:
    times = []
    for _ in range(3):
        start = clock()
        _run(*arguments)
        times.append(clock() - start)
    return min(times)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
