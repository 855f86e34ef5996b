"""Samples that consumers and `backfill` have stored."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from stream.cli.samples.report import Result
from stream.config.root import Config
from stream.config.samples import GRAPH, Sampling
from stream.errors import Refused
from stream.profile.profile import Profile, merge
from stream.store.connection import Store
from stream.store.keys import DatasetKeys
from stream.store.queries import Query, read_profiles
from stream.store.samples import read_sample
from stream.testdata.samples.batches import batches_of
from stream.testdata.samples.graphs import GraphSample, Table, sample_graph
from stream.testdata.samples.partners import partners_of, sampling_of
from stream.testdata.samples.selection import Selection, select


class StoredSamples:
    """Reads each dataset once, so that samples that must join are cut alike."""

    def __init__(self, config: Config, store: Store, names: Sequence[str], now: float) -> None:
        self._datasets = config.datasets
        self._store = store
        self._partners = {name: partners_of(name, config.datasets) for name in names}
        needed = {partner for partners in self._partners.values() for partner in partners}
        self._samples = {n: read_sample(store, n, config.datasets[n], now) for n in needed}

    def result(self, name: str) -> Result:
        partners = self._partners[name]
        if not self._samples[name].total:
            raise Refused(
                f"the store has no sample of {name}: nothing was read within `keep` under its "
                "present sample and privacy settings"
            )
        graph = None
        if self._sampling(name).strategy == GRAPH:
            graph = self._graph(partners)
            selection = graph.nodes if name == partners[0] else graph.edges
        else:
            selection = self._select(name, partners)
        whole = self._whole(name)
        notes = list(selection.notes)
        if whole.records != selection.seen:
            notes.append(f"Compared with the {whole.records:,} records stored for the same hours")
        for field in self._sampling(name).fields:
            if field not in whole.columns and not field.startswith("["):
                notes.append(f"No stored profile has the field {field}")
        return Result(name, self._datasets[name], replace(selection, notes=notes), whole, graph)

    def _sampling(self, name: str) -> Sampling:
        return sampling_of(name, self._datasets)

    def _select(self, name: str, partners: Sequence[str]) -> Selection:
        samples = [self._samples[partner] for partner in partners]
        return select(self._samples[name], self._sampling(name), samples)

    def _graph(self, names: Sequence[str]) -> GraphSample:
        held = {name: self._select(name, names) for name in names}
        nodes, edges = (
            Table(
                self._datasets[name],
                self._sampling(name),
                partial(batches_of, held[name].records),
                self._samples[name].seen,
            )
            for name in names
        )
        graph = sample_graph(nodes, edges)
        for name, selection in zip(names, (graph.nodes, graph.edges), strict=True):
            selection.notes.extend(held[name].notes)
            if len(held[name].records) < selection.seen:
                selection.notes.append(f"Chosen from the {len(held[name].records):,} that are held")
        return graph

    def _whole(self, name: str) -> Profile:
        first, last = self._samples[name].span or (0, 0)
        answer = read_profiles(self._store, DatasetKeys(name), Query(first, last + 1))
        return merge(entry.profile for entry in answer.report.entries)
