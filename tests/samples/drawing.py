"""Samples made by the real engine, as consumers make them."""

import json

import numpy as np

from stream.config.dataset import Dataset
from stream.decode.batch import Messages
from stream.decode.formats import decoder_for
from stream.profile.profiler import Profiler
from stream.testdata.samples.sample import from_bytes, merge, to_bytes
from stream.testdata.samples.sampler import Sampler
from stream.testdata.samples.selection import select
from tests.support.profiles import NOW


class Reader:
    """One consumer's profiler and sampler."""

    def __init__(self, dataset, clock=lambda: NOW):
        self.decoder = decoder_for(dataset)
        self.sampler = Sampler(dataset, clock)
        self.profiler = Profiler(dataset, clock=clock, inspectors=[self.sampler])

    def read(self, records, partition=0, first=0, topic="orders"):
        values = [json.dumps(item).encode() if isinstance(item, dict) else item for item in records]
        offsets = first + np.arange(len(values))
        partitions, times = np.full_like(offsets, partition), np.full_like(offsets, NOW * 1000)
        self.profiler.add(self.decoder.decode(Messages(topic, values, partitions, offsets, times)))
        return self

    def drain(self):
        return [from_bytes(to_bytes(sample)) for sample in self.sampler.drain().values()]


def sampled(**sampling):
    return Dataset(sample=sampling)


def held(records, dataset, topic="orders"):
    return merge(Reader(dataset).read(records, topic=topic).drain())


def parsed(selection):
    return [json.loads(record) for record in selection.records]


def draw(records, **sampling):
    dataset = sampled(**sampling)
    return parsed(select(held(records, dataset), dataset.sample))


def skewed_graph(model, nodes=20_000, truth=0.1, seed=1):
    """Edges with a mean degree near 10 and hubs of hundreds, as (source, target, marked)."""
    random = np.random.default_rng(seed)
    if model == "power law":
        weights = np.arange(1, nodes + 1) ** -0.7
        pairs = random.choice(nodes, (5 * nodes, 2), p=weights / weights.sum()).tolist()
    elif model == "preferential attachment":
        ends = [0]
        for node in range(1, nodes):
            for target in {ends[at] for at in random.integers(len(ends), size=5)}:
                ends += [node, target]
        pairs = zip(ends[1::2], ends[2::2], strict=True)
    else:
        assert model == "clusters"
        pairs, first = [], 0
        while first < nodes:
            size = min(int(random.zipf(1.8)) + 1, 40, nodes - first)
            pairs += [(first + a, first + b) for a in range(size) for b in range(a)]
            first += size
    pairs = sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
    names = random.permutation(nodes).tolist()
    marks = (random.random(len(pairs)) < truth).tolist()
    return [(names[a], names[b], mark) for (a, b), mark in zip(pairs, marks, strict=True)]
