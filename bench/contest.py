"""Runs a case for each contender, and holds the results to the targets."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from bench.cases import CASES, Case
from bench.inputs import Workshop
from bench.job import Job, Result
from bench.verdict import Verdict

SMALL = 1000
HEADINGS = [
    "case",
    "records",
    "µs a record",
    "peak MB",
    "whylogs µs",
    "whylogs MB",
    "times as fast",
    "floor µs",
    "DuckDB µs",
]

_TURNS = 4
_ROOT = Path(__file__).parents[1]
_PEERS_PYTHON = _ROOT / ".tools" / "peers" / "bin" / "python"
_WORK_OF = {
    "floor": {"messages", "kafka", "avro", "protobuf", "file"},
    "duck": {"messages", "file"},
}
_ENVIRONMENT = {
    "WHYLOGS_NO_ANALYTICS": "1",
    "WHYLABS_API_ENDPOINT": "http://127.0.0.1:9",
    # Idle math threads spin, and would be charged to whoever imports numpy.
    "OPENBLAS_NUM_THREADS": "1",
}


def run(side: str, warm_up: Job, job: Job) -> Result:
    python = sys.executable if side == "ours" else _PEERS_PYTHON
    command = [
        python,
        "-m",
        "bench.job",
        side,
        json.dumps(asdict(warm_up)),
        json.dumps(asdict(job)),
    ]
    done = subprocess.run(
        command, cwd=_ROOT, env=os.environ | _ENVIRONMENT, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{side} failed at {job.work}:\n{done.stderr}")
    result = Result(**json.loads(done.stdout.splitlines()[-1]))
    if result.counted < 0.99 * job.records:
        raise SystemExit(f"{side} counted {result.counted:,} of {job.records:,} records")
    return result


def growth(workshop: Workshop, records: int) -> Iterator[Verdict]:
    case = CASES[0]
    jobs = [workshop.job(case, size) for size in (SMALL, records // 10, records)]
    fewer, more = (run("ours", jobs[0], job) for job in jobs[1:])
    name = "ten times the records"
    yield Verdict(f"{name}: times the CPU", more.cpu_seconds / fewer.cpu_seconds, at_most=11)
    memory = more.peak_megabytes / fewer.peak_megabytes
    yield Verdict(f"{name}: times the memory", memory, at_most=1.2)


class Contest:
    def __init__(self, workshop: Workshop, with_peers: bool) -> None:
        self._workshop = workshop
        self._with_peers = with_peers
        self.verdicts: list[Verdict] = []

    def row(self, case: Case, records: int) -> list[str]:
        warm_up, job = (self._workshop.job(case, size) for size in (SMALL, records))
        results = {side: run(side, warm_up, job) for side in self._sides(case)}
        ours = results["ours"]
        stock = results.get("stock")
        if records > SMALL:
            self.verdicts += self._judge(case, records, ours, stock)

        def cost(result: Result | None) -> str:
            return f"{result.cpu_seconds / records * 1e6:,.2f}" if result else ""

        return [
            case.name,
            f"{records:,}",
            cost(ours),
            f"{ours.peak_megabytes:,.0f}",
            cost(stock),
            f"{stock.peak_megabytes:,.0f}" if stock else "",
            f"{stock.cpu_seconds / ours.cpu_seconds:.1f}" if stock else "",
            cost(results.get("floor")),
            cost(results.get("duck")),
        ]

    def _sides(self, case: Case) -> list[str]:
        if case.like or not self._with_peers:
            return ["ours"]
        return ["ours", "stock", *(side for side, work in _WORK_OF.items() if case.work in work)]

    def _share_of_rate(self, case: Case, other_name: str, records: int) -> float:
        """The best of several turns each, since runs differ by more than the two cases do."""
        (other,) = (each for each in CASES if each.name == other_name)
        jobs = [[self._workshop.job(at, size) for size in (SMALL, records)] for at in (case, other)]
        turns = [[run("ours", *pair).cpu_seconds for pair in jobs] for _ in range(_TURNS)]
        own, others = map(min, zip(*turns, strict=True))
        return others / own

    def _judge(
        self, case: Case, records: int, ours: Result, stock: Result | None
    ) -> Iterator[Verdict]:
        if stock and case.over_whylogs:
            speed = stock.cpu_seconds / ours.cpu_seconds
            yield Verdict(
                f"{case.name}: times as fast as whylogs", speed, at_least=case.over_whylogs
            )
        if case.like:
            share = self._share_of_rate(case, case.like[0], records)
            yield Verdict(
                f"{case.name}: share of the rate of {case.like[0]}", share, at_least=case.like[1]
            )
