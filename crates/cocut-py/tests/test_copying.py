"""`copy`, `deepcopy` and `pickle` of the stateful classes."""

import copy
import pickle

import cocut
import numpy as np
import pytest

INT32_INFINITY = np.iinfo(np.int32).max


def pickle_round_trip(value):
    return pickle.loads(pickle.dumps(value))


EACH_COPY_FUNCTION = pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, pickle_round_trip])


class NamedGrid(cocut.Grid):
    pass


def assert_same_cut(actual, expected):
    actual, expected = (each.solve(source_side=True, verify=True) for each in (actual, expected))
    assert actual.flow == expected.flow and type(actual.flow) is type(expected.flow)
    assert np.array_equal(actual.sink_side, expected.sink_side)
    assert np.array_equal(actual.source_side, expected.source_side)


@EACH_COPY_FUNCTION
@pytest.mark.parametrize(
    "build",
    [lambda: cocut.Grid([5, 0], [0, 4], 3), lambda: cocut.Graph([5, 0], [0, 4], [[0, 1]], 3)],
)
def test_a_copy_is_independent(clone, build):
    original = build()
    duplicate = clone(original)
    duplicate.set_terminals(1, 0, where=[0])
    assert (original.solve().flow, duplicate.solve().flow) == (3, 1)
    original.set_edges([0], [1], 0, 0)
    assert (original.solve().flow, duplicate.solve().flow) == (0, 1)


@EACH_COPY_FUNCTION
@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "edge_offsets", "arc_offsets"),
    [
        ((40,), [(1,)], [(-2,)]),
        ((33, 47), [(0, 1), (1, 0)], []),
        ((33, 47), [(0, 1), (1, 1)], [(1, -1), (0, -1)]),
        ((30, 2), [(0, 1)], [(1, -1)]),
        ((20, 20), [(0, 1)], [(3, 3), (0, 1), (0, -1)]),
        ((9, 18, 17), [(0, 0, 1), (0, 1, 0)], [(1, 0, 0)]),
        ((3, 4, 5, 6), [(0, 0, 0, 1), (1, 0, 0, 0)], []),
    ],
)
def test_a_grid_copy_has_the_edits(random, clone, dtype, shape, edge_offsets, arc_offsets):
    edges, arcs = (
        {offset: random.integers(0, 30, shape) for offset in offsets}
        for offsets in (edge_offsets, arc_offsets)
    )
    grid = cocut.Grid(*random.integers(-20, 100, (2, *shape)), edges, arcs, dtype=dtype, threads=1)
    assert_same_cut(clone(grid), grid)

    tails = np.argwhere(random.random(shape)[..., :-1] < 0.3)
    heads = tails + edge_offsets[0]
    grid.set_edges(tails, heads, *random.integers(0, 90, (2, len(tails))))
    grid.set_edges(tails[:1], heads[:1], np.inf, 0)
    grid.set_terminals(np.inf, 0, where=random.random(shape) < 0.05)
    duplicate = clone(clone(grid))
    assert (duplicate.shape, duplicate.dtype) == (shape, dtype)
    assert_same_cut(duplicate, grid)

    for each in (grid, duplicate):
        each.set_edges(heads, tails, 7, 0)
    assert_same_cut(duplicate, grid)


@EACH_COPY_FUNCTION
@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_a_graph_copy_keeps_edge_order_loops_and_parallel_edges(clone, dtype):
    edges = [[2, 3], [0, 1], [1, 1], [1, 2], [0, 1]]
    graph = cocut.Graph(0, 3, edges, [1, 2, 9, 8, 3], dtype=dtype)
    graph.set_edges([2], [3], np.inf, 0)
    assert clone(graph).solve(flows=True).flows.tolist() == [5, 2, 0, 5, 3]


@EACH_COPY_FUNCTION
def test_empty_and_infeasible_problems_are_copied(clone):
    assert clone(cocut.Grid(np.zeros((0, 5)), 0, 1)).solve().sink_side.shape == (0, 5)
    assert clone(cocut.Graph([2], [3], [], [])).solve().flow == 2
    infeasible = clone(cocut.Grid([np.inf, 0], [0, np.inf], np.inf))
    with pytest.raises(ValueError, match="no finite cut"):
        infeasible.solve()
    infeasible.set_edges([0], [1], 3, 3)
    assert infeasible.solve().flow == 3


@EACH_COPY_FUNCTION
def test_a_subclass_keeps_its_attributes(clone):
    grid = NamedGrid([5, 0], [0, 4], 3)
    grid.name = "left"
    duplicate = clone(grid)
    assert (type(duplicate), duplicate.name, duplicate.solve().flow) == (NamedGrid, "left", 3)


@pytest.mark.parametrize("dtype", ["<i4", ">i4"])
def test_pickle_version_1_loads_and_unknown_versions_are_rejected(dtype):
    def load(class_name, state):
        # The opcodes that create an instance by its stored name, and pass it the state.
        header = b"\x80\x02ccocut._flow\n" + class_name + b"\n)\x81"
        return pickle.loads(header + pickle.dumps(state, 2)[2:-1] + b"b.")

    common = {"version": 1, "shape": (2,), "threads": 1, "attributes": {}}
    source, sink, arcs = np.array([[INT32_INFINITY, 0], [0, 4], [3, 0]], dtype)
    grid = common | {"capacities": [source, sink, arcs], "links": [([1], False)]}
    graph = common | {"capacities": [source, sink, arcs[:1], arcs[1:]], "edges": np.array([[0, 1]])}
    assert load(b"Grid", grid).solve().flow == load(b"Graph", graph).solve().flow == 3
    with pytest.raises(ValueError, match="format version 2.*reads version 1"):
        load(b"Grid", grid | {"version": 2})
