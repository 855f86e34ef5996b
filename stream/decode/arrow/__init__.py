"""An Arrow table to a batch, a column at a time. The result is that of the same rows as JSON."""

from stream.decode.arrow.table import decode_arrow, decode_table

__all__ = ["decode_arrow", "decode_table"]
