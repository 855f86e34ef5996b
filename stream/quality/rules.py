"""A dataset's rules, as an inspector of the batches that are profiled."""

from collections.abc import Collection, Mapping
from typing import Protocol

import numpy as np

from stream.config.dataset import Dataset
from stream.config.rules import Rule
from stream.decode.batch import Batch
from stream.errors import Refused
from stream.kernels import Ints, Mask
from stream.profile.placement import Placement
from stream.profile.profile import SKIPPED, Profile
from stream.profile.verdicts import BROKE, BROKE_ANY, CHECKED, RuleId
from stream.quality.checks import FieldRule
from stream.quality.days import RECORDS, SHIFTS, shifted_tallies


class _Compiled(Protocol):
    @property
    def fields(self) -> Collection[str]: ...

    def broken(self, batch: Batch) -> Mask: ...


class Rules:
    """Raises `Refused`, with the key, for a rule that cannot run. `name` is the dataset's."""

    def __init__(self, dataset: Dataset, name: str = "") -> None:
        section = f"datasets.{name}.rules" if name else "rules"
        self._zone = dataset.time_zone
        self._rules = {
            RuleId(key, rule.version): _compile(rule, f"{section}.{key}")
            for key, rule in dataset.rules.items()
        }
        self.fields = {field for rule in self._rules.values() for field in rule.fields}

    def broken(self, batch: Batch) -> dict[RuleId, Mask]:
        """The rows that break each rule. What it says of a skipped row means nothing."""
        return {rule_id: rule.broken(batch) for rule_id, rule in self._rules.items()}

    def inspect(self, batch: Batch, placement: Placement) -> Mapping[str, Ints]:
        tallies = {}
        any_broken = np.zeros(len(batch), np.bool_)
        for rule_id, broken in self.broken(batch).items():
            broken &= placement.is_record
            any_broken |= broken
            tallies[f"{BROKE}{rule_id}"] = np.flatnonzero(broken)
        tallies[BROKE_ANY] = np.flatnonzero(any_broken)
        skipped = {SKIPPED + reason: rows for reason, rows in batch.skipped.items()}
        tallies |= shifted_tallies(tallies | skipped, placement, self._zone)
        return {name: rows for name, rows in tallies.items() if len(rows)}

    def conclude(self, profile: Profile) -> Mapping[str, int]:
        """Notes that these versions of the rules saw all of the profile's records."""
        seen = {prefix: profile.tallies.get(prefix + RECORDS, 0) for prefix in SHIFTS.values()}
        return {
            f"{prefix}{CHECKED}{rule_id}": records
            for prefix, records in {"": profile.records, **seen}.items()
            for rule_id in self._rules
            if records
        }


def _compile(rule: Rule, key: str) -> _Compiled:
    try:
        if rule.field is not None:
            return FieldRule(rule.field, rule)
        from stream.quality.conditions import ConditionRule  # the SQL parser is slow to load

        return ConditionRule(rule.condition or "")
    except ValueError as error:
        raise Refused(f"{key}.{'pattern' if rule.field else 'condition'}: {error}") from None
