"""What is kept of each field."""

from collections.abc import Callable
from enum import Enum, auto

from stream.config.dataset import Dataset
from stream.decode.paths import is_envelope


class Treatment(Enum):
    KEEP = auto()
    REDACT = auto()
    """Counts, types and the distinct count stay; no value, extreme or quantile does."""
    DROP = auto()


def treatment_for(dataset: Dataset) -> Callable[[str], Treatment]:
    return lambda path: Treatment.DROP if is_envelope(path) else Treatment.KEEP
