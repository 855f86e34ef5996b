"""What a profile's tallies say about incorrect records."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from stream.decode.limits import Skip
from stream.profile.profile import SKIPPED, Profile

BROKE_ANY = "broke_a_rule"
"""The tally of records that broke one rule or more."""
BROKE = "broke/"
"""With a rule's id, the tally of the records that broke it."""
CHECKED = "checked/"
"""With a rule's id, the tally of the records that were profiled while it was in force."""

UNDECODABLE = frozenset(Skip) - {Skip.TOMBSTONE, Skip.NO_ROW, Skip.BAD_TIME}


class RuleId(NamedTuple):
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @classmethod
    def parse(cls, text: str) -> "RuleId":
        name, _, version = text.partition("@")
        return cls(name, version)


class Verdict(NamedTuple):
    """The outcome of one rule, or of all together."""

    records: int = 0
    broken: int = 0
    undecodable: int = 0
    """Messages that never became records. No single rule has any."""

    @property
    def judged(self) -> int:
        return self.records + self.undecodable

    @property
    def incorrect(self) -> int:
        return self.broken + self.undecodable

    @property
    def share(self) -> float | None:
        return self.incorrect / self.judged if self.judged else None


def verdict_of(profile: Profile) -> Verdict:
    """Over all rules. A record that breaks several counts once."""
    tallies = profile.tallies
    undecodable = sum(tallies.get(SKIPPED + reason, 0) for reason in UNDECODABLE)
    return Verdict(profile.records, tallies.get(BROKE_ANY, 0), undecodable)


def rule_verdicts(profile: Profile) -> dict[RuleId, Verdict]:
    """For each version of each rule that saw any of the records."""
    checked, broken = profile.tallies_under(CHECKED), profile.tallies_under(BROKE)
    return {
        RuleId.parse(rule): Verdict(checked.get(rule, profile.records), broken.get(rule, 0))
        for rule in sorted({*checked, *broken})
    }


def violations(profile: Profile) -> Mapping[str, int]:
    labels = rule_labels(profile)
    return {labels[rule]: verdict.broken for rule, verdict in rule_verdicts(profile).items()}


def rule_labels(profile: Profile) -> dict[RuleId, str]:
    """Each rule's name; `name@version` where the profile spans an edit to it."""
    rules = rule_verdicts(profile)
    versions = Counter(rule.name for rule in rules)
    return {rule: rule.name if versions[rule.name] == 1 else str(rule) for rule in rules}
