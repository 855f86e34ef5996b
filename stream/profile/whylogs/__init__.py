"""Profiles as whylogs v1 files, written and read without whylogs."""

from stream.profile.whylogs.files import WhylogsFile, from_whylogs, to_whylogs
from stream.profile.whylogs.tags import segment_tags

__all__ = ["WhylogsFile", "from_whylogs", "segment_tags", "to_whylogs"]
