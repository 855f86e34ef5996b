from collections import Counter
from functools import partial

import pytest

from stream.errors import Refused
from stream.testdata.samples.batches import batches_of
from stream.testdata.samples.graphs import Table, sample_graph
from tests.samples.drawing import parsed, sampled, skewed_graph


def table(records, **sampling):
    dataset = sampled(strategy="graph", **sampling)
    return Table(dataset, dataset.sample, partial(batches_of, records))


def edge_table(edges, **sampling):
    lines = [b'{"a":%d,"b":"%d","same":%d}' % edge for edge in edges]
    return table(lines, nodes="people", ends=["a", "b"], truth="same", **sampling)


def node_table(ids, **sampling):
    return table([b'{"id":%d}' % node for node in ids], key="id", **sampling)


def assert_no_dangling_edge(graph):
    ids = {node["id"] for node in parsed(graph.nodes)}
    assert all({edge["a"], int(edge["b"])} <= ids for edge in parsed(graph.edges))


@pytest.mark.parametrize(
    ("model", "truth"), [("power law", 0.01), ("preferential attachment", 0.1), ("clusters", 0.05)]
)
def test_a_twentieth_of_a_skewed_graph_keeps_its_mean_degree_and_ground_truth(model, truth):
    source = skewed_graph(model, truth=truth)
    degrees = Counter(node for a, b, _ in source for node in (a, b))
    assert max(degrees.values()) > 2 * 2 * len(source) / 20_000

    graph = sample_graph(node_table(range(20_000)), edge_table(source, fraction=0.05, size=10**6))

    nodes, edges = parsed(graph.nodes), parsed(graph.edges)
    assert len(nodes) == 1000
    assert_no_dangling_edge(graph)
    assert {(edge["a"], int(edge["b"]), edge["same"]) for edge in edges} <= set(source)
    degree = 2 * len(edges) / len(nodes)
    share = sum(edge["same"] for edge in edges) / len(edges)
    assert degree == pytest.approx(2 * len(source) / 20_000, rel=0.2)
    assert share == pytest.approx(sum(mark for *_, mark in source) / len(source), rel=0.2)
    assert graph.sample == pytest.approx((degree, share))


def test_the_bound_on_edges_takes_nodes_away_and_leaves_the_degree():
    source = skewed_graph("power law", nodes=4000)
    graph = sample_graph(node_table(range(4000)), edge_table(source, size=1000))
    assert len(graph.edges.records) == 1000
    assert graph.sample.mean_degree == pytest.approx(graph.whole.mean_degree, rel=0.01)


def test_edges_that_dangle_in_the_source_and_repeated_nodes_are_left_out():
    graph = sample_graph(node_table([1, 2, 2, 3]), edge_table([(1, 2, 0), (2, 9, 1), (3, 3, 0)]))
    assert parsed(graph.nodes) == [{"id": 1}, {"id": 2}, {"id": 3}]
    assert [edge["a"] for edge in parsed(graph.edges)] == [1, 3]
    assert graph.edges.notes == ["Left out 1 edges that dangle in the source"]


def test_a_graph_with_no_dense_part_says_that_the_degree_fell_short():
    complete = [(a, b, 0) for a in range(100) for b in range(a)]
    graph = sample_graph(node_table(range(100), size=10), edge_table(complete))
    assert (graph.sample.mean_degree, graph.whole.mean_degree) == (9, 99)
    assert "mean degree" in graph.edges.notes[0]


@pytest.mark.parametrize("ids", [[], [1, 2]])
def test_a_graph_may_have_no_edges(ids):
    graph = sample_graph(node_table(ids), edge_table([]))
    assert (len(graph.nodes.records), graph.edges.records) == (len(ids), [])


def test_a_source_that_cannot_be_read_twice_is_refused():
    nodes = node_table([1, 2])
    pipe = nodes.batches()
    with pytest.raises(Refused, match="read twice"):
        sample_graph(Table(nodes.dataset, nodes.sampling, lambda: pipe), edge_table([(1, 2, 0)]))
