"""Which of a dataset's records to keep as test data."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, ByteSize, Field, JsonValue, ValidationInfo, model_validator

from stream.config.privacy import covers
from stream.config.section import Name, Seconds, Section

UNIFORM, STRATIFIED, KEY, GRAPH = "uniform", "stratified", "key", "graph"
MAX_SIZE = 10_000_000
COMMON_SETTINGS = {"size", "fraction", "max_bytes", "keep", "seed"}

_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+")
_Path = Annotated[str, Field(min_length=1)]


class Sampling(Section):
    strategy: str = UNIFORM
    """`uniform`, `stratified`, `key`, `graph`, or a function of your own as `module:name`."""
    size: int = Field(default=1000, ge=1, le=MAX_SIZE)
    """The most records in the sample."""
    fraction: float | None = Field(default=None, gt=0, le=1)
    """The share of records to sample, while that stays within `size`."""
    max_bytes: ByteSize = Field(default=ByteSize(16 << 20), ge=1 << 10, le=64 << 20)
    """The most that is held of the records, before compression, for each seventh of `keep`."""
    keep: Seconds = Field(default=7 * 86_400, ge=60, le=3660 * 86_400)
    """The longest that a record stays after it was read."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The same seed picks the same records."""
    label: _Path | None = None
    """`stratified`: the field whose values are the classes."""
    floor: int = Field(default=10, ge=0, le=MAX_SIZE)
    """`stratified`: the fewest records of a class, if it has that many."""
    max_classes: int = Field(default=100, ge=1, le=10_000)
    """`stratified`: with more classes than this, the sample is uniform, and says so."""
    weight_field: _Path = "sample_weight"
    """`stratified`: the field to add, which says how many records each one stands for."""
    key: _Path | None = None
    """`key`: the field whose values are kept or left whole. `graph`: the id of a node."""
    group: _Path | None = None
    """`key`: the datasets of one group keep the same keys. Left out: the name of `key`."""
    nodes: Name | None = None
    """`graph`, on the edges: the dataset of the nodes."""
    ends: tuple[_Path, _Path] | None = None
    """`graph`, on the edges: the two fields that hold ids of nodes."""
    truth: _Path | None = None
    """`graph`, on the edges: the field that is true or 1 in a ground-truth pair."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """For a strategy of your own: its keyword arguments."""

    @property
    def fields(self) -> list[str]:
        """The fields of a record that decide whether it is kept."""
        return [*filter(None, [self.label, self.key, *(self.ends or ()), self.truth])]

    @model_validator(mode="after")
    def _suits_its_strategy(self) -> Self:
        given = set(self.model_dump(exclude_defaults=True)) - COMMON_SETTINGS - {"strategy"}
        required, optional = self._settings_of_strategy()
        if lacking := required - given:
            raise ValueError(f"the strategy {self.strategy} needs `{min(lacking)}`")
        if stray := given - required - optional:
            raise ValueError(f"`{min(stray)}` does not go with the strategy {self.strategy}")
        if any("[]" in field for field in self.fields):
            raise ValueError("expected a field with one value per record, not an array's elements")
        return self

    def _settings_of_strategy(self) -> tuple[set[str], set[str]]:
        """Those that it needs, and those that it may have."""
        of_edges = self.nodes or self.ends
        built_in: dict[str, tuple[set[str], set[str]]] = {
            UNIFORM: (set(), set()),
            STRATIFIED: ({"label"}, {"floor", "max_classes", "weight_field"}),
            KEY: ({"key"}, {"group"}),
            GRAPH: ({"nodes", "ends"}, {"truth"}) if of_edges else ({"key"}, set()),
        }
        if self.strategy not in built_in and not _IMPORT_PATH.fullmatch(self.strategy):
            raise ValueError(f"expected a strategy among {', '.join(built_in)}, or `module:name`")
        return built_in.get(self.strategy, (set(), {"options"}))


def _decides_on_kept_fields(sampling: Sampling, info: ValidationInfo) -> Sampling:
    """A label and the hash of a key are stored, and a key that is not shown joins nothing."""
    privacy, include = info.data.get("privacy"), info.data.get("include")
    for field in sampling.fields:
        if privacy and (privacy.drops(field) or privacy.redacts(field)):
            raise ValueError(
                f"cannot sample by {field!r}, which is dropped or redacted; if it is not secret "
                "or personal, list it under `privacy.release` in the dataset's config"
            )
        left_out = covers(info.data.get("exclude", ()), field)
        left_out |= bool(include) and not covers(include or (), field)
        around_the_record = field.startswith("[")
        if sampling.strategy == GRAPH if around_the_record else left_out:
            raise ValueError(f"cannot sample by {field!r}, which the sampled records would lack")
    return sampling


DatasetSampling = Annotated[Sampling, AfterValidator(_decides_on_kept_fields)]
"""Must come after `include`, `exclude` and `privacy` among a dataset's fields."""
