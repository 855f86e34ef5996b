"""What looks at each batch of a dataset beside the profiler, wherever the batch comes from."""

from stream.config.dataset import Dataset
from stream.profile.profiler import Inspector


def inspectors_for(dataset: Dataset, name: str = "") -> list[Inspector]:
    """Raises `Refused` for a bad rule, under the dataset's `name` if it has one."""
    if not dataset.rules and dataset.time_zone.key == "UTC":
        return []
    from stream.quality.rules import Rules  # Arrow's kernels are slow to load

    return [Rules(dataset, name)]
