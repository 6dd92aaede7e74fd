"""Energies, bounds and `stop` are right when huge finite costs meet small ones."""

import itertools
import math

import cocut
import numpy as np
import pytest


def find_minimum(unary, edges, tables):
    """Returns the minimum energy, by brute force."""

    def evaluate(labels):
        pairwise = (
            table[labels[i], labels[j]] for (i, j), table in zip(edges, tables, strict=True)
        )
        return math.fsum([*unary[np.arange(len(unary)), labels], *pairwise])

    return min(map(evaluate, itertools.product(range(unary.shape[1]), repeat=len(unary))))


@pytest.mark.parametrize("solver", ["auto", "ishikawa"])
def test_a_huge_weight_gives_no_false_proof(solver):
    unary = [[0.4, np.inf, 0.2], [0.9, 0.2, 0.6], [0, 0, 0], [0, 0, 0]]
    linear = abs(np.arange(3)[:, None] - np.arange(3))
    result = cocut.mrf(unary, linear, [1, 1e16], edges=[[0, 1], [2, 3]], solver=solver)
    assert result.energy == pytest.approx(0.8) and result.lower_bound <= 0.8 + 1e-9


@pytest.mark.parametrize("solve", [cocut.qpbo, cocut.mrf])
def test_huge_table_entries_give_no_false_proof(random, solve):
    edges = list(itertools.combinations(range(5), 2))
    for huge in [1e12, 1e20, 1e30] * 20:
        unary, tables = random.random((5, 2)), random.random((len(edges), 2, 2))
        tables[random.random(tables.shape) < 0.1] = huge
        result = solve(
            unary, edges=edges, **{"tables" if solve is cocut.qpbo else "pairwise": tables}
        )
        minimum = find_minimum(unary, edges, tables)
        assert result.lower_bound is None or result.lower_bound <= minimum * (1 + 1e-9)
        assert result.stop != "optimal" or result.energy == pytest.approx(minimum, rel=1e-9)


def test_improve_labels_every_energy_with_finite_costs():
    for seed in range(400):
        random = np.random.default_rng(seed)
        edges = np.argwhere(np.triu(random.random((30, 30)) < 0.15, 1))
        unary, tables = random.random((30, 2)), random.random((len(edges), 2, 2))
        tables[random.random(tables.shape) < 0.25] = 1e18
        result = cocut.qpbo(unary, tables=tables, edges=edges, improve=5)
        labels = result.labels.astype(int)
        energy = (
            unary[range(30), labels].sum() + tables[(range(len(edges)), *labels[edges.T])].sum()
        )
        assert result.energy == pytest.approx(energy, rel=1e-9), seed
