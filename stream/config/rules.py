"""What makes a record correct."""

from base64 import b32encode
from hashlib import sha256
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from stream.config.section import Seconds, Section, without_indexes

TypeName = Literal["integer", "float", "number", "string", "boolean", "array", "object"]
Scalar = bool | int | float | str

_VERSION_LENGTH = 8
_LARGEST_BOUND = 1e308


def _in_the_record(path: str) -> str:
    if path.startswith("[") and not path.startswith("[]"):
        raise ValueError("expected a field of the record, not the message's key or a header")
    return path


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _without_nulls(values: object) -> object:
    if not isinstance(values, list | tuple):
        raise ValueError("expected a list, such as [eu, us]")
    if not all(isinstance(value, Scalar | None) for value in values):
        raise ValueError("expected strings, numbers and booleans; put a date in quotes")
    return [value for value in values if value is not None]


def _in_any_order(values: tuple[Scalar, ...]) -> tuple[Scalar, ...]:
    return tuple(sorted(values, key=repr))


def _within_floats(bound: float) -> float:
    if abs(bound) > _LARGEST_BOUND:
        raise ValueError(f"expected a number within ±{_LARGEST_BOUND}")
    return bound


FieldPath = Annotated[
    str, Field(min_length=1), AfterValidator(without_indexes), AfterValidator(_in_the_record)
]
Types = Annotated[
    tuple[TypeName, ...],
    Field(min_length=1),
    BeforeValidator(_listed),
    AfterValidator(_in_any_order),
]
Allowed = Annotated[
    tuple[Scalar, ...],
    Field(min_length=1),
    BeforeValidator(_without_nulls),
    AfterValidator(_in_any_order),
]
Bound = Annotated[int | FiniteFloat, AfterValidator(_within_floats)]
Length = Annotated[int, Field(ge=0, lt=2**28)]
SnapshotInterval = Annotated[Seconds, Field(ge=1)]


class Rule(Section):
    """Checks on one field, or a condition across fields. Null passes all but `required`."""

    field: FieldPath | None = None
    """The field to check, such as `price`, `customer.id` or `lines[].sku`."""
    required: bool = False
    """The field is neither null nor missing."""
    type: Types | None = None
    """One type or a list: integer, float, number (either), string, boolean, array, object."""
    min: Bound | None = None
    """The field is a number, at least this."""
    max: Bound | None = None
    """The field is a number, at most this."""
    allowed: Allowed | None = None
    """The field is one of these strings, numbers and booleans."""
    pattern: str | None = Field(default=None, max_length=10_000)
    """The field is a string, all of which matches this RE2 regular expression."""
    min_length: Length | None = None
    """The field is a string or an array, of at least this many characters or elements."""
    max_length: Length | None = None
    """The field is a string or an array, of at most this many characters or elements."""
    condition: str | None = Field(default=None, max_length=10_000)
    """In place of all the above: a SQL condition, such as `shipped_at >= ordered_at`."""

    @property
    def version(self) -> str:
        """Changes with any edit. Stored counts carry it, so its recipe must never change."""
        settings = sorted(self.model_dump(exclude_defaults=True).items())
        # In letters mostly, or a spreadsheet would take some versions for numbers.
        letters = b32encode(sha256(ascii(settings).encode()).digest()).decode()
        return letters[:_VERSION_LENGTH].lower()

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        checks = set(self.model_dump(exclude_defaults=True)) - {"field", "condition"}
        if self.condition is not None:
            if checks or self.field:
                raise ValueError("a condition names its own fields: give it a rule of its own")
        elif self.field is None:
            raise ValueError("expected `field` or `condition`")
        elif not checks:
            raise ValueError("expected something to check, such as `required: true` or `min: 0`")
        return self

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        ranges = {"": (self.min, self.max), "_length": (self.min_length, self.max_length)}
        for suffix, (low, high) in ranges.items():
            if low is not None and high is not None and low > high:
                raise ValueError(f"min{suffix} is above max{suffix}")
        numeric = {self.min, self.max} != {None}
        if numeric and {self.pattern, self.min_length, self.max_length} != {None}:
            raise ValueError("min and max are for numbers, and a pattern or a length is not")
        return self
