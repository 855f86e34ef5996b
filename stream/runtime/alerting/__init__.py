"""The workers that run the monitors and send their alerts."""
