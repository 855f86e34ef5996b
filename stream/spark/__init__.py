"""Profile a Spark DataFrame on its executors. See docs/python.md."""

from stream.spark.driver import profile

__all__ = ["profile"]
