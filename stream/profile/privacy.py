"""What is kept of each field. It is settled here, once, before anything is stored or shown."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache, partial
from typing import Any

from stream.config.dataset import Dataset
from stream.config.privacy import Patterns, Privacy, covers, plain
from stream.decode.batch import Record
from stream.decode.paths import ELEMENTS, child_path, is_envelope

REDACTED = "[redacted]"
_PATHS_REMEMBERED = 2**14
_DATASETS_REMEMBERED = 64
_GONE = object()
_DOCUMENT = re.compile(r"[\s\ufeff]*(\{|\[[^{]*\{[^:]*:)")


class Treatment(Enum):
    KEEP = auto()
    REDACT = auto()
    """Counts, types and the distinct count stay; no value, extreme or quantile does."""
    DROP = auto()


def treatment_for(dataset: Dataset) -> Callable[[str], Treatment]:
    return _remembering(dataset.include, dataset.exclude, dataset.privacy)


def redact_record(record: Record, dataset: Dataset) -> Record:
    """A copy without the fields that are not profiled, and with `REDACTED` for redacted values.

    Nulls and nesting stay, as they do in a profile. A string that begins like a JSON document is
    redacted whole, since no pattern reaches the fields inside it.
    """
    return _redact_object(record, None, treatment_for(dataset))


@lru_cache(_DATASETS_REMEMBERED)
def _remembering(
    include: Patterns, exclude: Patterns, privacy: Privacy
) -> Callable[[str], Treatment]:
    return lru_cache(_PATHS_REMEMBERED)(partial(_treatment, include, exclude, privacy))


def _treatment(include: Patterns, exclude: Patterns, privacy: Privacy, path: str) -> Treatment:
    if is_envelope(path) or privacy.drops(path) or covers(exclude, path):
        return Treatment.DROP
    if include and not covers(include, path):
        holder = plain(path).lower() + "."
        heads = [plain(pattern).lower().partition("*") for pattern in include]
        if not any(head.startswith(holder) for head, _, _ in heads):
            # Fields inside an array count as missing against its elements, so those are counted.
            may_hold = any(star and holder.startswith(head) for head, star, _ in heads)
            return Treatment.REDACT if may_hold and path.endswith(ELEMENTS) else Treatment.DROP
    return Treatment.REDACT if privacy.redacts(path) else Treatment.KEEP


def _redact_object(fields: Record, path: str | None, treat: Callable[[str], Treatment]) -> Record:
    values = {key: _redact(value, child_path(path, key), treat) for key, value in fields.items()}
    return {key: value for key, value in values.items() if value is not _GONE}


def _redact(value: Any, path: str, treat: Callable[[str], Treatment]) -> Any:
    treatment = treat(path)
    if isinstance(value, dict):
        value = _redact_object(value, path, treat)
    elif isinstance(value, list):
        elements = (_redact(element, path + ELEMENTS, treat) for element in value)
        value = [element for element in elements if element is not _GONE]
    elif treatment is Treatment.DROP:
        return _GONE
    elif isinstance(value, str) and _DOCUMENT.match(value):
        return REDACTED
    else:
        return REDACTED if treatment is Treatment.REDACT and value is not None else value
    # An object that is not profiled itself may hold a field that `include` names.
    return _GONE if treatment is Treatment.DROP and not value else value
