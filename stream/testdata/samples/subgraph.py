"""Chooses a part of a graph that has the mean degree of the whole.

Random nodes do not: a twentieth of them have a four-hundredth of the edges. So nodes are added
where they bring the most edges, until there are enough, and the rest of the nodes are random.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from stream.kernels import Floats, Ints, Mask, bounds_of

_ROUNDS = 250
_LAGGING_WEIGHT = 4


class Graph(NamedTuple):
    node_draws: Floats
    """A random number for each node."""
    ends: Ints
    """Two rows: each edge's nodes."""
    marked: Mask
    edge_draws: Floats


def choose(graph: Graph, nodes: int, plain: int, marked: int) -> tuple[Ints, Ints]:
    """So many nodes and, among them, so many edges of each kind; or fewer, in the same ratio."""
    kinds = [~graph.marked, graph.marked]
    wanted = np.array([plain, marked]) * [kind.any() for kind in kinds]
    chosen = _grow(graph, nodes, kinds, wanted)
    others = np.flatnonzero(~chosen)
    chosen[_lowest(others, graph.node_draws, nodes - int(chosen.sum()))] = True

    inside = [np.flatnonzero(kind & chosen[graph.ends].all(axis=0)) for kind in kinds]
    pairs = list(zip(inside, wanted.tolist(), strict=True))
    scale = min([1, *(len(edges) / count for edges, count in pairs if count and len(edges))])
    kept = [_lowest(edges, graph.edge_draws, round(count * scale)) for edges, count in pairs]
    return np.flatnonzero(chosen), np.sort(np.concatenate(kept))


class _Links:
    """The edges of one kind, and how many of them each node would bring."""

    def __init__(self, ends: Ints, nodes: int) -> None:
        self.degrees = np.bincount(ends.ravel(), minlength=nodes)
        self.gains = np.zeros(nodes)
        self.inside = 0.0
        self._bounds = bounds_of(self.degrees)
        self._neighbours = ends[::-1].ravel()[np.argsort(ends.ravel())]

    def add(self, nodes: Ints) -> None:
        before = self.gains[nodes].sum()
        for node in nodes:
            np.add.at(self.gains, self._neighbours[self._bounds[node] : self._bounds[node + 1]], 1)
        # An edge between two of the new nodes has raised the gain of both.
        self.inside += (before + self.gains[nodes].sum()) / 2


def _grow(graph: Graph, nodes: int, kinds: list[Mask], wanted: Ints) -> Mask:
    count = len(graph.node_draws)
    links = [_Links(graph.ends[:, kind], count) for kind in kinds]
    degrees = links[0].degrees + links[1].degrees + graph.node_draws
    promise = degrees / (degrees.max(initial=0) + 1)
    chosen = np.zeros(count, np.bool_)
    step = ceil(nodes / _ROUNDS)
    for done in range(0, nodes, step or 1):
        progress = np.where(wanted, [kind.inside for kind in links] / np.maximum(wanted, 1), np.inf)
        if progress.min() >= 1:
            break
        lagging, other = (links[index] for index in np.argsort(progress, kind="stable"))
        # A node with an edge of the lagging kind is half way to bringing it.
        scores = _LAGGING_WEIGHT * (lagging.gains + (lagging.degrees > 0) / 2) + promise
        scores += other.gains * (progress.max() < 1)
        best = _lowest(np.flatnonzero(~chosen), -scores, min(step, nodes - done))
        chosen[best] = True
        for kind in links:
            kind.add(best)
    return chosen


def _lowest(items: Ints, values: Floats, count: int) -> Ints:
    return items if count >= len(items) else items[np.argpartition(values[items], count)[:count]]
