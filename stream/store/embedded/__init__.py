"""A private, persistent Valkey that runs for as long as any process uses it."""
