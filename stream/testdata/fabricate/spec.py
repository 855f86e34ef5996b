"""The parameters that records are made from. docs/fabrication.md describes each."""

from collections.abc import Container
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, FiniteFloat, NaiveDatetime, model_validator

from stream.config.loading import validate
from stream.config.section import Section
from stream.decode.limits import MAX_DEPTH, MAX_MESSAGE_BYTES
from stream.decode.paths import ELEMENTS, child_path, steps_of
from stream.errors import Refused
from stream.testdata.fabricate.times import DIRECTIVES, is_known

VERSION = 1
NEGLIGIBLE = 1e-5
"""Shares that fall short of 1 by less than this were only rounded."""


def _ordered(entry: tuple[float, float, float]) -> tuple[float, float, float]:
    if entry[0] > entry[1]:
        raise ValueError("expected [lowest, highest, weight], and the lowest is the greater")
    return entry


def is_path(path: str) -> bool:
    steps, rebuilt = steps_of(path), None
    for key in steps:
        rebuilt = f"{rebuilt}{ELEMENTS}" if key is None else child_path(rebuilt, key)
    return rebuilt == path and len(steps) <= MAX_DEPTH


def _well_formed(path: str) -> str:
    if not is_path(path):
        raise ValueError(f"expected a path such as a.b or a[].b, at most {MAX_DEPTH} deep")
    return path


Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[int | float, Field(gt=0, le=1e30)]
Count = Annotated[int, Field(ge=1, le=2**53)]
Length = Annotated[int, Field(ge=0, le=MAX_MESSAGE_BYTES)]
NumberBin = Annotated[tuple[int | FiniteFloat, int | FiniteFloat, Weight], AfterValidator(_ordered)]
LengthBin = Annotated[tuple[Length, Length, Weight], AfterValidator(_ordered)]
FieldPath = Annotated[str, AfterValidator(_well_formed)]
Type = Literal["integer", "float", "nan", "infinity", "string", "boolean", "array", "object"]


class Times(Section):
    format: str
    first: NaiveDatetime
    last: NaiveDatetime
    step: Annotated[float, Field(ge=1e-6, le=1e12)] = 1

    @model_validator(mode="after")
    def _can_be_spelled(self) -> Self:
        if not is_known(self.format):
            raise ValueError(f"expected a format with only {', '.join(DIRECTIVES)}")
        if self.first > self.last:
            raise ValueError("`first` is later than `last`")
        return self


class FieldSpec(Section):
    """The defaults serve redacted fields, of which a profile knows only the counts."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    missing_rate: Share = 0
    null_rate: Share = 0
    types: dict[Type, Weight] = Field(default_factory=dict)
    redacted: bool = False
    true_rate: Share = 0.5
    numbers: list[NumberBin] = Field(default=[(10**8, 10**9 - 1, 1)], min_length=1)
    decimals: Annotated[int, Field(ge=0, le=15)] | None = None
    distinct_numbers: Count | None = None
    values: dict[str, Share] = Field(default_factory=dict)
    distinct_invented: Count | None = None
    string_lengths: list[LengthBin] = Field(default=[(12, 12, 1)], min_length=1)
    times: Times | None = None
    array_lengths: list[LengthBin] = Field(default=[(1, 1, 1)], min_length=1)

    @property
    def stands_alone(self) -> bool:
        """Whether it says what the field holds, and so can add one to a segment."""
        return bool(self.types) or self.null_rate == 1

    @property
    def invented_share(self) -> float:
        rest = 1 - sum(self.values.values())
        return rest if rest > NEGLIGIBLE else 0

    @property
    def type_shares(self) -> dict[Type, float]:
        total = sum(self.types.values())
        return {name: weight / total for name, weight in self.types.items()}


class SegmentSpec(Section):
    records: Annotated[int | float, Field(ge=0, le=1e30)]
    fields: dict[FieldPath, FieldSpec]


class SegmentOverrides(Section):
    records: float | None = None
    fields: dict[FieldPath, FieldSpec] = Field(default_factory=dict)


class Overrides(Section):
    fields: dict[FieldPath, FieldSpec] = Field(default_factory=dict)
    segments: dict[str, SegmentOverrides] = Field(default_factory=dict)


class Spec(Section):
    version: Literal[1]
    overrides: Overrides = Field(default_factory=Overrides)
    checksum: str | None = None
    segments: dict[str, SegmentSpec]

    def resolved(self) -> dict[str, SegmentSpec]:
        """The segments that have records, with the overrides applied."""
        if unknown := self.overrides.segments.keys() - self.segments.keys():
            closest = get_close_matches(min(unknown), self.segments, n=1, cutoff=0)
            hint = "".join(f"; the closest is `{name}`" for name in closest)
            raise Refused(f"overrides: there is no segment `{min(unknown)}` to change{hint}")
        known = {path for segment in self.segments.values() for path in segment.fields}
        _require_types(self.overrides.fields, known)
        segments = {name: self._resolve(name) for name in self.segments}
        return {name: segment for name, segment in segments.items() if segment.records}

    def _resolve(self, name: str) -> SegmentSpec:
        measured, own = self.segments[name], self.overrides.segments.get(name, SegmentOverrides())
        fields = _overridden(measured.fields, self.overrides.fields)
        _require_types(own.fields, fields)
        fields = _overridden(fields, own.fields)
        records = measured.records if own.records is None else own.records
        return validate(SegmentSpec, {"records": records, "fields": fields}, f"segment {name}")


def _overridden(
    fields: dict[str, FieldSpec], overrides: dict[str, FieldSpec]
) -> dict[str, FieldSpec]:
    return fields | {
        path: fields.get(path, FieldSpec()).model_copy(update=_given(override))
        for path, override in overrides.items()
        if path in fields or override.stands_alone
    }


def _require_types(overrides: dict[str, FieldSpec], known: Container[str]) -> None:
    for path, override in overrides.items():
        if path not in known and not override.stands_alone:
            raise Refused(
                f"overrides: there is no field `{path}` to change; to add it, give `types`"
            )


def _given(override: FieldSpec) -> dict[str, Any]:
    return {key: getattr(override, key) for key in override.model_fields_set}
