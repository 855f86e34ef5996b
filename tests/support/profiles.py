"""Profiles of a few records, made by the real engine."""

import json

import numpy as np

from stream.config.dataset import Dataset
from stream.decode.batch import Messages
from stream.decode.json.decoder import JsonDecoder
from stream.profile.profile import merge
from stream.profile.profiler import Profiler

NOW = 1_798_797_600  # 2027-01-01T10:00:00Z


def batch_of(records, first_offset=0):
    """Dicts are sent as JSON; bytes and None as they are."""
    values = [json.dumps(item).encode() if isinstance(item, dict) else item for item in records]
    offsets = np.arange(len(values)) + first_offset
    return JsonDecoder().decode(Messages.numbered("test", values, offsets))


def profiles_of(*batches, now=NOW, **settings):
    profiler = Profiler(Dataset(**settings), clock=lambda: now)
    offset = 0
    for records in batches:
        profiler.add(batch_of(records, offset))
        offset += len(records)
    return profiler.drain()


def profile_of(*batches, **settings):
    return merge(profiles_of(*batches, **settings).values())
