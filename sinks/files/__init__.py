"""Delivery to a folder or S3."""
