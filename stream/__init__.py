"""Profiles of Kafka topics, hour by hour and segment by segment."""
