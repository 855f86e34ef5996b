"""From Kafka to the store, exactly once."""
