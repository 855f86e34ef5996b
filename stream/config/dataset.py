"""What to read, and how to window and segment it."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from stream.config.formats import RegistrySettings, SchemaFileOrPath
from stream.config.monitors import Monitors
from stream.config.privacy import DatasetPrivacy, Patterns, Privacy
from stream.config.rules import Rule
from stream.config.samples import DatasetSampling
from stream.config.section import Name, Section


def _one_per_record(path: str) -> str:
    if "[]" in path:
        raise ValueError("expected a field with one value per record, not an array's elements")
    return path


def _reads_dates(spelling: str) -> str:
    moment = datetime(2024, 6, 15, tzinfo=UTC)
    with suppress(ValueError, re.error):
        if datetime.strptime(moment.strftime(spelling), spelling).year == moment.year:  # noqa: DTZ007
            return spelling
    raise ValueError("expected a `strptime` format with the year, such as '%d/%m/%Y %H:%M'")


RecordField = Annotated[str, Field(min_length=1), AfterValidator(_one_per_record)]
TimeFormat = Annotated[str, AfterValidator(_reads_dates)]


class Dataset(Section):
    topics: tuple[str, ...] = ()
    """The topics that feed this dataset."""
    time_field: RecordField | None = None
    """The field that holds each record's time. Left out: the Kafka timestamp."""
    time_format: TimeFormat | None = None
    """A `strptime` format, where `time_field` is neither ISO 8601 nor an epoch number."""
    time_zone: ZoneInfo = ZoneInfo("UTC")
    """The zone of times that give no offset, and of quality days, such as `Europe/Berlin`."""
    segments: tuple[RecordField, ...] = ()
    """Fields whose values split the profiles."""
    max_segments: int = Field(default=2000, ge=1)
    """Segments a day. Records of further ones go to the overflow segment."""
    max_columns: int = Field(default=2000, ge=1)
    """Columns a day. Values of further ones are counted in the overflow column."""
    rules: dict[Name, Rule] = Field(default_factory=dict)
    """What makes a record correct, by the name under which violations are counted."""
    include: Patterns = ()
    """Profile only these fields, and what they hold. `*` stands for any text."""
    exclude: Patterns = ()
    """Fields to leave out. Unlike those that `privacy` drops, they can still segment."""
    privacy: DatasetPrivacy = Field(default_factory=Privacy)
    """Fields to drop or redact, beyond those whose names say secret or personal."""
    schema_registry: RegistrySettings | None = None
    """A registry's URL, or settings of confluent-kafka's client such as `basic.auth.user.info`."""
    schema_file: SchemaFileOrPath | None = None
    """The Avro or Protobuf schema of every message, where no registry has it."""
    unwrap: bool = True
    """Whether to profile the row inside a Debezium event or Kafka Connect's schema wrapper."""
    monitors: Monitors = Field(default_factory=Monitors)
    """What raises an alert. All monitors are on by default."""
    sample: DatasetSampling | None = None
    """Keeps a few records as test data; `{}` keeps 1,000. Left out: no record is stored."""
