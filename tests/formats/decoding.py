"""Short ways to decode and profile some messages."""

import json
from dataclasses import replace

import numpy as np

from stream.config.dataset import Dataset
from stream.decode.batch import Messages
from stream.decode.formats import decoder_for
from stream.profile.profile import merge
from stream.profile.profiler import Profiler
from tests.support.profiles import NOW


def messages_of(values, keys=None, headers=None):
    values = [json.dumps(value).encode() if isinstance(value, dict) else value for value in values]
    messages = Messages.numbered("test", values, np.arange(len(values)))
    return replace(messages, keys=keys, headers=headers)


def decode(values, **settings):
    return decoder_for(Dataset(**settings)).decode(messages_of(values))


def outcomes(batch):
    """Each row's record, or the reason for which it was skipped."""
    reasons = {row: reason for reason, rows in batch.skipped.items() for row in rows.tolist()}
    assert len(reasons) == sum(map(len, batch.skipped.values()))
    assert not any(np.isin(batch.column(path).rows, [*reasons]).any() for path in batch.columns)
    return [reasons.get(row) or batch.records([row])[0] for row in range(len(batch))]


def read(values, **settings):
    return outcomes(decode(values, **settings))


def profiles(values, keys=None, headers=None, **settings):
    dataset = Dataset(**settings)
    profiler = Profiler(dataset, clock=lambda: NOW)
    profiler.add(decoder_for(dataset).decode(messages_of(values, keys, headers)))
    return profiler.drain()


def profile(values, **settings):
    return merge(profiles(values, **settings).values())


def exactly(value):
    """Tells 1 from 1.0 and from true, and makes NaN equal to itself."""
    return json.dumps(value, sort_keys=True)


def damaged(value, random):
    """The value with a few bytes changed, added or taken out."""
    value = bytearray(value)
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, len(value))
        value[at : at + random.choice([0, 1, 1, 1, 9])] = random.choice(
            [b"", b"\0", b"\1", b"\xff" * 9, random.randbytes(1), random.randbytes(1)]
        )
    return bytes(value)
