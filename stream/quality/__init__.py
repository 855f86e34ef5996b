"""Rules, daily snapshots, drift and alerts. No I/O."""
