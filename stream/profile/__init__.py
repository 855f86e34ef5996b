"""Mergeable profiles, and the engine that builds them. No I/O."""
