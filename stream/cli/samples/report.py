"""A sample beside its whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from stream.cli.tables import printable
from stream.config.dataset import Dataset
from stream.config.privacy import Privacy
from stream.profile.privacy import Treatment, treatment_for
from stream.profile.profile import Profile
from stream.quality.drift import Change, compare
from stream.testdata.samples.batches import batches_of, total_profile
from stream.testdata.samples.graphs import GraphSample
from stream.testdata.samples.selection import Selection

_CHANGES_SHOWN = 5


@dataclass(frozen=True)
class Result:
    name: str
    dataset: Dataset
    selection: Selection
    whole: Profile
    graph: GraphSample | None = None

    @cached_property
    def changes(self) -> list[Change]:
        """From the whole to the sample, worst first. What sampling itself rewrote is left out."""
        # Privacy has been applied, so its patterns would now match nothing and be taken for typos.
        as_it_is = Dataset(max_columns=self.dataset.max_columns, privacy=Privacy(release=("*",)))
        sample = total_profile(batches_of(self.selection.records), as_it_is)
        treatment, sampling = treatment_for(self.dataset), self.dataset.sample
        added = sampling.weight_field if sampling and sampling.label else None
        return [
            change
            for change in compare(self.whole, sample)
            if treatment(change.column) is Treatment.KEEP and change.column != added
        ]

    @property
    def redacted(self) -> list[str]:
        return [path for path, column in self.whole.columns.items() if column.redacted]

    def to_json(self) -> dict[str, Any]:
        facts = {
            "dataset": self.name,
            "records": len(self.selection.records),
            "seen": self.selection.seen,
            "redacted": self.redacted,
            "notes": self.selection.notes,
            "differences": msgspec.to_builtins(self.changes),
        }
        if self.graph:
            sample, whole = self.graph.sample._asdict(), self.graph.whole._asdict()
            facts["graph"] = {"sample": sample, "whole": whole}
        return facts

    def to_text(self) -> str:
        count, seen = len(self.selection.records), self.selection.seen
        heading = f"{self.name}: {count:,} of {seen:,} records ({100 * count / (seen or 1):.3g}%)"
        return "\n  ".join(map(printable, [heading, *self._details()]))

    def _details(self) -> Iterator[str]:
        if self.graph:
            sample, whole = self.graph.sample, self.graph.whole
            yield f"Mean degree: {sample.mean_degree:.2f} (whole: {whole.mean_degree:.2f})"
            if whole.truth_share:
                yield f"Ground truth: {sample.truth_share:.2%} (whole: {whole.truth_share:.2%})"
        yield from self.selection.notes
        if self.redacted:
            yield f"Redacted: {', '.join(self.redacted)}"
        if self.selection.records:
            yield from self._distances()

    def _distances(self) -> Iterator[str]:
        drifted = {change.column for change in self.changes if change.drifted}
        columns = len(self.whole.columns)
        yield f"{len(drifted):,} of {columns:,} columns differ by more than chance explains"
        if absent := sum(change.kind == "vanished_field" for change in self.changes):
            yield f"{absent:,} columns are in no sampled record"
        if shown := [change for change in self.changes if change.score][:_CHANGES_SHOWN]:
            yield 'Furthest from the whole (its figures follow "was"):'
        for change in shown:
            mark = "!" if change.drifted else " "
            yield f"{mark} {change.measure:<9} {change.score:.3f}  {change.summary}"
