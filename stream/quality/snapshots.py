"""A day's quality figures, their revisions, and the rows in which users get them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from stream.config.dataset import Dataset
from stream.profile.keys import UNSEGMENTED, Segment, iso_time, segment_to_text
from stream.profile.profile import Profile
from stream.profile.verdicts import RuleId, Verdict, rule_verdicts, verdict_of

_ID_DIGITS = 32


class Subject(NamedTuple):
    """What a figure is about. The defaults stand for all segments and all rules."""

    segment: Segment = UNSEGMENTED
    rule: RuleId | None = None


Figures = Mapping[Subject, Verdict]


class Snapshot(NamedTuple):
    """One revision of a day. It has only the figures that differ from the revisions before."""

    asof: int
    figures: Figures


@dataclass(frozen=True)
class Row:
    dataset: str
    day: date
    subject: Subject
    verdict: Verdict
    asof: int
    revision: int | None
    """Counts from 1. None for a current figure, which no snapshot has yet."""

    @property
    def id(self) -> str:
        """The same in every revision, and in every release."""
        names = [self.dataset, self.day, *self.subject]
        return sha256(msgspec.json.encode(names)).hexdigest()[:_ID_DIGITS]

    def to_json(self) -> dict[str, Any]:
        rule = self.subject.rule
        return {
            "id": self.id,
            "dataset": self.dataset,
            "day": self.day.isoformat(),
            "segment": dict(self.subject.segment),
            "rule": rule and rule.name,
            "rule_version": rule and rule.version,
            "records": self.verdict.records,
            "undecodable": self.verdict.undecodable,
            "incorrect": self.verdict.incorrect,
            "share": self.verdict.share,
            "revision": self.revision,
            "asof_timestamp": iso_time(self.asof),
        }


def figures_of(segment: Segment, profile: Profile) -> Figures:
    by_rule = {Subject(segment, rule): v for rule, v in rule_verdicts(profile).items()}
    return {Subject(segment): verdict_of(profile), **by_rule}


def changes(taken: Sequence[Snapshot], current: Figures) -> Figures:
    """A figure that is no longer current, since its segment has expired, stands as it was."""
    latest = {subject: v for snapshot in taken for subject, v in snapshot.figures.items()}
    return {subject: v for subject, v in current.items() if latest.get(subject) != v}


def empty_day(dataset: Dataset) -> Figures:
    rules = [RuleId(name, rule.version) for name, rule in dataset.rules.items()]
    return {Subject(rule=rule): Verdict() for rule in (None, *rules)}


def rows_of(
    dataset: str, day: date, taken: Sequence[Snapshot], due: Snapshot, history: bool
) -> list[Row]:
    """The latest row for each subject or, with `history`, every revision of it in order."""

    def every() -> Iterator[Row]:
        for revision, snapshot in [*enumerate(taken, 1), (None, due)]:
            for subject, verdict in snapshot.figures.items():
                yield Row(dataset, day, subject, verdict, snapshot.asof, revision)

    rows: Iterable[Row] = every() if history else {row.subject: row for row in every()}.values()
    return sorted(rows, key=_reading_order)


def _reading_order(row: Row) -> tuple[object, ...]:
    segment, rule = row.subject
    return bool(segment), segment_to_text(segment), rule or ()
