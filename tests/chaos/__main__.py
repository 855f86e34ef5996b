"""Seeded faults against real processes, real Kafka and a real store. Exits 1 on any finding."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click

from tests.chaos.trial import run_seed


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--seeds", default=20, help="How many seeds to run.")
@click.option("--first-seed", default=0)
@click.option("--faults", default=25, help="For each seed.")
@click.option("--records", default=500_000, help="The least for each seed.")
@click.option("--jobs", default=3, help="Seeds that run side by side.")
def main(seeds, first_seed, jobs, **size):
    with ProcessPoolExecutor(jobs, max_tasks_per_child=1) as pool:
        outcomes = list(pool.map(partial(run_seed, **size), range(first_seed, first_seed + seeds)))
    struck = Counter(name for outcome in outcomes for name in outcome.faults)
    for name, count in sorted(struck.items()):
        print(f"{count:5}  {name}")
    wrong = sum(len(outcome.differences) for outcome in outcomes)
    problems = sum(len(outcome.problems) for outcome in outcomes)
    records = sum(outcome.records for outcome in outcomes)
    print(
        f"{seeds} seeds, {struck.total()} faults, {records:,} records: "
        f"{wrong} profiles differ from what was produced, {problems} other problems"
    )
    raise SystemExit(bool(wrong or problems))


if __name__ == "__main__":
    main()
