"""The caps on how many segments and columns a day may have."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, Protocol

NameKind = Literal["segments", "columns"]


class Admission(Protocol):
    def admit(
        self, kind: NameKind, wanted: Mapping[int, Sequence[str]], cap: int
    ) -> Mapping[int, Collection[str]]:
        """For each day's start, admits names in order while fewer than `cap` are admitted.

        Returns the wanted names that are admitted; for a day that is full, all of its names.
        """
        ...


class LocalAdmission:
    """For a profiler that has no others to agree with."""

    def __init__(self) -> None:
        self._names: defaultdict[tuple[NameKind, int], set[str]] = defaultdict(set)

    def admit(
        self, kind: NameKind, wanted: Mapping[int, Sequence[str]], cap: int
    ) -> Mapping[int, Collection[str]]:
        for day, names in wanted.items():
            admitted = self._names[kind, day]
            for name in names:
                if len(admitted) < cap:
                    admitted.add(name)
        return {day: self._names[kind, day] for day in wanted}


class Gate:
    """Remembers what an `Admission` has answered, and asks it only about what is new."""

    def __init__(self, admission: Admission, kind: NameKind, cap: int) -> None:
        self._admission = admission
        self._kind = kind
        self.cap = cap
        self.admitted: defaultdict[int, set[str]] = defaultdict(set)

    def request(self, wanted: Mapping[int, Sequence[str]]) -> None:
        """Brings `admitted` up to date for these days and names, the most deserving first."""
        questions = {}
        for day, names in wanted.items():
            known = self.admitted[day]
            if len(known) < self.cap and (new := [name for name in names if name not in known]):
                # Each is admitted until the day is full, so no more than this can matter.
                questions[day] = new[: self.cap]
        if questions:
            for day, admitted in self._admission.admit(self._kind, questions, self.cap).items():
                self.admitted[day].update(admitted)
