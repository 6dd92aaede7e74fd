import cocut
import maxflow
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow


def solve_with_pymaxflow(source, sink, edges, arcs):
    graph = maxflow.Graph[float if source.dtype.kind == "f" else int]()
    ids = graph.add_grid_nodes(source.shape)
    graph.add_grid_tedges(ids, source, sink)
    for links, symmetric in ((edges, True), (arcs, False)):
        for offset, capacities in links.items():
            structure = np.zeros((7,) * len(offset), int)
            structure[tuple(3 + step for step in offset)] = 1
            graph.add_grid_edges(ids, capacities, structure, symmetric)
    return graph.maxflow(), graph.get_grid_segments(ids)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "edge_offsets", "arc_offsets"),
    [
        ((50,), [(1,)], [(-2,)]),
        ((33, 47), [(0, 1), (1, 0), (1, 1)], [(1, -1), (0, -1)]),
        ((200, 300), [(0, 1), (1, 0)], []),
        ((20, 20), [(0, 1)], [(3, 3)]),
        ((9, 10, 11), [(0, 0, 1), (0, 1, 0)], [(1, 0, 0)]),
        ((3, 4, 5, 6), [(0, 0, 0, 1), (1, 0, 0, 0)], []),
    ],
)
def test_grids_agree_with_pymaxflow(random, dtype, shape, edge_offsets, arc_offsets):
    source, sink = random.integers(-20, 100, (2, *shape)).astype(dtype)
    edges, arcs = (
        {offset: random.integers(0, 30, shape).astype(dtype) for offset in offsets}
        for offsets in (edge_offsets, arc_offsets)
    )
    flow, sink_side = solve_with_pymaxflow(source, sink, edges, arcs)
    cut = cocut.maxflow_grid(source, sink, edges, arcs, source_side=True, verify=True)
    assert cut.flow == flow and isinstance(cut.flow, type(flow))
    assert np.array_equal(cut.sink_side, sink_side)
    assert not (cut.sink_side & cut.source_side).any()


def test_every_way_to_give_a_grids_edges(random):
    source, sink, down, right = random.integers(0, 50, (4, 7, 9))

    def get_flow(edges):
        return cocut.maxflow_grid(source, sink, edges).flow

    expected = get_flow({(1, 0): down, (0, 1): right})
    assert get_flow(np.stack([down, right])) == expected
    assert get_flow({(1, 0): down[:-1], (0, 1): right[:, :-1]}) == expected
    assert get_flow({(-1, 0): down[:-1], (0, -1): right[:, :-1].tolist()}) == expected
    assert get_flow(down) == get_flow({(1, 0): down, (0, 1): down})
    assert get_flow(7) == get_flow(np.full((7, 9), 7))
    assert get_flow(None) == np.minimum(source, sink).sum()


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.lil_array])
def test_sparse_matrices_agree_with_scipy(random, form):
    dense = random.integers(1, 100, (60, 60), np.int32) * (random.random((60, 60)) < 0.1)
    matrix = form(dense)
    cut = cocut.maxflow(3, 59, matrix, flows=True, verify=True)
    assert cut.flow == maximum_flow(sparse.csr_array(dense), 3, 59).flow_value > 0
    assert dense[~cut.sink_side][:, cut.sink_side].sum() == cut.flow
    entries = matrix.tocoo()
    assert ((cut.flows >= 0) & (cut.flows <= entries.data)).all()
    inflow = np.bincount(entries.col, cut.flows, 60) - np.bincount(entries.row, cut.flows, 60)
    assert inflow[59] == cut.flow and np.count_nonzero(inflow) == 2


def test_an_edited_grid_matches_a_new_one(random):
    source, sink, down, right = random.integers(0, 50, (4, 30, 40))
    edges = {(1, 0): down, (0, 1): right}
    grid = cocut.Grid(source, sink, edges)
    source, sink = source.astype(float), sink.astype(float)

    def check():
        warm, cold = grid.solve(verify=True), cocut.maxflow_grid(source, sink, edges)
        assert warm.flow == cold.flow and np.array_equal(warm.sink_side, cold.sink_side)

    check()
    scribble = random.random((30, 40)) < 0.05
    source[scribble], sink[scribble] = np.inf, 0
    grid.set_terminals(np.inf, 0, where=scribble)
    check()
    sink[:3] += 40
    grid.set_terminals(source, sink, where=np.argwhere(np.ones((3, 40))))
    check()
    right[4, 5:7] = 900, 0
    grid.set_edges([(4, 5), (4, 6)], [(4, 6), (4, 7)], [900, 0], [900, 0])
    check()
    source = random.integers(0, 50, (30, 40))
    grid.set_terminals(source, sink)
    check()


def test_an_edited_graph_matches_a_new_one(random):
    edges = np.argwhere(np.triu(random.random((50, 50)) < 0.2, 1))
    source, sink = random.random((2, 50))
    forward, backward = random.random((2, len(edges))) / 8
    graph = cocut.Graph(source, sink, edges, forward, backward)
    graph.solve()
    forward[:9], source[[3, 7]] = 0.5, 2.0
    graph.set_edges(*edges[:9].T, 0.5, backward[:9])
    graph.set_terminals(2.0, sink[[3, 7]], where=[3, 7])
    cold = cocut.maxflow(source, sink, edges, forward, backward)
    assert graph.solve().flow == pytest.approx(cold.flow)


def test_an_edit_that_does_not_fit_changes_nothing():
    grid = cocut.Grid(np.array([5, 0], np.int32), [0, 4], edges=3)
    assert grid.dtype == np.int32
    with pytest.raises(ValueError, match="int32 cannot hold source"):
        grid.set_terminals(0.5, 0)
    with pytest.raises(OverflowError):
        grid.set_terminals(2**31 - 1, 0, where=[0])
    with pytest.raises(ValueError, match="no finite cut"):
        grid.set_terminals([1, np.inf], [0, np.inf], where=[0, 1])
    with pytest.raises(ValueError, match="outside"):
        grid.set_terminals(1, 0, where=[-1])
    assert grid.solve().flow == 3
    assert cocut.Grid([5, 0], [0, 4], edges=3, dtype=float).solve().flow == 3.0
