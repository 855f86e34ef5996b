"""The names of the store's keys. docs/store.md says what each holds."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import TypeAdapter, ValidationError

from stream.config.section import Name
from stream.errors import Refused
from stream.profile.keys import Granularity

PREFIX = "streamprofile:"
LAYOUT_VERSION = 1
LAYOUT = PREFIX + "layout"
DATASETS = PREFIX + "datasets"

WINDOWS = (Granularity.HOUR, Granularity.DAY)
"""The windows that are stored. Longer ones are merged from days when they are read."""

PROFILES = "profiles"
"""The kind of increment that the merger folds."""

_NAME: TypeAdapter[str] = TypeAdapter(Name)


class Namespace(StrEnum):
    """Datasets of one name in the two namespaces have nothing to do with each other."""

    CONSUMED = "consumed"
    UPLOADED = "uploaded"


@dataclass(frozen=True, order=True)
class DatasetKeys:
    """One dataset's keys. They share a hash tag, so that a script may use any of them."""

    name: str
    namespace: Namespace = Namespace.CONSUMED

    def __post_init__(self) -> None:
        try:
            _NAME.validate_python(self.name)
        except ValidationError:
            raise Refused(
                f"{self.name[:80]!r} cannot name a dataset: "
                "expected up to 249 letters, digits, dots, dashes and underscores"
            ) from None

    @classmethod
    def from_tag(cls, tag: str) -> "DatasetKeys":
        namespace, name = tag.split("/")
        return cls(name, Namespace(namespace))

    @property
    def tag(self) -> str:
        return f"{self.namespace}/{self.name}"

    def key(self, *parts: object) -> str:
        return f"{PREFIX}{{{self.tag}}}:{':'.join(map(str, parts))}"

    @property
    def last_write(self) -> str:
        """String: when an increment was last published."""
        return self.key("last-write")

    @property
    def staged(self) -> str:
        """Sorted set: the keys of unpublished pieces, by when they may be swept."""
        return self.key("staged")

    def queue(self, kind: str = PROFILES) -> str:
        """List: the keys of published pieces that are not yet wholly merged, oldest first."""
        return self.key("queue", kind)

    @property
    def revision(self) -> str:
        """String: changes whenever anything is merged or folded away."""
        return self.key("revision")

    @property
    def readers(self) -> str:
        """String, expiring: while it exists, the revision stays as it is."""
        return self.key("readers")

    def segments(self, window: Granularity, start: int) -> str:
        """Hash: segment to profile, for one hour or day."""
        return self.key(window, start, "segments")

    def totals(self, window: Granularity, start: int) -> str:
        """Hash: the unsegmented profile and the sum of the segments, for one hour or day."""
        return self.key(window, start, "totals")

    def starts(self, window: Granularity) -> str:
        """Sorted set: the hours or days that hold anything, by start."""
        return self.key(window, "starts")

    def written(self, window: Granularity) -> str:
        """Sorted set: the hours or days that have detail to lose, by last write."""
        return self.key(window, "written")

    def folded(self, window: Granularity) -> str:
        """Sorted set: the hours or days that have lost detail, by start."""
        return self.key(window, "folded")

    def admitted(self, kind: str, day: int) -> str:
        """Set: the names of the segments or columns admitted on a day."""
        return self.key("admitted", kind, day)

    @property
    def sinks(self) -> str:
        """Set: the sinks for which the merger keeps pending profiles."""
        return self.key("sinks")

    def pending_hours(self, sink: str) -> str:
        """Sorted set: the hours with profiles that a sink has not sealed, by start."""
        return self.key("pending", sink)

    def pending(self, sink: str, hour: int) -> str:
        """Hash: segment to the profile of all that a sink has not sealed, for one hour."""
        return self.key("pending", sink, hour)

    @property
    def seals(self) -> str:
        """Counter. A script that takes pending profiles away, or drops a sink, must raise it.

        Otherwise a merge that is under way would put them back.
        """
        return self.key("seals")
