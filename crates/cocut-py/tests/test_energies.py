import itertools

import bkgco
import cocut
import numpy as np
import pytest
import thinqpbo
from scipy import sparse

SOLVERS = ["auto", "expansion", "swap", "icm", "anneal", "jump", "ishikawa", "trws", "dual"]


def evaluate(labels, unary, edges, tables):
    labels = np.ravel(labels).astype(int)
    pairs = tables[np.arange(len(edges)), labels[edges[:, 0]], labels[edges[:, 1]]]
    return unary.reshape(len(labels), -1)[np.arange(len(labels)), labels].sum() + pairs.sum()


def find_minimum(unary, edges, tables):
    labelings = itertools.product(range(unary.shape[-1]), repeat=unary[..., 0].size)
    return min(evaluate(labels, unary, edges, tables) for labels in labelings)


def list_grid_edges(height, width):
    """The vertical edges, and then the horizontal ones."""
    ids = np.arange(height * width).reshape(height, width)
    ends = [(ids[:-1], ids[1:]), (ids[:, :-1], ids[:, 1:])]
    return np.concatenate([np.stack([a.ravel(), b.ravel()], axis=1) for a, b in ends])


@pytest.mark.parametrize("seed", range(5))
def test_binary_energies_agree_with_brute_force(seed):
    random, edges = np.random.default_rng(seed), list_grid_edges(3, 3)
    unary, tables = random.integers(-9, 9, (3, 3, 2)), random.integers(-9, 9, (12, 2, 2))
    planes = {(1, 0): tables[:6].reshape(2, 3, 2, 2), (0, 1): tables[6:].reshape(3, 2, 2, 2)}
    total = tables + 2 * (1 - np.eye(2, dtype=int))
    for result in (
        cocut.qpbo(unary, 2, planes, probe=True, improve=5),
        cocut.qpbo(unary.reshape(9, 2), 2, tables, edges=edges, probe=True, improve=5),
    ):
        assert result.energy == evaluate(result.labels, unary, edges, total)
        assert result.lower_bound <= result.energy == find_minimum(unary, edges, total)


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_roof_duality_agrees_with_thinqpbo(random, dtype):
    edges = list_grid_edges(20, 30)
    unary = random.integers(-99, 99, (20, 30, 2)).astype(dtype)
    potts = random.integers(-99, 99, len(edges)).astype(dtype)
    peer = thinqpbo.QPBODouble()
    peer.add_node(600)
    for node, costs in enumerate(unary.reshape(-1, 2)):
        peer.add_unary_term(node, *costs)
    for ends, weight in zip(edges, potts, strict=True):
        peer.add_pairwise_term(*ends, 0, weight, weight, 0)
    peer.solve()
    labels = np.array([peer.get_label(node) for node in range(600)])
    planes = {(1, 0): potts[:570].reshape(19, 30), (0, 1): potts[570:].reshape(20, 29)}
    matrix = sparse.coo_array((potts, tuple(edges.T)), (600, 600))
    for roof in (
        cocut.roof_duality(unary, planes),
        cocut.roof_duality(unary.reshape(-1, 2), edges=matrix),
        cocut.roof_duality(unary.reshape(-1, 2), edges=matrix + matrix.T),
    ):
        assert roof.lower_bound == peer.compute_twice_lower_bound() / 2
        assert np.array_equal(np.where(roof.strong, roof.labels, -1).ravel(), labels)
    assert 0 < (labels < 0).sum() < 600


def test_a_qubo_agrees_with_brute_force(random):
    matrix = random.integers(-9, 9, (8, 8))
    labelings = np.array(list(itertools.product([0, 1], repeat=8)))
    minimum = np.einsum("ki,ij,kj->k", labelings, matrix, labelings).min()
    for form in (matrix, sparse.csr_array(matrix)):
        result = cocut.qubo(form, improve=10)
        assert result.energy == result.labels @ matrix @ result.labels == minimum


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_reports_its_true_energy_and_bound(random, solver):
    unary, weights = random.integers(0, 30, (2, 3, 3)), random.integers(1, 9, 7)
    table, edges = abs(np.arange(3)[:, None] - np.arange(3)), list_grid_edges(2, 3)
    tables = weights[:, None, None] * table
    planes = {(1, 0): weights[:3].reshape(1, 3), (0, 1): weights[3:].reshape(2, 2)}
    minimum = find_minimum(unary, edges, tables)
    for result in (
        cocut.mrf(unary, table, planes, solver=solver),
        cocut.mrf(unary.reshape(6, 3), table, weights, edges=edges, solver=solver),
        cocut.mrf(unary.reshape(6, 3), tables, edges=edges, solver=solver),
    ):
        assert result.energy == evaluate(result.labels, unary, edges, tables) >= minimum
        assert result.lower_bound is None or result.lower_bound <= minimum
        assert result.energy == minimum or solver not in ("auto", "ishikawa")


@pytest.mark.parametrize("solver", ["expansion", "swap"])
def test_moves_agree_with_bkgco(random, solver):
    truth = np.add.outer(np.arange(40) // 14, np.arange(50) // 17)
    unary = 6 * abs(truth[..., None] - np.arange(6)) + random.integers(0, 40, (40, 50, 6))
    table, edges = np.minimum(abs(np.arange(6)[:, None] - np.arange(6)), 2), list_grid_edges(40, 50)
    weights, label_costs = random.integers(3, 12, len(edges)), np.full(6, 50)
    rows = unary.reshape(-1, 6)
    extra = {"label_costs": label_costs} if solver == "expansion" else {}
    result = cocut.mrf(rows, table, weights, edges=edges, solver=solver, **extra)
    with bkgco.GCO(num_sites=2000, num_labels=6) as peer:
        peer.set_data_cost(rows)
        peer.set_smooth_cost(table)
        peer.set_neighbors(edges, weights)
        if extra:
            peer.set_label_cost(label_costs)
        assert result.energy == pytest.approx(getattr(peer, solver)(), rel=0.003)
        peer.set_labeling(result.labels)
        assert result.energy == peer.compute_energy()


def test_a_start_is_never_made_worse(random):
    unary = random.integers(0, 30, (12, 12, 5))
    best = cocut.mrf(unary, 9)
    assert cocut.mrf(unary, 9, solver="icm").energy > best.energy
    assert cocut.mrf(unary, 9, solver="icm", start=best.labels).energy <= best.energy
