"""Why a message is skipped, and the limits past which it is."""

from enum import StrEnum

MAX_MESSAGE_BYTES = 16 * 2**20
MAX_DEPTH = 64
MAX_ARRAY_LENGTH = 1_000_000
MAX_OBJECT_KEYS = 100_000
MAX_PATH_BYTES = 1024
"""A key together with the keys above it."""
MAX_NUMBER_LENGTH = 1000
MAX_DECIMAL_BYTES = 400
"""A binary decimal of this size is about as long as the longest number."""
MAX_EXPANSION = 256
"""Bytes of JSON that each byte of an Avro or Protobuf message may come to."""
MAX_WIDTHLESS_ITEMS = 1000
"""How far the items of an Avro message may outnumber its bytes, as nulls in an array can."""


class Skip(StrEnum):
    TOMBSTONE = "tombstone"
    UNPARSEABLE = "unparseable"
    NON_OBJECT = "non_object"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    ARRAY_TOO_LONG = "array_too_long"
    TOO_MANY_KEYS = "too_many_keys"
    KEY_TOO_LONG = "key_too_long"
    NUMBER_TOO_LONG = "number_too_long"
    UNKNOWN_SCHEMA = "unknown_schema"
    """The message names a schema that the registry does not have."""
    BAD_TIME = "bad_time"
    """Only where no other time can stand in, as when loading history."""
    NO_ROW = "no_row"
    """A change event with neither a before nor an after."""
