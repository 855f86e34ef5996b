"""streamprofile, with default settings."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from uuid import uuid4

import numpy as np

from bench.job import Job
from stream.config.dataset import Dataset
from stream.config.root import Config
from stream.decode.batch import Batch, Messages
from stream.decode.files.reader import Files
from stream.decode.formats import decoder_for
from stream.profile.profiler import Profiler
from stream.profile.stored import to_bytes
from stream.quality.inspectors import inspectors_for


def messages(job: Job) -> int:
    dataset = Dataset(**job.dataset)
    decoder = decoder_for(dataset)

    def batches() -> Iterator[Batch]:
        for values in job.batches():
            yield decoder.decode(Messages.numbered("bench", values, np.arange(len(values))))

    return _profile(batches(), dataset)


avro = protobuf = messages


def file(job: Job) -> int:
    dataset = Dataset(**job.dataset)
    return _profile(Files([job.source]).batches(dataset), dataset)


def frame(job: Job) -> int:
    from stream import api

    profile = api.profile(job.frame())
    to_bytes(profile.total)
    return profile.records


def kafka(job: Job) -> int:
    """The consumer and the merger, with the store's own CPU time added."""
    from stream.consume.consumer import Consumer
    from stream.store.connection import Store
    from stream.store.keys import DatasetKeys
    from stream.store.merger import Merger
    from stream.store.queries import Query, read_profiles

    name = uuid4().hex
    dataset = Dataset(**job.dataset, topics=(job.source,))
    settings = {"bootstrap.servers": job.options["brokers"], "group.id": name}
    config = Config(kafka=settings, store=job.options["store"], datasets={name: dataset})
    with closing(Store(job.options["store"])) as store:

        def store_seconds() -> float:
            with store.client() as client:
                usage = client.info("cpu")
            return usage["used_cpu_user"] + usage["used_cpu_sys"]

        job.charge(-store_seconds())
        with job.untimed():
            consumer = Consumer(config, store, inspectors={name: inspectors_for(dataset)})
        with closing(consumer):
            consumer.drain()
        Merger(store, config.retention).drain()
        job.charge(store_seconds())
        with job.untimed():
            return read_profiles(store, DatasetKeys(name), Query()).report.totals.records


def _profile(batches: Iterable[Batch], dataset: Dataset) -> int:
    now = time.time()
    profiler = Profiler(dataset, clock=lambda: now, inspectors=inspectors_for(dataset))
    for batch in batches:
        profiler.add(batch)
    profiles = profiler.drain().values()
    for profile in profiles:
        to_bytes(profile)
    return sum(profile.records for profile in profiles)
