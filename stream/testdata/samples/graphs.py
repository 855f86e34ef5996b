"""Samples a dataset of nodes together with one of edges."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream.config.dataset import Dataset
from stream.config.samples import Sampling
from stream.decode.batch import Batch
from stream.errors import Refused
from stream.kernels import Floats, Ints, Mask
from stream.testdata.samples.batches import redacted_rows
from stream.testdata.samples.rows import Rows, keys_of
from stream.testdata.samples.sample import Label
from stream.testdata.samples.sampler import MARKED, TRUE_SPELLINGS
from stream.testdata.samples.selection import Selection
from stream.testdata.samples.subgraph import Graph, choose

_TOLERANCE = 0.8


@dataclass(frozen=True)
class Table:
    dataset: Dataset
    sampling: Sampling
    batches: Callable[[], Iterable[Batch]]
    """Called twice. Only ids are held in between."""
    seen: dict[Label, int] | None = None
    """The counts of the whole, where the batches are only a part of it."""


class Figures(NamedTuple):
    mean_degree: float
    truth_share: float

    @classmethod
    def of(cls, nodes: float, plain: float, marked: float) -> "Figures":
        return cls(2 * (plain + marked) / (nodes or 1), marked / (plain + marked or 1))


class GraphSample(NamedTuple):
    nodes: Selection
    edges: Selection
    sample: Figures
    whole: Figures


class _Scan(NamedTuple):
    """One item for each record."""

    rows: Ints
    keys: Ints
    """One row for each field of ids."""
    has_keys: Mask
    marked: Mask
    draws: Floats


def sample_graph(nodes: Table, edges: Table) -> GraphSample:
    """Edges that dangle in the source count for nothing. Of a repeated node, the last is kept."""
    of_nodes, of_edges = _scan(nodes), _scan(edges)
    latest_first = np.flatnonzero(of_nodes.has_keys)[::-1]
    ids, firsts = np.unique(of_nodes.keys[0, latest_first], return_index=True)
    node_items = latest_first[firsts]
    sound = np.flatnonzero(of_edges.has_keys & np.isin(of_edges.keys, ids).all(axis=0))
    ends = np.searchsorted(ids, of_edges.keys[:, sound])
    graph = Graph(of_nodes.draws[node_items], ends, of_edges.marked[sound], of_edges.draws[sound])

    seen_nodes, seen_edges = _seen(nodes, of_nodes), _seen(edges, of_edges)
    all_nodes, all_edges = sum(seen_nodes.values()), sum(seen_edges.values())
    node_count = all_nodes * len(ids) / max(len(of_nodes.rows), 1)
    plain, marked = (
        seen_edges.get(label, 0) * kind[sound].sum() / max(kind.sum(), 1)
        for label, kind in ((None, ~of_edges.marked), (MARKED, of_edges.marked))
    )
    fraction = min(
        nodes.sampling.fraction or 1,
        edges.sampling.fraction or 1,
        min(nodes.sampling.size, len(ids)) / (node_count or 1),
        edges.sampling.size / (plain + marked or 1),
    )
    marks = round(marked * fraction)
    wanted = round(node_count * fraction), round((plain + marked) * fraction) - marks, marks
    kept_nodes, kept_edges = choose(graph, *wanted)

    marks = int(graph.marked[kept_edges].sum())
    sample = Figures.of(len(kept_nodes), len(kept_edges) - marks, marks)
    whole = Figures.of(node_count, float(plain), float(marked))
    notes = list(_notes(sample, whole, len(of_edges.rows) - len(sound)))
    return GraphSample(
        Selection(_fetch(nodes, of_nodes.rows[node_items[kept_nodes]]), all_nodes),
        Selection(_fetch(edges, of_edges.rows[sound[kept_edges]]), all_edges, notes),
        sample,
        whole,
    )


def _seen(table: Table, scan: _Scan) -> dict[Label, int]:
    return table.seen or {None: int((~scan.marked).sum()), MARKED: int(scan.marked.sum())}


def _notes(sample: Figures, whole: Figures, dangling: int) -> Iterator[str]:
    if dangling:
        yield f"Left out {dangling:,} edges that dangle in the source"
    if sample.mean_degree < whole.mean_degree * _TOLERANCE:
        yield "No part this small was found with the mean degree of the whole: try a larger sample"
    if sample.truth_share < whole.truth_share * _TOLERANCE:
        yield "The sample has too few ground-truth pairs: try a larger one"


def _scan(table: Table) -> _Scan:
    sampling = table.sampling
    fields = sampling.ends or sampling.fields
    none = np.empty(0, np.int64)
    parts = [_Scan(none, none.reshape(len(fields), 0), none > 0, none > 0, none / 1)]
    first = 0
    for batch in table.batches():
        rows = Rows(batch, sampling.seed)
        keys = np.zeros((len(fields), len(batch)), np.int64)
        found = np.zeros(keys.shape, np.bool_)
        for index, field in enumerate(fields):
            having, values = keys_of(batch, field)
            keys[index, having], found[index, having] = values, True
        marked = np.zeros(len(batch), np.bool_)
        if sampling.truth:
            marked = rows.is_among(sampling.truth, TRUE_SPELLINGS)
        numbers = first + np.arange(len(batch))
        scan = _Scan(numbers, keys, np.logical_and.reduce(found), marked, rows.random)
        parts.append(_Scan._make(np.compress(batch.is_record(), each, axis=-1) for each in scan))
        first += len(batch)
    return _Scan(*(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)))


def _fetch(table: Table, rows: Ints) -> list[bytes]:
    rows = np.sort(rows)
    records: list[bytes] = []
    first = 0
    for batch in table.batches():
        start, end = np.searchsorted(rows, [first, first + len(batch)])
        records += redacted_rows(batch, rows[start:end] - first, table.dataset)
        first += len(batch)
    if len(records) < len(rows):
        raise Refused("a graph is read twice, so it must be in files that stay as they are")
    return records
