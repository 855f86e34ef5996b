"""Bytes to typed columns, one file per format."""
