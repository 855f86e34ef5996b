"""Assembles the workers of each role from a config, and keeps them running. No click in here."""
