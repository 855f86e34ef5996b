"""The query API: what is stored, as JSON."""
