"""The profiles of a run of batches, as commands that read files want them."""

import time
from collections.abc import Iterable, Iterator, Sequence

import structlog

from stream.clock import Clock
from stream.config.dataset import Dataset
from stream.config.privacy import covers
from stream.decode.batch import Batch
from stream.errors import Refused
from stream.profile.keys import Granularity
from stream.profile.profile import BAD_TIME, SKIPPED
from stream.profile.profiler import Inspector, Profiler, named_fields
from stream.profile.report import Report, roll_up

TIME_ADVICE = (
    "expected an epoch number or ISO 8601, at most a day ahead; for another spelling give "
    "--time-format or time_format, such as '%d/%m/%Y %H:%M'"
)

log = structlog.get_logger()


def report_of(
    batches: Iterable[Batch],
    dataset: Dataset,
    granularity: Granularity = Granularity.ALL,
    inspectors: Sequence[Inspector] = (),
    clock: Clock = time.time,
) -> Report:
    """One entry for each window and, if the dataset has segments, for each segment."""
    if granularity is not Granularity.ALL and dataset.time_field is None:
        raise Refused(f"windows by the {granularity} need each record's time: give --time-field")
    profiler = Profiler(dataset, clock=clock, inspectors=inspectors, granularity=granularity)
    for batch in _checking_fields(batches, dataset, inspectors):
        profiler.add(batch)
    report = roll_up(profiler.drain().items(), granularity, by_segment=True)
    check_losses(report, granularity)
    return report


def check_losses(report: Report, granularity: Granularity) -> None:
    """Warns of them. Windows into which no record's own time could put it are refused."""
    if skipped := report.totals.tallies_under(SKIPPED):
        log.warning("some of the input was skipped", **skipped)
    if count := report.totals.tallies.get(BAD_TIME):
        if count == report.totals.records and granularity is not Granularity.ALL:
            raise Refused(f"no record has a readable time: {TIME_ADVICE}")
        log.warning(f"records with a bad time count as of now: {TIME_ADVICE}", records=count)


def _checking_fields(
    batches: Iterable[Batch], dataset: Dataset, inspectors: Sequence[Inspector]
) -> Iterator[Batch]:
    """Warns at the end of a field that the dataset names and no record had: most likely a typo."""
    absent = named_fields(dataset, inspectors)
    unused = {*dataset.privacy.drop, *dataset.privacy.redact, *dataset.include}
    for batch in batches:
        absent -= batch.columns.keys()
        unused -= {each for each in unused if any(covers((each,), path) for path in batch.columns)}
        yield batch
    for field in sorted(absent | unused):
        log.warning("no record has this field", field=field)
