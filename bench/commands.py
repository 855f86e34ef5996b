"""Whole commands, as people run them."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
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
    """A group's first backlog is shown apart: each process pays once for its working memory."""
    (case,) = (case for case in CASES if case.name == "kafka")
    batches = list(workshop.batches(case, records))
    first, later = {}, {}
    for count in 1, PARTITIONS:
        name, topic = uuid4().hex, workshop.kafka.topic(PARTITIONS)
        cli, store = Cli(workshop.new_folder(name)), Store(workshop.valkey.url)
        kafka = {"bootstrap.servers": workshop.kafka.address, "group.id": name}
        settings = {"kafka": kafka, "store": workshop.valkey.url}
        config = cli.config(settings | {"datasets": {name: case.dataset | {"topics": [topic]}}})
        group = [cli.start("consume", "-c", config) for _ in range(count)]
        try:
            first[count], *rest = islice(_backlogs(workshop, group, store, topic, batches), 5)
            later[count] = fmean(rest)
        finally:
            for member in group:
                member.kill()
    yield Verdict("`consume`, 1 process: µs a record", later[1] / records * 1e6)
    name = f"`consume`, {PARTITIONS} processes: times the CPU of 1"
    yield Verdict(name, later[PARTITIONS] / later[1], at_most=1.15)
    yield Verdict(f"{name}, on their first backlog", first[PARTITIONS] / first[1])


def _backlogs(workshop, group, store, topic, batches) -> Iterator[float]:
    """Sends the batches again and again. Yields the CPU time that the group takes to read them."""
    share = PARTITIONS // len(group)
    wait_until(lambda: all(len(partitions_of(store, member)) == share for member in group))
    processes = [psutil.Process(member.process.pid) for member in group]
    total = 0

    def has_read_all() -> bool:
        owned = (at for member in group for at in partitions_of(store, member))
        return total == sum(at["end"] - at["lag"] for at in owned if at["lag"] is not None)

    while True:
        for process in processes:
            process.suspend()  # so that each meets a backlog, however fast the producer is
        for values in batches:
            workshop.kafka.produce(topic, values)
            total += len(values)
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        for process in processes:
            process.resume()
        wait_until(has_read_all)
        yield sum(sum(process.cpu_times()[:2]) for process in processes) - before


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
