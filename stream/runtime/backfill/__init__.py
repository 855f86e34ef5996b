"""Loads files into the store, each record once."""
