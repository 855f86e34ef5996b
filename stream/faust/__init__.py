"""Profile the topics of a faust-streaming app from inside its workers. See docs/python.md."""

from stream.faust.hosting import add_profiling

__all__ = ["add_profiling"]
