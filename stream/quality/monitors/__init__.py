"""Monitors: pure judgements of an hour against the hours before it."""
