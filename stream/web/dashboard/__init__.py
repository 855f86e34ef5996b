"""The dashboard: static pages that draw what the query API answers."""
