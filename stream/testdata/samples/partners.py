"""Which datasets' samples must join."""

from collections.abc import Mapping

from stream.config.dataset import Dataset
from stream.config.samples import GRAPH, KEY, Sampling
from stream.errors import Refused


def sampling_of(name: str, datasets: Mapping[str, Dataset]) -> Sampling:
    if name not in datasets or (sampling := datasets[name].sample) is None:
        raise Refused(f"{name} keeps no sample: add `sample: {{}}` to its settings")
    return sampling


def partners_of(name: str, datasets: Mapping[str, Dataset]) -> list[str]:
    """The dataset itself is among them. For a graph, they are its nodes and its edges."""
    own = sampling_of(name, datasets)
    sampled = {other: dataset.sample for other, dataset in datasets.items() if dataset.sample}
    partners = [name]
    if own.strategy == KEY:
        partners = [other for other, each in sampled.items() if _group(each) == _group(own)]
    elif own.strategy == GRAPH:
        partners = _graph_of(name, sampled)
    if len({sampled[partner].seed for partner in partners}) > 1:
        raise Refused(f"the samples of {' and '.join(partners)} must join, so they need one seed")
    return partners


def _group(sampling: Sampling) -> str | None:
    return sampling.group or sampling.key if sampling.strategy == KEY else None


def _graph_of(name: str, sampled: Mapping[str, Sampling]) -> list[str]:
    nodes = sampled[name].nodes or name
    if nodes not in sampled or sampled[nodes].strategy != GRAPH or not sampled[nodes].key:
        raise Refused(
            f"{nodes} holds the nodes of {name}, so it needs the strategy graph and a key"
        )
    edges = [other for other, sampling in sampled.items() if sampling.nodes == nodes]
    if len(edges) != 1:
        raise Refused(f"expected one dataset of edges with `nodes: {nodes}`, found {len(edges)}")
    return [nodes, *edges]
