"""Samples of files."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from stream.cli.files import Reading
from stream.cli.samples.report import Result
from stream.config.dataset import Dataset
from stream.config.loading import validate
from stream.config.root import Config
from stream.config.samples import COMMON_SETTINGS, GRAPH, KEY, MAX_SIZE, STRATIFIED
from stream.decode.batch import Batch
from stream.errors import Refused
from stream.profile.profile import Profile
from stream.testdata.samples import batches
from stream.testdata.samples.graphs import Table, sample_graph

Options = dict[str, Any]
"""The settings of `Sampling` that were given as options."""

_NO_BOUND = 2**62
_STRATEGY_BY_OPTION = {"ends": GRAPH, "key": KEY, "label": STRATIFIED}


def sample_files(
    paths: Sequence[str], config: Config, reading: Reading, options: Options
) -> Result:
    dataset = _with_options(reading.dataset(config), options)
    assert dataset.sample
    if dataset.sample.strategy == GRAPH:
        raise Refused("a graph needs its edges as FILE and its nodes as --nodes")
    selection, whole = batches.sample_batches(_read(paths, reading, dataset), dataset)
    _require(dataset.sample.fields, whole)
    return Result(reading.name_in(config) or "sample", dataset, selection, whole)


def join_files(
    paths: Sequence[str],
    config: Config,
    reading: Reading,
    key: str,
    sample_path: str,
    sample_fields: Sequence[str],
) -> Result:
    dataset = _with_options(reading.dataset(config), {"key": key})
    sampled = _read([sample_path], replace(reading, file_settings={}), Dataset())
    keys = batches.distinct_keys(sampled, sample_fields)
    if not len(keys):
        fields = " or ".join(sample_fields)
        raise Refused(f"{sample_path} has no value of {fields}: name its field with --keys-field")
    selection, whole = batches.join_batches(_read(paths, reading, dataset), dataset, key, keys)
    _require([key], whole)
    return Result(reading.name_in(config) or "sample", dataset, selection, whole)


def sample_graph_files(
    edge_paths: Sequence[str], node_path: str, config: Config, reading: Reading, options: Options
) -> list[Result]:
    given = reading.dataset(config)
    node_name = (given.sample and given.sample.nodes) or "nodes"
    of_edges = {name: value for name, value in options.items() if name != "key"}
    of_nodes = {name: value for name, value in options.items() if name in COMMON_SETTINGS}
    if "key" in options:
        of_nodes |= {"strategy": GRAPH, "key": options["key"]}
    if "ends" in options:
        # `--size` counts nodes, and the edges follow from the mean degree.
        of_edges |= {"nodes": node_name, "size": MAX_SIZE}
    nodes = _with_options(config.datasets.get(node_name, given), of_nodes)
    edges = _with_options(given, of_edges)
    assert nodes.sample and edges.sample
    if not (nodes.sample.key and edges.sample.ends):
        raise Refused("a graph needs --key, the id of a node, and --ends, the two ids in an edge")

    node_table = Table(nodes, nodes.sample, partial(_read, [node_path], reading, nodes))
    edge_table = Table(edges, edges.sample, partial(_read, edge_paths, reading, edges))
    graph = sample_graph(node_table, edge_table)
    results = []
    for name, table, selection in (
        (node_name, node_table, graph.nodes),
        (reading.name_in(config) if given.sample else None, edge_table, graph.edges),
    ):
        whole = batches.total_profile(table.batches(), table.dataset)
        _require(table.sampling.fields, whole)
        results.append(Result(name or "edges", table.dataset, selection, whole, graph))
    return results


def _with_options(dataset: Dataset, options: Options) -> Dataset:
    """Options go over the config's settings. One that implies a strategy replaces the config's."""
    settings = dataset.sample.model_dump(exclude_unset=True) if dataset.sample else {}
    implied = [strategy for name, strategy in _STRATEGY_BY_OPTION.items() if name in options]
    if implied or "strategy" in options:
        settings = {name: value for name, value in settings.items() if name in COMMON_SETTINGS}
        settings["strategy"] = next(iter(implied), None)
    if "fraction" in options:
        settings["size"] = MAX_SIZE
    given = {name: getattr(dataset, name) for name in dataset.model_fields_set}
    dataset = validate(Dataset, given | {"sample": settings | options}, "the sample")
    assert dataset.sample
    # The bound on bytes is there for the store's sake.
    unbounded = dataset.sample.model_copy(update={"max_bytes": _NO_BOUND})
    return dataset.model_copy(update={"sample": unbounded})


def _read(paths: Sequence[str], reading: Reading, dataset: Dataset) -> Iterator[Batch]:
    with reading.files(paths) as files:
        yield from batches.renumbered(files.batches(dataset))


def _require(fields: Collection[str], whole: Profile) -> None:
    for field in fields:
        if whole.records and field not in whole.columns:
            raise Refused(f"no record has the field {field!r}")
