"""Each row of docs/python-migration.md gives the result of the other package."""

import itertools
import re

import bkgco
import cocut
import cv2
import gco
import maxflow
import numpy as np
import pytest
import thinqpbo
from conftest import ROOT
from maxflow import fastmin

SHAPE = (14, 17)
LABEL_COUNT = 4
TESTED_ROWS = set()
EACH_MOVE_SOLVER = pytest.mark.parametrize("solver", ["expansion", "swap"])


def covers_rows(*first_cells):
    TESTED_ROWS.update(first_cells)
    return lambda test: test


def test_every_row_has_a_test():
    page = (ROOT / "docs/python-migration.md").read_text()
    first_cells = re.findall(r"^\| (?!---)(.*?) \|.*\n(?!\| ---)", page, re.MULTILINE)
    assert {cell.replace("`", "") for cell in first_cells} == TESTED_ROWS


def get_offset_weights(structure, weights):
    center = np.array(structure.shape) // 2
    return {
        tuple(index - center): structure[tuple(index)] * weights for index in np.argwhere(structure)
    }


@covers_rows(
    "Graph[int](), Graph[float](), add_grid_nodes",
    "add_grid_tedges(ids, source, sink)",
    "add_grid_edges(ids, w, structure, symmetric=True)",
    "add_grid_edges(ids, w, structure)",
    "add_grid_edges(ids, w, symmetric=True)",
    "add_grid_edges(ids, w)",
    "an array w that broadcasts to the grid",
    "maxflow()",
    "get_grid_segments(ids)",
)
@pytest.mark.parametrize("number_type", [int, float])
@pytest.mark.parametrize("weight_shape", [(), SHAPE, SHAPE[1:], (SHAPE[0], 1)])
@pytest.mark.parametrize("structure", [None, np.array([[0, 1, 0], [0, 0, 3], [2, 1, 0]])])
@pytest.mark.parametrize("options", [{}, {"symmetric": True}])
def test_pymaxflow_grids(random, number_type, weight_shape, structure, options):
    source, sink = random.integers(0, 100, (2, *SHAPE)).astype(number_type)
    weights = random.integers(1, 8, weight_shape).astype(number_type)
    graph = maxflow.Graph[number_type]()
    ids = graph.add_grid_nodes(SHAPE)
    graph.add_grid_tedges(ids, source, sink)
    graph.add_grid_edges(ids, weights, structure, **options)

    if weight_shape:
        weights = np.broadcast_to(weights, SHAPE)
    if structure is not None:
        links = {"edges" if options else "arcs": get_offset_weights(structure, weights)}
    elif options or not weight_shape:
        links = {"edges": weights}
    else:
        links = {"arcs": dict.fromkeys([(0, 1), (0, -1), (1, 0), (-1, 0)], weights)}
    cut = cocut.maxflow_grid(source, sink, **links)
    assert cut.flow == graph.maxflow() and type(cut.flow) is number_type
    assert np.array_equal(cut.sink_side, graph.get_grid_segments(ids))


@covers_rows("add_edges(i, j, cap, rcap), add_edge", "mark_node, maxflow(reuse_trees=True)")
def test_pymaxflow_graphs_and_edits(random):
    edges = np.argwhere(np.triu(random.random((40, 40)) < 0.1, 1))
    source, sink = random.integers(0, 100, (2, 40))
    capacities, reverse = random.integers(0, 20, (2, len(edges)))
    peer = maxflow.Graph[int]()
    ids = peer.add_nodes(40)
    peer.add_grid_tedges(ids, source, sink)
    peer.add_edges(*edges.T, capacities, reverse)
    cut = cocut.maxflow(source, sink, edges, capacities, reverse)
    assert cut.flow == peer.maxflow()
    assert np.array_equal(cut.sink_side, peer.get_grid_segments(ids))

    graph = cocut.Graph(source, sink, edges, capacities, reverse)
    graph.solve()
    for index, (tail, head) in enumerate(edges[:9]):
        peer.add_edge(tail, head, 30, 5)
        peer.add_tedge(tail, 0, 25)
        peer.mark_node(tail)
        peer.mark_node(head)
        sink[tail] += 25
        graph.set_edges([tail], [head], capacities[index] + 30, reverse[index] + 5)
        graph.set_terminals(source[tail], sink[tail], where=[tail])
        cut = graph.solve()
        assert cut.flow == peer.maxflow(reuse_trees=True)
        assert np.array_equal(cut.sink_side, peer.get_grid_segments(ids))


@pytest.fixture
def energy(random):
    """A Potts prior on noisy stripes, on which all move orders end in the same labels."""
    stripes = np.arange(SHAPE[1]) * LABEL_COUNT // SHAPE[1]
    noise = random.integers(0, 9000, (*SHAPE, LABEL_COUNT))
    unary = 7000 * (stripes[:, None] != np.arange(LABEL_COUNT)) + noise
    return unary.astype(np.int32), 900 * (1 - np.eye(LABEL_COUNT, dtype=np.int32))


@pytest.fixture
def hard_energy(random):
    """A Potts prior on pure noise: the result depends on the initial labels and the move order."""
    unary = random.integers(0, 9000, (*SHAPE, LABEL_COUNT), np.int32)
    return unary, 2000 * (1 - np.eye(LABEL_COUNT, dtype=np.int32))


@pytest.fixture
def binary_energy(random):
    """With two labels, every move solver ends in the global minimum."""
    return random.integers(0, 9000, (*SHAPE, 2), np.int32), 700 * (1 - np.eye(2, dtype=np.int32))


def assert_same_labels(result, peer_labels, unary):
    assert np.array_equal(result.labels.ravel(), np.ravel(peer_labels))
    assert not np.array_equal(result.labels, unary.argmin(axis=-1)), "the prior has no effect"


@covers_rows("fastmin.aexpansion_grid(D, V), abswap_grid")
@EACH_MOVE_SOLVER
def test_pymaxflow_fastmin(hard_energy, solver):
    minimize = {"expansion": fastmin.aexpansion_grid, "swap": fastmin.abswap_grid}[solver]
    unary, pairwise = (array.astype(float) for array in hard_energy)
    result = cocut.mrf(unary, pairwise, solver=solver, start=unary.argmin(-1))
    assert_same_labels(result, minimize(unary, pairwise), unary)


@covers_rows(
    "cut_grid_graph_simple(unary, pairwise)",
    'algorithm="expansion", "swap"',
    "n_iter=-1, max_cycles=-1",
)
@EACH_MOVE_SOLVER
def test_pygco_simple_grid(energy, solver):
    peer_labels = gco.cut_grid_graph_simple(*energy, n_iter=-1, algorithm=solver)
    result = cocut.mrf(*energy, solver=solver, iterations=None)
    assert_same_labels(result, peer_labels, energy[0])
    default = cocut.mrf(*energy)
    assert default.lower_bound <= default.energy <= result.energy


@covers_rows("connect=8 with integer costs", "connect=8 with float costs")
@pytest.mark.parametrize(
    ("scale", "diagonal", "wrong_diagonal"), [(1, 1, 2**0.5), (1e-3, 2**0.5, 1)]
)
def test_pygco_eight_neighbors(binary_energy, scale, diagonal, wrong_diagonal):
    unary, pairwise = (array * scale for array in binary_energy)

    def solve(weight):
        weights = {(0, 1): 1, (1, 0): 1, (1, 1): weight, (1, -1): weight}
        return cocut.mrf(unary, pairwise, weights, solver="expansion")

    peer_labels = gco.cut_grid_graph_simple(unary, pairwise, connect=8)
    assert_same_labels(solve(diagonal), peer_labels, unary)
    assert not np.array_equal(solve(wrong_diagonal).labels.ravel(), peer_labels)


@covers_rows("cut_grid_graph(unary, pairwise, cost_v, cost_h)", "cost_dr, cost_dl")
@pytest.mark.parametrize("offset_count", [2, 4])
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_pygco_weighted_grid(random, binary_energy, offset_count, scale):
    unary, pairwise = (array * scale for array in binary_energy)
    weights = {
        offset: random.integers(0, 3, np.subtract(SHAPE, np.abs(offset))).astype(unary.dtype)
        for offset in [(1, 0), (0, 1), (1, 1), (1, -1)][:offset_count]
    }
    peer_labels = gco.cut_grid_graph(unary, pairwise, *weights.values())
    assert_same_labels(cocut.mrf(unary, pairwise, weights, solver="expansion"), peer_labels, unary)


@covers_rows(
    "cut_general_graph(edges, weights, unary, pairwise), set_neighbors", "down_weight_factor"
)
def test_general_graphs(random, energy):
    unary, pairwise = energy[0].reshape(-1, LABEL_COUNT), energy[1]
    edges = np.argwhere(np.triu(random.random((len(unary),) * 2) < 0.01, 1)).astype(np.int32)
    weights = random.integers(1, 4, len(edges), np.int32)
    result = cocut.mrf(unary, pairwise, weights, edges=edges, solver="expansion")
    pygco_labels = gco.cut_general_graph(edges, weights, unary, pairwise, down_weight_factor=1)
    assert_same_labels(result, pygco_labels, unary)
    assert_same_labels(
        result, gco.cut_general_graph(edges, weights, unary / 1e4, pairwise / 1e4), unary
    )
    peer = bkgco.GCO(*unary.shape).set_data_cost(unary).set_smooth_cost(pairwise)
    peer.set_neighbors(edges, weights).expansion()
    assert_same_labels(result, peer.get_labeling(), unary)


def build_bkgco_grid(unary, pairwise):
    grid = bkgco.GCO.grid(unary.shape[:2], unary.shape[2])
    return grid.set_data_cost(unary).set_smooth_cost(pairwise)


@covers_rows("init_labels, set_labeling", "the flat labels; compute_energy()")
def test_flat_initial_labels(hard_energy):
    unary, pairwise = hard_energy
    start = gco.cut_grid_graph_simple(unary, pairwise, algorithm="swap")
    peer = build_bkgco_grid(unary, pairwise).set_labeling(start)
    peer.expansion(max_cycles=1)
    nodes = np.arange(start.size, dtype=np.int32).reshape(SHAPE)
    neighbors = [(nodes[:-1], nodes[1:]), (nodes[:, :-1], nodes[:, 1:])]
    edges = np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in neighbors])
    graph = edges, np.ones(len(edges), np.int32), unary.reshape(start.size, -1), pairwise
    pygco_labels = gco.cut_general_graph(*graph, n_iter=1, init_labels=start, down_weight_factor=1)
    options = {"solver": "expansion", "iterations": 1}
    for labels in (start, start.reshape(SHAPE)):
        result = cocut.mrf(unary, pairwise, start=labels, **options)
        assert_same_labels(result, peer.get_labeling(), unary)
        assert_same_labels(result, pygco_labels, unary)
        assert result.energy == peer.compute_energy() and result.labels.shape == SHAPE
    assert result.energy != cocut.mrf(unary, pairwise, **options).energy


@covers_rows("n_iter=N, max_cycles=N")
@pytest.mark.parametrize(("cycle_count", "stop"), [(1, "iteration-limit"), (99, "converged")])
def test_iteration_limits(hard_energy, cycle_count, stop):
    peer = build_bkgco_grid(*hard_energy)
    peer.expansion(max_cycles=cycle_count)
    result = cocut.mrf(*hard_energy, solver="expansion", iterations=cycle_count)
    assert_same_labels(result, peer.get_labeling(), hard_energy[0])
    pygco_labels = gco.cut_grid_graph_simple(*hard_energy, n_iter=cycle_count)
    assert_same_labels(result, pygco_labels, hard_energy[0])
    assert result.stop == stop


@covers_rows("set_label_cost")
def test_label_costs(energy):
    label_costs = np.array([10, 900_000, 20, 30], np.int32)
    peer = build_bkgco_grid(*energy).set_label_cost(label_costs)
    peer.expansion()
    result = cocut.mrf(*energy, label_costs=label_costs, solver="expansion")
    assert_same_labels(result, peer.get_labeling(), energy[0])
    assert result.energy == peer.compute_energy() and 1 not in result.labels


def build_qpbo(random, variable_count, edge_count):
    """Returns a solved thinqpbo problem with repeated pairs, and the arguments for cocut."""
    unary = random.integers(-5000, 5000, (variable_count, 2))
    edges = random.choice(list(itertools.permutations(range(variable_count), 2)), edge_count)
    edges = np.concatenate([edges, edges[:5, ::-1]])
    tables = random.integers(-5000, 5000, (len(edges), 2, 2))
    peer = thinqpbo.QPBOInt()
    peer.add_node(variable_count)
    for index, costs in enumerate(unary):
        peer.add_unary_term(index, *costs)
    for pair, table in zip(edges, tables, strict=True):
        peer.add_pairwise_term(*pair, *table.ravel())
    peer.merge_parallel_edges()
    peer.solve()
    return peer, {"unary": unary, "tables": tables, "edges": edges}


def get_qpbo_labels(peer):
    return [peer.get_label(index) for index in range(peer.get_node_num())]


@covers_rows(
    "add_unary_term(i, e0, e1)",
    "add_pairwise_term(i, j, e00, e01, e10, e11)",
    "merge_parallel_edges()",
    "solve(), compute_weak_persistencies(), get_label(i)",
    "the same without weak persistencies",
    "compute_twice_lower_bound() / 2",
)
def test_thinqpbo_roof_duality(random):
    seen_labels = set()
    for _ in range(20):
        peer, problem = build_qpbo(random, 40, 170)
        roof = cocut.roof_duality(**problem)
        assert roof.lower_bound == peer.compute_twice_lower_bound() / 2
        assert np.where(roof.strong, roof.labels, -1).tolist() == get_qpbo_labels(peer)
        peer.compute_weak_persistencies()
        assert roof.labels.tolist() == get_qpbo_labels(peer)
        seen_labels.update(roof.labels.tolist())
    assert seen_labels == {-1, 0, 1}


@covers_rows("improve()")
def test_thinqpbo_improve(random):
    same_energy_count = 0
    for _ in range(20):
        peer, problem = build_qpbo(random, 8, 100)
        if -1 not in get_qpbo_labels(peer):
            continue
        peer.improve()
        result = cocut.qpbo(**problem, improve=20)
        peer_energy = peer.compute_twice_energy() / 2
        assert result.energy <= peer_energy
        if result.energy == peer_energy:
            same_energy_count += 1
            assert result.labels.tolist() == get_qpbo_labels(peer)
    assert same_energy_count


def draw_disc(random, center_x):
    """Returns a BGR image of a disc, and the disc."""
    y, x = np.mgrid[:90, :120]
    disc = (x - center_x) ** 2 + (y - 45) ** 2 < 900
    colors = np.where(disc[..., None], (20, 120, 200), (130, 60, 30))
    return (colors + random.integers(0, 40, colors.shape)).astype(np.uint8), disc


def get_foreground(opencv_mask):
    return np.isin(opencv_mask, (cv2.GC_FGD, cv2.GC_PR_FGD))


@covers_rows(
    "a BGR image",
    "rect=(x, y, w, h)",
    "iterCount",
    "the mask, read as GC_FGD or GC_PR_FGD",
    "bgdModel, fgdModel, GC_EVAL",
)
def test_grabcut_rectangle_and_models(random):
    image, disc = draw_disc(random, 60)
    # The rectangle cuts the disc, so that its far corner decides some labels.
    x, y, width, height = 20, 5, 66, 66
    mask, models = np.zeros(disc.shape, np.uint8), np.zeros((2, 1, 65))
    cv2.grabCut(image, mask, (x, y, width, height), *models, 3, cv2.GC_INIT_WITH_RECT)
    box = (x, y, x + width, y + height)
    result = cocut.segment(image[..., ::-1], box, features="color", iterations=3)
    assert np.array_equal(result.mask, get_foreground(mask))
    assert 0 < result.mask.sum() < disc.sum()

    image, disc = draw_disc(random, 40)
    mask = np.full(disc.shape, cv2.GC_PR_BGD, np.uint8)
    cv2.grabCut(image, mask, None, *models, 1, cv2.GC_EVAL_FREEZE_MODEL)
    transferred = cocut.segment(image[..., ::-1], models=result.models)
    assert np.array_equal(transferred.mask, get_foreground(mask)) and transferred.mask.any()


@covers_rows("GC_FGD and GC_BGD in the mask", "GC_PR_FGD and GC_PR_BGD")
def test_grabcut_mask(random):
    image, disc = draw_disc(random, 60)
    mask = np.full(disc.shape, cv2.GC_PR_BGD, np.uint8)
    mask[25:65, 40:80] = cv2.GC_PR_FGD
    mask[40:50, 50:70], mask[:8] = cv2.GC_FGD, cv2.GC_BGD
    with pytest.raises(ValueError, match=r"3 at \[25, 40\].*cv2.grabCut.*scribbles=np.select"):
        cocut.segment(image[..., ::-1], scribbles=mask, features="color")
    scribbles = np.select([mask == cv2.GC_FGD, mask == cv2.GC_BGD], [1, 2])
    result = cocut.segment(image[..., ::-1], scribbles=scribbles, features="color")
    cv2.grabCut(image, mask, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    assert np.array_equal(result.mask, get_foreground(mask))
    assert np.array_equal(result.mask, disc)
