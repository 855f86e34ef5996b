"""One contender doing one piece of work. Imports nothing that the whylogs environment lacks."""

import importlib
import json
import pickle
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any


@dataclass
class Job:
    work: str
    """The name of a function that each side may have."""
    source: str
    """A file, or a Kafka topic."""
    records: int
    dataset: dict[str, Any] = field(default_factory=dict)
    """Settings, as in the config."""
    options: dict[str, Any] = field(default_factory=dict)
    _untimed: float = 0.0

    @contextmanager
    def untimed(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self._untimed += time.process_time() - start

    def charge(self, seconds: float) -> None:
        """Adds the CPU time that another process spent on this job."""
        self._untimed -= seconds

    def batches(self) -> Iterator[list[bytes]]:
        """The source's messages, as a poll loop would get them. Reading them is not timed."""
        with Path(self.source).open("rb") as file:
            while file.peek(1):
                with self.untimed():
                    batch = pickle.load(file)
                yield batch

    def frame(self) -> Any:
        """The source as a pandas DataFrame. Loading it is not timed."""
        with self.untimed():
            import pandas as pd

            return pd.read_parquet(self.source)


@dataclass
class Result:
    cpu_seconds: float
    peak_megabytes: float
    counted: int


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if not status.exists():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    # On Linux, `ru_maxrss` starts at the parent's.
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10


def main(side: str, warm_up: str, timed: str) -> None:
    work = getattr(importlib.import_module(f"bench.sides.{side}"), json.loads(timed)["work"])
    work(Job(**json.loads(warm_up)))
    # Short jobs are repeated, and the best run counts.
    job, results = Job(**json.loads(timed)), []
    while len(results) < 5 and sum(result.cpu_seconds for result in results) < 3:
        run, start = replace(job), time.process_time()
        counted = work(run)
        seconds = time.process_time() - start - run._untimed
        results.append(Result(seconds, peak_megabytes(), counted))
    best = min(result.cpu_seconds for result in results)
    print(json.dumps(asdict(replace(results[0], cpu_seconds=best))))


if __name__ == "__main__":
    main(*sys.argv[1:])
