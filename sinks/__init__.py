"""Forwards sealed deliveries to their destinations, exactly once."""
