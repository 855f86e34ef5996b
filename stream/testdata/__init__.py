"""Test data that looks like production: samples and fabricated records."""
