"""Profiles in a form that can be compared."""

from stream.config.dataset import Dataset
from stream.decode.files.chunks import FileOptions
from stream.decode.files.reader import Files
from stream.profile.files import report_of
from tests.support.profiles import batch_of


def summary(batches, **settings):
    """The `--json` of the only profile, with rounding forgiven and `skipped` beside it."""
    report = report_of(batches, Dataset(**settings)).to_json()
    [profile] = report["profiles"] or [{"records": 0, "columns": {}}]
    for column in profile["columns"].values():
        for name in "mean", "stddev":
            column[name] = column[name] and float(f"{column[name]:.10g}")
    skipped = {reason: count for reason, count in report["skipped"].items() if count}
    return {"records": profile["records"], "columns": profile["columns"], "skipped": skipped}


def as_topic(records, **settings):
    return summary([batch_of(records)], **settings)


def batches_in(path, **options):
    return Files([str(path)], FileOptions(**options)).batches(Dataset())


def written(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
